select id, code, price, seen from clean
