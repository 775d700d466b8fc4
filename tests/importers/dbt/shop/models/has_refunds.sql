select price from dirty
