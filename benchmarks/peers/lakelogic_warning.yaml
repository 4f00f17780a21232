version: 1.0.0
info: {title: Peers, version: 1.0.0}
dataset: t
quality:
  row_rules:
    - not_null: {field: email, severity: warning}
  dataset_rules:
    - {name: size, sql: select count(*) from source, must_be_greater_than: 0}
