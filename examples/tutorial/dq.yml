tables:
  orders:
    key: [order_id]
    owners: [checkout@example.com]
    rules:
      - {id: enough_orders, type: min_row_count, min: 100}
      - {id: country_is_known, type: allowed_values, field: country, values: [NL, DE, FR]}

connect: shop.duckdb
split: {good: "table:orders", quarantine: quarantine.csv}
