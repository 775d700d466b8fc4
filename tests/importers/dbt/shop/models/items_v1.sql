select id, code from clean
