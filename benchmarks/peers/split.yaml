version: 1.0.0
dataset: orders
model:
  fields:
    - {name: id, type: long, required: true}
    - {name: email, type: string, required: true}
    - {name: status, type: string}
    - {name: amount, type: double}
    - {name: day, type: date}
    - {name: note, type: string}
quality:
  row_rules:
    - {name: has_at, sql: "email like '%@%'"}
    - {name: not_negative, sql: amount >= 0}
    - accepted_values: {field: status, values: [new, paid, shipped, returned]}
