apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
team:
  members:
    - username: checkout@example.com
schema:
  - name: orders
    quality:
      - {id: enough_orders, metric: rowCount, mustBeGreaterThan: 100}
    properties:
      - name: order_id
        quality:
          - {id: id_is_unique, metric: duplicateValues, mustBe: 0}
      - name: country
        quality:
          - {id: country_is_known, metric: invalidValues, arguments: {validValues: [NL, DE, FR]}, mustBe: 0}
