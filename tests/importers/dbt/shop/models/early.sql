select * from dirty where pos < 4
