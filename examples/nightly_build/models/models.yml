models:
  - name: orders
    columns:
      - name: id
        data_tests: [unique, not_null]
      - name: status
        data_tests:
          - accepted_values:
              name: known_status
              arguments:
                values: [paid, cancelled]
  - name: revenue
    columns:
      - name: amount
        data_tests: [not_null]
