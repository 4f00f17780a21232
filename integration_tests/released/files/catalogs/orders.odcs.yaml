apiVersion: v3.0.2
kind: DataContract
id: shop
version: 1.0.0
status: active
schema:
  - name: orders
    quality:
      - {id: steady-rows, type: custom, engine: dq, implementation: {type: row_count_delta, max_change: 50%}}
    properties:
      - name: id
        logicalType: integer
        quality:
          - {id: id-unique, type: custom, engine: dq, implementation: {type: unique}}
      - name: customer
        logicalType: string
        quality:
          - {id: customer-present, metric: nullValues, mustBe: 0, dimension: completeness}
      - name: amount
        logicalType: number
        quality:
          - {id: amount-range, type: custom, engine: dq, implementation: {type: range, min: 0}}
      - name: ordered_on
        logicalType: date
    customProperties:
      - property: dqAcknowledgements
        value:
          - issueId: FIELD_ADDED|channel|
            comment: Not loaded yet
            acknowledgedAt: 1798229919583
            acknowledgedBy: analyst
