version: 1.0.0
info: {title: Peers, version: 1.0.0}
dataset: t
links:
  - {name: countries, type: parquet, path: FOLDER/countries.parquet}
model:
  fields:
    - {name: id, type: long, required: true}
    - {name: status, type: string, accepted_values: [paid, open, lost], max_length: 3000}
    - {name: email, type: string, required: true, max_length: 20}
    - {name: amount, type: long, min: 0}
    - {name: country, type: string}
transformations:
  - {phase: pre, filter: {sql: id <> 7}}
  - trim: {fields: [email]}
  - lower: {fields: [email]}
  - derive: {field: doubled, sql: amount * 2}
quality:
  row_rules:
    - not_null: {fields: [country, amount]}
    - regex_match: {field: email, pattern: "^user[0-9]+@"}
    - range: {field: id, min: 1, max: 150, inclusive: false}
    - accepted_values: {field: country, values: [NL, DE, XX]}
    - referential_integrity: {field: country, reference: countries, key: code}
    - {name: priced, sql: "amount <> 0 or status = 'open'"}
    - {name: capped, sql: doubled < 196, phase: post}
    - {name: moved_to_post, sql: doubled > 4}
  dataset_rules:
    - {name: id_once, unique: id}
    - {name: pair_once, unique: [id, status]}
    - {name: size, sql: select count(*) from source, must_be_between: [45, 100]}
    - {name: mostly_paid, sql: "select sum(case when status = 'paid' then 1 else 0 end) / count(*) from t", must_be_greater_than: 0.5}
    - {name: cheap, sql: select avg(amount) from source, must_be_less_than: 50}
    - {name: false_query, sql: select count(*) > 100 from source}
    - {name: enough, row_count_between: {name: enough, min: 60}}
    - {name: few_nulls, null_ratio: {name: few_nulls, field: email, max: 0.1}}
    - {name: no_nulls_allowed, null_ratio: {name: no_nulls_allowed, field: email, max: 0}}
