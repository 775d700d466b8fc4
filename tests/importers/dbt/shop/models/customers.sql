select * from clean
