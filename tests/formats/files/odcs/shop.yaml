apiVersion: v3.1.0
kind: DataContract
id: shop
version: 1.0.0
status: active
schema:
  - name: orders
    properties:
      - name: id
        logicalType: integer
        required: true
        quality:
          - id: id-present
            metric: nullValues
            mustBe: 0
            dimension: completeness
          - id: id-once
            metric: duplicateValues
            mustBeLessThan: 1
            unit: percent
            dimension: uniqueness
            severity: warning
      - name: status
        quality:
          - id: status-known
            metric: invalidValues
            arguments:
              validValues: [new, paid]
            mustBe: 0
    quality:
      - id: has-rows
        type: sql
        query: select count(*) from {object}
        mustBeGreaterThan: 0
        dimension: completeness
      - type: text
        description: Orders arrive by noon.
