version: 1.0.0
dataset: orders
model:
  fields:
    - name: id
      type: int
      required: true
transformations:
  - phase: pre
    filter: amount <> 0
quality:
  row_rules:
    - name: positive
      sql: amount > 0
      severity: warning
    - accepted_values:
        field: status
        values: [new, paid]
  dataset_rules:
    - unique: id
