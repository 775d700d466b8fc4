name: shop
profile: shop
vars:
  most: 10
  shop:
    groups: [x, y]
models:
  +materialized: table
