{#- All that an engine gives to dq. A file beside this one, such as trino.sql, states only what differs.

    A fragment is a piece of SQL with %s for each operand, or %(name)s where `fill` puts the operands in by name.
    It is none where the engine has no exact way, and a rule that needs it is then in error. -#}
{% macro default_fragments() %}
    {% set fragments = {} %}

    {#- Names and literals. `fold` is the case of an unquoted name. `own_names` matches the names that dq makes without
        quotes, where that case is upper. `backslash_text` is the literal for a text with a backslash, where that is an
        escape. `alias_hides_column` is true if a table's alias hides a column of the same name. -#}
    {% do fragments.update(
        name_mark='"', name_escapes={}, fold="lower", own_names=none, alias_hides_column=false,
        apostrophe="''", backslash_text=none, escapes={}, decimal="%s",
        types={"text": "varchar", "double": "double precision", "timestamp": "timestamp"}, type_synonyms={},
    ) %}

    {#- Text. `texts` holds the spellings of a kind or type that a cast gets wrong. `exact_text` guards trailing blanks
        and keeps the order of texts, for an engine that `ignores_trailing_blanks`. `binary_order` takes a collation
        off. `length` counts characters, and `byte_length`, where it is given, is much quicker.
        `concat` is (the whole, what joins the parts).
        `without` takes every match of a pattern out of a text, and `sha256` is a text's hash in hexadecimal. -#}
    {% do fragments.update(
        as_text="cast(%s as varchar)", float_as_text=none, texts={}, exact_text="%s", binary_order="%s",
        text_bytes=none, length="length(%s)", byte_length=none, concat=("%s", " || "),
        position="position(%(part)s in %(text)s)",
        trim="trim(%s, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))", pattern_trial=none, without=none,
        sha256=none, ignores_trailing_blanks=false,
    ) %}

    {#- Numbers. `as_exact` is a decimal of any size. `float_as_decimal` is the decimal that a float prints as, or null
        if that does not fit. `wide_integer` leaves room for a sum. `is_nan` goes by a column's kind. `statistics` holds
        a profile's "mean", and any "STATISTIC of KIND" that the usual aggregate gets wrong. `nth_smallest` is an
        aggregate. With `prints_floats_exactly`, a float's text is the shortest that reads back as the same float.
        `as_number` is {type: fragment} for the types of the kind other that hold a number.
        `sort_keys` is {kind: what to sort a value by}, where the engine would not put NaN last. Where NaN is neither
        equal to nor above any number, `nan_key` is a form of a float in which it equals itself, for joins and windows.
        With `rounds_floats_in_text`, a cast to text loses digits, so a measured float is fetched as it is. -#}
    {% do fragments.update(
        sort_keys={}, nan_key=none, rounds_floats_in_text=false,
        as_double="cast(%s as double precision)", as_decimal="cast(%s as decimal(38, 12))", as_exact=none,
        float_as_decimal=none, wide_integer="cast(%s as decimal(38, 0))", is_nan={}, statistics={},
        prints_floats_exactly=false, as_integer="cast(%s as bigint)", nth_smallest=none, as_number={},
    ) %}

    {#- Times. An `instant` has a zone and a `moment` has none. `in_utc` is `in_zone` for UTC, and `clock_epoch` is the
        `epoch` of a moment in UTC, unless a dialect gives them. -#}
    {% do fragments.update(
        now="current_timestamp", instant="timestamp with time zone '%s'", moment="timestamp '%s'", nanosecond_types=[],
        as_instant="cast(%s as timestamp with time zone)", in_utc=none, clock_epoch=none,
        in_zone="(%(value)s at time zone %(zone)s)", from_zone="(%(value)s at time zone %(zone)s)",
        seconds="interval '%s' second", days_between="(%s - %s)", epoch="extract(epoch from %s)",
    ) %}

    {#- Structs and maps. `member` is given a `struct`, and the member's `name` both quoted and as a `text`.
        `all_members` selects each member of a column of dq_value. `has_members` tells a struct whose members are null
        from one that is null itself. `nested_key` is a text that tells any two arrays, structs or maps apart, where a
        cast does not. -#}
    {% do fragments.update(
        member=none, all_members="%s.*", has_members="%s is not null", map_value="%s[%s]", nested_key=none,
    ) %}

    {#- Arrays. `array_item` is the item of an `array` at an `index` from 0, and null beyond its end. `array_items`
        gives them all, as the `items` that the next two take. `any_item` is true if an `item` meets a `condition`, and
        never null. `item_rows` is a query that gives each of `rows`, which go by `alias`, once for each `item`.
        With `hides_dimensions`, an array's type does not say whether its items are arrays.
        `items_as_rows` gives a row for each item of a list; two of them in one select give their items side by side.
        `any_row_number` numbers rows without sorting them. -#}
    {% do fragments.update(
        array_item=none, array_items="%s", any_item=none, item_rows=none, hides_dimensions=false, items_as_rows=none,
        any_row_number=none, text_list=none,
    ) %}

    {#- JSON. `json_item` and `json_items` are as for arrays, and find nothing in `json` that is no array. `json_type`
        gives 'array', 'object' and 'string' for those. `json_keys` gives an object's keys as `items`, for a profile.
        They take a value of `json_types` as it is, and any other by way of `as_json`.
        An engine that would round a number on its way out of JSON gives `quote_json_numbers`, `json_numbers_as_text` to
        use that for numbers alone, and `paired_items`: (two arrays as one of pairs, a pair's first, its second). -#}
    {% do fragments.update(
        json_member=none, json_item=none, json_items=none, json_text=none, json_type=none, json_keys=none,
        quote_json_numbers=none, json_numbers_as_text=none, paired_items=none, as_json=none, text_as_json=none,
        item_count=none, distinct_item_count=none, member_count=none, json_as_text_list=none, json_types=[],
    ) %}

    {#- Conditions and queries.
        `samples` are tried in turn. `grouping_sets` may be none, and `groups_expressions` is false where they take only
        columns. `sorts_in_scan` is false where an aggregate that sorts would make the whole scan serial.
        `compares_other_types` is true if values of any type can be grouped, "try" if the engine must be asked, and
        false to go by text. `trusts_keys` is true if the planner relies on declared keys that are not enforced.
        `correlation` says by which conditions a subquery may refer to the query around it, wherever it stands: "any",
        "equality" or none. `correlates_members` is false if it may not refer to a member of a struct.
        `computes_once` ends a subquery whose columns would otherwise be worked out anew wherever they are used. -#}
    {% do fragments.update(
        count_if="count(case when %s then 1 end)", limit=" limit %s", samples=[],
        grouping_sets="grouping sets ((), (%s))", groups_expressions=true, sorts_in_scan=true,
        compares_other_types=false, trusts_keys=false, renames_first_column=false, has_nameless_columns=false,
        row_hash=none, random="random()", correlation="any", correlates_members=true, computes_once="",
    ) %}

    {#- For an engine with loose types. `ambiguous_marks` is {mark: advice} for what users' SQL may not hold, as its
        meaning goes by the server's settings. `text_key` stands for a text of any length in a grouping or a join.
        `printable_float` is a float in a type that prints all of it. `boolean_integer` is the integer type that stands
        for boolean. `is_no_date` is true of a value such as 0000-00-00. `instant_at_offset` is for literals that take
        no offset. With `hashes_texts`, `row_hash` is given each column's text. `zero_date` is the literal that stands
        in for a null time.
        `beside_literal` is {type: fragment} for a column that would change a literal that it meets.
        The text of `hexadecimal_types` is not the one that they may hold, so rules about text refuse them. They are in
        lower case. -#}
    {% do fragments.update(
        ambiguous_marks={}, text_key=none, printable_float=none, boolean_integer=none, is_no_date=none,
        instant_at_offset=none, hashes_texts=false, zero_date=none, beside_literal={},
        hexadecimal_types=["bytea", "blob", "binary", "varbinary", "bytes"],
    ) %}

    {#- Running statements. `catches_errors` is true if `fetch` survives any failure. `reads_one_snapshot` is true if
        all of a table's queries see one state of it under the runner. `pause` lets a dbt node wait. `has_cursor` is
        false if the dbt adapter shows none, and `first_line` goes before each statement. -#}
    {% do fragments.update(
        catches_errors=false, reads_one_snapshot=false, pause=none, has_cursor=true, first_line="",
    ) %}

    {#- `uses_row_security` asks whether any table has policies, if `fetch` can tell when they hide rows. -#}
    {% do fragments.update(uses_row_security=none) %}

    {#- `null_on_error` makes an expression null where it would raise. It is used on rows only if the query
        `null_on_error_is_sound` gives 1. -#}
    {% do fragments.update(null_on_error=none, null_on_error_is_sound="select 1") %}

    {#- The engine's catalog. `invisible_columns` lists those of a table that `select *` leaves out. The four
        queries after it can only make a plan faster. With `lists_in_lower_case`, it has even quoted names so. -#}
    {% do fragments.update(
        current_database="current_database()", has_catalog_in_each_database=false, drop_schema="drop schema %s cascade",
        invisible_columns=none, large_tables=none, few_values=none, enforced_keys=none, never_null=none,
        lists_in_lower_case=false,
    ) %}

    {#- `row_version` is a number that changes whenever a row is written, for an engine that records that. It serves for
        a table if the query `versioned_layout` gives a row, with a text that changes with the table's columns. -#}
    {% do fragments.update(row_version=none, versioned_layout=none) %}

    {#- `history` is how history is kept: "tables", which needs `begin_history`, `json_rows` and `json_cell`, or "log",
        which needs no transactions. `history_indexes` is {the format that added them: statements}, where %s goes before
        a table's name. With `walks_indexes`, those are the indexes of history/recent.sql, and a query can step through
        them. `log_options` ends the statement that creates a log, and
        `for_long_statements` sets the planner up for the console's overview. -#}
    {% do fragments.update(
        history=none, begin_history=none, json_rows=none, json_cell=none, history_indexes={}, log_options="",
        walks_indexes=false, for_long_statements=none, comment_of=none,
    ) %}

    {#- `lacks_rights` gives a row if the login may not select from one of the tables `read` in a `schema`, or insert
        into one of those `written`. Both are conditions on a name. -#}
    {% do fragments.update(lacks_rights=none) %}

    {#- For migrating a log. `add_columns` is (the end of an ALTER TABLE, what joins its columns), where the second is
        none if each takes a statement of its own. An engine that can migrate in a transaction gives `lock_log`. -#}
    {% do fragments.update(add_columns=("add column %s", none), lock_log=none) %}

    {#- For history's views. `struct` and `json_object` are (the whole, a member), and `json_map` is an aggregate.
        `text_part` counts from 1. `usual_schema` is where a table without one mostly is, and `minds_case` is true if
        `table_location` keeps the letter case of names. -#}
    {% do fragments.update(
        struct=none, json_object=none, json_map=none, text_part="split_part(%(text)s, %(separator)s, %(number)s)",
        usual_schema="public", minds_case=false, plus_seconds="(%(moment)s + %(seconds)s * interval '1' second)",
    ) %}
    {{ return(fragments) }}
{% endmacro %}

{#- The fragments of the engine in use. Required: ENGINE__dialect, which gives those that differ from the defaults. -#}
{% macro dialect() %}
    {% set memory = dq.memory() %}
    {% if "dialect" not in memory %}
        {% set sql = dict(dq.default_fragments(), **adapter.dispatch("dialect", "dq")()) %}
        {% do sql.update(
            float_as_text=sql.float_as_text or "regexp_replace(" ~ sql.as_text ~ ", '[.]0$', '')",
            clock_epoch=sql.clock_epoch or sql.epoch % dq.fill(sql.from_zone, {"value": "%s", "zone": "'UTC'"}),
            in_utc=sql.in_utc or dq.fill(sql.in_zone, {"value": "%s", "zone": "'UTC'"}),
        ) %}
        {% do memory.update(dialect=sql) %}
    {% endif %}
    {{ return(memory.dialect) }}
{% endmacro %}

{% macro default__dialect() %}
    {% set engine = adapter.type() %}
    {% do exceptions.raise_compiler_error(
        "dq has no dialect for " ~ engine ~ ". Define " ~ engine ~ "__dialect, " ~ engine ~ "__matches and "
        ~ engine ~ "__describe in your project, as in dq's "
        ~ "macros/dialects/trino.sql, and put your project first in the dispatch order for dq."
    ) %}
{% endmacro %}

{#- Required: SQL that is true when the text `value` matches `pattern`, which is in RE2's syntax. -#}
{% macro matches(value, pattern, whole, case_sensitive) %}
    {{ return(adapter.dispatch("matches", "dq")(value, pattern, whole, case_sensitive)) }}
{% endmacro %}

{#- Required: the columns of a query as [{name, kind, type}]. The kinds are text, integer, decimal, float, boolean,
    date, time, timestamp, timestamptz, json and other. Where `type` lacks a length or a scale, `full_type` has it.
    If a path can enter one of the kind other, it has a `shape`: array, struct, map or, to be read as JSON, json. -#}
{% macro describe(query) %}
    {{ return(adapter.dispatch("describe", "dq")(query)) }}
{% endmacro %}

{#- Without these, dbt could not parse a project on an unknown adapter at all. -#}
{% macro default__matches(value, pattern, whole, case_sensitive) %}
    {% do dq.default__dialect() %}
{% endmacro %}

{% macro default__describe(query) %}
    {% do dq.default__dialect() %}
{% endmacro %}

{#- Runs a query on users' tables. Gives {rows}, or {error, cause} for a failure that the engine lets a macro survive,
    where cause is statement, data or timeout. It adds `hides_rows` if the login is shown only some of the rows. -#}
{% macro fetch(query, timeout) %}
    {{ return(adapter.dispatch("fetch", "dq")(query, timeout)) }}
{% endmacro %}

{#- Most engines' SQL can neither catch an error nor limit a statement's time. -#}
{% macro default__fetch(query, timeout) %}
    {{ return({"rows": dq.statement_rows(query)}) }}
{% endmacro %}

{#- A user's SQL in a form that fails where the engine would silently read a value as one of another type. Gives {text},
    or an {objection} if there is no such form. `label` is the parameter that holds the SQL. -#}
{% macro strictly_typed(subject, text, label) %}
    {{ return(adapter.dispatch("strictly_typed", "dq")(subject, text, label)) }}
{% endmacro %}

{% macro default__strictly_typed(subject, text, label) %}
    {{ return({"text": text}) }}
{% endmacro %}

{#- The parts of a table's name, with any added that the engine needs to tell which table is meant. -#}
{% macro unambiguous_name(parts) %}
    {{ return(adapter.dispatch("unambiguous_name", "dq")(parts)) }}
{% endmacro %}

{% macro default__unambiguous_name(parts) %}
    {{ return(parts) }}
{% endmacro %}

{#- A `place` as the engine's catalog spells it. -#}
{% macro listed_place(place) %}
    {% set listed = dict(place, database=none) %}
    {% for part in ("schema", "database") if place[part] %}
        {% do listed.update({
            part: place[part] | lower if dq.dialect().lists_in_lower_case else dq.as_stored(place[part]),
        }) %}
    {% endfor %}
    {{ return(listed) }}
{% endmacro %}

{#- Whether the schema of a `place` exists. -#}
{% macro has_schema(place) %}
    {{ return(adapter.dispatch("has_schema", "dq")(dq.listed_place(place))) }}
{% endmacro %}

{% macro default__has_schema(place) %}
    {{ return(dq.statement_rows("select 1 from " ~ dq.catalog_view(place, "schemata", "catalog_name")
        ~ " and schema_name = " ~ dq.literal(place.schema)) | length > 0) }}
{% endmacro %}

{#- (table, column) for each column of the tables and views at `place` whose names start with `prefix`. -#}
{% macro listed_columns(place, prefix) %}
    {{ return(adapter.dispatch("listed_columns", "dq")(place, prefix)) }}
{% endmacro %}

{% macro default__listed_columns(place, prefix) %}
    {% set query -%}
        select table_name, column_name from {{ dq.catalog_view(place, "columns", "table_catalog") }}
            and table_schema = {{ dq.literal(place.schema) }} and table_name like {{ dq.literal(prefix ~ "%") }}
    {%- endset %}
    {{ return(dq.statement_rows(query)) }}
{% endmacro %}

{#- Every relation at `place` that has columns, as {name: {ancestors, is_populated}}. Its `ancestors` are the (schema,
    name) of the tables whose queries give its rows too, as a partitioned table's do, the nearest first. -#}
{% macro listed_relations(place) %}
    {{ return(adapter.dispatch("listed_relations", "dq")(place)) }}
{% endmacro %}

{% macro default__listed_relations(place) %}
    {% set found = {} %}
    {% for name in dq.stored_columns(place, "") %}
        {% do found.update({name: {"ancestors": [], "is_populated": true}}) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- Makes `query` the view of that name at `place`. If the view `exists`, the query has its columns first and may have
    more. Its grants must last, and views that users have built on it must show the new query's rows. -#}
{% macro replace_view(place, name, query, exists) %}
    {% do adapter.dispatch("replace_view", "dq")(place, name, query, exists) %}
{% endmacro %}

{#- PostgreSQL changes the view in place, if its old columns keep their order, names and types. Trino does so in its
    metastore, and its other kinds of access control go by the name. BigQuery's readers have a role on the dataset. -#}
{% macro default__replace_view(place, name, query, exists) %}
    {% do dq.run_statement("create or replace view " ~ dq.history_prefix(place) ~ name ~ " as " ~ query) %}
{% endmacro %}

{#- (privilege, grantee) for each grant on a table or view at `place` that dq can see and give, both as a GRANT spells
    them. -#}
{% macro grants_on(place, name) %}
    {{ return(adapter.dispatch("grants_on", "dq")(dq.listed_place(place), dq.as_stored(name))) }}
{% endmacro %}

{% macro default__grants_on(place, name) %}
    {{ return([]) }}
{% endmacro %}

{#- `grants_on` from information_schema. `kind` is SQL for the word that goes before a grantee's name. -#}
{% macro listed_readers(place, name, kind, condition="true") %}
    {% set query -%}
        select distinct {{ kind }} as grantee_kind, grantee
        from {{ dq.catalog_view(place, "table_privileges", "table_catalog") }}
            and table_schema = {{ dq.literal(place.schema) }} and table_name = {{ dq.literal(name) }}
            and privilege_type = 'SELECT' and {{ condition }}
    {%- endset %}
    {% set grants = [] %}
    {% for row in dq.statement_rows(query) %}
        {% do grants.append(("select", (row[0] | lower ~ " " ~ dq.identifier(row[1])) | trim)) %}
    {% endfor %}
    {{ return(grants) }}
{% endmacro %}

{#- A view of information_schema, with the start of a WHERE that keeps it to the place's database. -#}
{% macro catalog_view(place, view, database_column) %}
    {% set sql = dq.dialect() %}
    {{ return(
        (dq.identifier(place.database) ~ "." if place.database and sql.has_catalog_in_each_database else "")
        ~ "information_schema." ~ view
        ~ " where " ~ database_column ~ " = " ~ (dq.literal(place.database) if place.database else sql.current_database)
    ) }}
{% endmacro %}

{#- [(a table's comment, what goes before and after a new one to set it)]; empty if there is no such table. -#}
{% macro table_comment(name) %}
    {{ return(adapter.dispatch("table_comment", "dq")(name)) }}
{% endmacro %}

{% macro default__table_comment(name) %}
    {% if not dq.dialect().comment_of %}
        {% do exceptions.raise_compiler_error(
            "dq writes no comments on " ~ adapter.type() ~ ". Turn publishing off, and read quality_subject_status."
        ) %}
    {% endif %}
    {% set database, schema, table = ([none, none] + dq.name_parts(name))[-3:] %}
    {% for kind, comment in dq.statement_rows(dq.fill(dq.dialect().comment_of, {
        "catalog": dq.identifier(database) ~ "." if database else "",
        "name": dq.literal(name),
        "database": dq.literal(database),
        "schema": dq.literal(schema),
        "table": dq.literal(table),
    })) %}
        {{ return([(comment, ("comment on " ~ kind ~ " " ~ name ~ " is ", ""))]) }}
    {% endfor %}
    {{ return([]) }}
{% endmacro %}
