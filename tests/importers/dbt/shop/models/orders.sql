select * from dirty
