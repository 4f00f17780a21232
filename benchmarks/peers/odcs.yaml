apiVersion: v3.1.0
kind: DataContract
id: peers
version: 1.0.0
status: active
servers:
  - {server: files, type: local, format: parquet, path: FOLDER/t.parquet}
  - {server: database, type: duckdb, database: FOLDER/w.duckdb}
schema:
  - name: t
    properties:
      - name: id
        logicalType: integer
        required: true
        unique: true
        quality:
          - {id: no_duplicates, metric: duplicateValues, mustBe: 0}
          - {id: duplicate_rows, metric: duplicateValues, mustBeLessOrEqualTo: 2}
      - name: status
        logicalType: string
        logicalTypeOptions: {minLength: 4, maxLength: 4}
        quality:
          - {id: listed, metric: invalidValues, arguments: {validValues: [paid, open]}, mustBe: 0}
          - {id: mostly_listed, metric: invalidValues, arguments: {validValues: [paid, open]}, mustBeLessThan: 5, unit: percent}
          - {id: lower_case, metric: invalidValues, arguments: {pattern: "^[a-z]+$"}, mustBeLessOrEqualTo: 1}
          - {id: filled, metric: missingValues, arguments: {missingValues: [null, "", N/A]}, mustBe: 0}
      - name: email
        logicalType: string
        required: true
        logicalTypeOptions: {pattern: "@"}
        quality:
          - {id: no_nulls, metric: nullValues, mustBe: 0}
          - {id: some_nulls, metric: nullValues, mustNotBe: 0}
          - {id: few_nulls, metric: nullValues, mustBeLessThan: 3, unit: percent}
          - {id: null_not_missing, metric: missingValues, arguments: {missingValues: [none]}, mustBe: 0}
      - name: amount
        logicalType: integer
        logicalTypeOptions: {minimum: 0, maximum: 99}
        quality:
          - {id: negative, type: sql, query: "select count(*) from {object} where {property} < 0", mustBe: 0}
          - {id: mean, type: sql, query: "select avg(amount) from t", mustBeBetween: [45.001, 52.001]}
      - name: country
        logicalType: string
        quality:
          - {id: null_listed, metric: invalidValues, arguments: {validValues: [NL, DE, null]}, mustBeLessThan: 2}
          - {id: null_not_listed, metric: invalidValues, arguments: {validValues: [NL, DE, nl, XX]}, mustBe: 0}
    quality:
      - {id: more, metric: rowCount, mustBeGreaterThan: 100}
      - {id: as_many, metric: rowCount, mustBeGreaterOrEqualTo: 100}
      - {id: between, metric: rowCount, mustBeBetween: [60, 120]}
      - {id: not_between, metric: rowCount, mustNotBeBetween: [60, 120]}
      - {id: between_at_end, metric: rowCount, mustBeBetween: [50, 150]}
      - {id: not_between_at_end, metric: rowCount, mustNotBeBetween: [50, 150]}
      - {id: key, metric: duplicateValues, arguments: {properties: [id, status]}, mustBe: 0}
