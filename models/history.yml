version: 2

models:
  - {name: quality_run, description: "Hop's. A row for each run, with its counts of findings. `success` means that no rule was in error."}
  - {name: quality_profile_subject, description: "Hop's. Each subject's row count and lifecycle in a run."}
  - {name: quality_profile_field, description: "Hop's. What a run measured of each column. Row values only if they were asked for."}
  - {name: quality_finding, description: "Hop's. A row for each broken rule."}
  - {name: quality_alert, description: "Hop's. A row for each run that the sink ops_table announced."}
  - {name: quality_run_detail, description: "A run's environment, labels and times. `as_of` is the time that its data stands for."}
  - {name: quality_subject_detail, description: "The table behind a subject in a run, where it is and what it was like, its filter and sample, the rules that ran and were left out, and what dbt did with it."}
  - {name: quality_field_detail, description: "A profiled column's type, mean and standard deviation."}
  - name: quality_result
    description: A row for every rule of every run, passed or not.
    columns:
      - {name: status, description: "error, fail, warn, pass or skip."}
      - {name: value, description: "What was compared, if it is a number. `value_text` has every digit, and booleans and dates."}
      - {name: baseline, description: "What earlier runs led one to expect, for a rule that learns from them."}
      - {name: excess, description: "How far a finding lies beyond its limit. It has got worse if this has grown."}
      - {name: coverage, description: "Its series in words, such as `whole` or `rows of a file`. Baselines and acknowledgements stay within one."}
      - {name: table_key, description: "The physical table, as in here/sales.orders, or `file` or `other file`. This and the next five are null in rows of formats 1 and 2."}
      - {name: place_key, description: "The table's database and schema."}
      - {name: rule_key, description: "The fingerprint of the rule, or of the dbt test that holds it."}
      - {name: series, description: "The name that was given to the rows, or an empty text."}
      - {name: rows_key, description: "Tells the rows judged from the table's others, mostly by the run's filter. Null for all rows."}
      - {name: has_all_rows, description: "It speaks for every row of the table, alone or with the increments before it."}
      - {name: is_held_back, description: "It judged rows that `dq-run build` rolled back, so it is no evidence about the table. Null in rows of formats 1 and 2."}
      - {name: finding_keys, description: "Tell this finding, or each of its segments, from others of the same rule."}
      - {name: metric_key, description: "Values are compared only with earlier ones of the same key."}
      - {name: failed_rows_sql, description: "A query for the failing rows, as the table is now."}
  - {name: quality_bucket, description: "What a monitor measured of each hour, day, week or month, for each column. Categories are hashed. `verdict` is flagged, passed or waiting."}
  - {name: quality_decision, description: "Acknowledgements, their revocations, values accepted into a baseline, and retired subjects."}
  - {name: quality_notification, description: "What each alert route has been told, so that it is not told twice."}
  - {name: quality_format, description: "The format versions that this history has had."}

  - name: quality_table_status
    description: How each physical table stands, over all the subjects that speak of it. Its other columns are as in quality_subject_status.
    columns:
      - {name: table_name, description: "Its schema and name, in lower case but on PostgreSQL and MySQL."}
      - {name: server_name, description: "The server's own identifier, or else its host or account. For DuckDB, the file's folder."}
      - {name: trust, description: "trusted, partial, stale, broken or unknown."}
      - {name: reason, description: "Why it is not trusted, after the subject that says so."}
      - {name: upstream, description: "A dbt source that it is built from, and that is stale, late or broken."}
      - {name: subjects, description: "How many subjects speak of it."}
  - name: quality_subject_status
    description: Each subject with the trust of its table, and the status, score and gate of its own rules. One that is run on several tables shows the worst.
    columns:
      - {name: is_trusted, description: "True only if `trust` is trusted. An acknowledged failure still counts against it. Null if it is retired."}
      - {name: trust, description: "trusted, partial (some rule or some rows were not judged), stale, broken, unknown (nothing was judged) or retired."}
      - {name: stale_at, description: "When its least recent result is too old, by its own rhythm or a set age. `is_stale` says that this has passed."}
      - {name: held_back_at, description: "When the table's newest build was held back, if none has been published since. The table is then stale, unless it is broken."}
      - {name: is_retired, description: "A full run no longer had it, or someone retired it."}
      - {name: gate, description: "closed while a blocking finding is not acknowledged, no verdict while a rule is in error or all are skipped, else open."}
      - {name: acknowledged, description: "The open findings that an acknowledgement covers."}
      - {name: since, description: "If it is broken, when the oldest open failure began; if not, the first full run after the last failure."}
      - {name: score, description: "The percentage of rules that passed, skipped ones left out."}
      - {name: on_some_rows, description: "The rules that last passed on a sample, an increment or other chosen rows, and not on the whole table."}
  - name: quality_rule_status
    description: Each rule's latest result or, while one is open, its latest finding. A rule that was removed from its file is left out after the next full run.
    columns:
      - {name: status_since, description: "The first of the unbroken series of runs with this status."}
      - {name: trust_changed_at, description: "When it last began, or ceased, to fail or be in error."}
      - {name: previous_status, description: "Its status one run earlier."}
  - name: quality_open_findings
    description: The rules that fail, warn or are in error now, with a row for each table, series and filter on which one does.
    columns:
      - {name: row_filter, description: "The filter of the run that last saw it, as it was typed."}
      - {name: is_held_back, description: "It is on the rows of the last build, which was held back, and not on the table's. `first_seen` is then that build."}
      - {name: first_seen, description: "The first run since the rule last held."}
      - {name: is_acknowledged, description: "An acknowledgement is in force, and the finding is no worse than it was then."}
  - {name: quality_acknowledgements, description: "The acknowledgements that are not revoked or expired, and whose rule has not passed since."}
  - name: quality_scores
    description: Each run's status and score at several levels.
    columns:
      - {name: level, description: "overall, subject, field, dimension or subject_dimension. Always filter on it."}
  - {name: quality_trends, description: "Each rule's value run after run, with its change, its limits and its share of failing rows."}
  - {name: quality_load_comparison, description: "For each load id and subject, the last run before the update beside the last one after it."}
  - {name: quality_dataplex_export, description: "A row for each rule in the layout of Dataplex's export table. A job is one subject of a run. Its structs are jsonb on PostgreSQL, and columns that only Google Cloud has are null."}
