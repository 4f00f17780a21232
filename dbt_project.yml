name: dq
version: "0.3.0"
config-version: 2
require-dbt-version: [">=1.10.8", "<3.0.0"]

macro-paths: [macros]
model-paths: [models]
# tests/ holds pytest files, which are not dbt's to read.
test-paths: [dbt_tests]

on-run-end: "{{ dq.finish_run(results) }}"
