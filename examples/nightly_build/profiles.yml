shop:
  target: prod
  outputs:
    prod:
      type: duckdb
      path: shop.duckdb
