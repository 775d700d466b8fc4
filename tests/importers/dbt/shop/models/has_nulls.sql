select id from dirty
