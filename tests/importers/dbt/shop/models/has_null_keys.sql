select low from dirty
