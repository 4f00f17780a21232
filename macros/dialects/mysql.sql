{#- MySQL, which only the runner reads. Its engine takes a warning for an error, and a user's SQL is made to give one
    where a text that is no number would be read as 0.

    The usual collations ignore letter case, accents and trailing blanks, so every text is given one that ignores
    nothing. The server sorts and partitions by a text's first kilobyte and cannot index a long one, so a long key goes
    by its hash. It takes a small number beside a YEAR for a year of two digits. It prints only six digits of a float. A
    pattern is tried at every place in a text, so `trim` looks only at the start, of the text and of its reverse.
    In a grouped query, `json_table` refuses a bare column. A TIMESTAMP is an instant, and the session is in UTC.
    It keeps no history: `begin_history` serves `dq-run check-engine` alone. -#}
{% macro mysql__dialect(collation="utf8mb4_0900_bin") %}
    {% set as_text = "(cast(%s as char character set utf8mb4) collate " ~ collation ~ ")" %}
    {% set text = as_text % "%(value)s" %}
    {% set epoch = "(timestampdiff(microsecond, timestamp '1970-01-01 00:00:00', %s) * 0.000001)" %}
    {% set printable_float = dq.mysql_printable_float() %}
    {% set trim_and_reverse = "reverse(regexp_replace(%s, '\\\\A[ \\\\t-\\\\r]++', ''))" %}
    {% set time = "case when instr(" ~ text ~ ", '.') then trim(trailing '.' from trim(trailing '0' from " ~ text
        ~ ")) else " ~ text ~ " end" %}
    {% set bytes, unpadded_number = as_text % "hex(%(value)s)", as_text % "%(value)s + 0" %}
    {% set zone_check = "case when %(zone)s = 'UTC' then %(value)s when convert_tz('2000-01-01', '+00:00', "
        ~ "%(zone)s) is null then cast(concat('dq: unknown time zone', left(%(value)s, 0)) as datetime) else " %}
    {% set items = "json_table(%(items)s, '$[*]' columns (%(item)s json path '$')) as %(item)s_of" %}
    {{ return({
        "name_mark": "`",
        "apostrophe": "\\'",
        "backslash_text": "'%s'",
        "ambiguous_marks": {"||": "Write OR, or concat()", "#": "Start a comment with -- and a blank"},
        "types": {"text": "text", "double": "double", "timestamp": "datetime(6)"},
        "type_synonyms": {
            "bytea": "binary", "blob": "binary", "tinyblob": "binary", "mediumblob": "binary", "longblob": "binary",
            "varbinary(n)": "binary", "binary(n)": "binary",
        },
        "as_text": as_text,
        "texts": {
            "float": as_text % printable_float, "integer": unpadded_number, "decimal": unpadded_number,
            "bit": unpadded_number, "time": time, "timestamp": time, "timestamptz": time, "blob": bytes,
            "geometry": bytes,
        },
        "exact_text": as_text,
        "binary_order": as_text,
        "text_key": "(cast(case when char_length(%(text)s) > 100 then concat(left(%(text)s, 37), sha2(%(text)s, 256)) "
            ~ "else %(text)s end as char(101) character set utf8mb4) collate " ~ collation ~ ")",
        "length": "char_length(%s)",
        "concat": ("concat(%s)", ", "),
        "trim": trim_and_reverse % trim_and_reverse,
        "without": "regexp_replace(%(text)s, %(pattern)s, '')",
        "sha256": "sha2(%s, 256)",
        "as_integer": "cast(%s as signed)",
        "as_double": "cast(%s as double)",
        "as_decimal": "cast(%s as decimal(65, 30))",
        "printable_float": printable_float,
        "prints_floats_exactly": true,
        "float_as_decimal": dq.short_float_as_decimal("cast(%(value)s as char)"),
        "statistics": {"mean": "avg(cast(%(value)s as double))"},
        "boolean_integer": "tinyint(1)",
        "now": "utc_timestamp(6)",
        "instant": "timestamp '%s'",
        "instant_at_offset": "(timestamp '%(moment)s' - interval %(minutes)s minute)",
        "as_instant": "cast(%s as datetime(6))",
        "in_utc": "%s",
        "in_zone": zone_check ~ "convert_tz(%(value)s, '+00:00', %(zone)s) end",
        "from_zone": zone_check ~ "convert_tz(%(value)s, %(zone)s, '+00:00') end",
        "seconds": "interval %s second",
        "days_between": "datediff(%s, %s)",
        "epoch": epoch,
        "clock_epoch": epoch,
        "is_no_date": "case when month(%(value)s) = 0 or dayofmonth(%(value)s) = 0 then true "
            ~ "else dayofmonth(%(value)s) > dayofmonth(last_day(concat(left(cast(%(value)s as char), 8), '01'))) end",
        "zero_date": "'0000-00-00'",
        "beside_literal": {"year": "(%s + 0)"},
        "invisible_columns": "select column_name from information_schema.columns "
            ~ "where table_schema = coalesce(%(schema)s, database()) and table_name = %(table)s "
            ~ "and instr(extra, 'INVISIBLE') > 0 and instr(extra, 'ROW ') = 0 order by ordinal_position",
        "hexadecimal_types": ["blob", "geometry"],
        "json_member": "json_extract(%s, concat('$.', json_quote(%s)))",
        "json_item": "case when json_type(%(json)s) = 'ARRAY' then json_extract(%(json)s, '$[%(index)s]') end",
        "json_items": "json_extract(%(json)s, '$')",
        "json_type": "lower(json_type(%s))",
        "any_item": "((select count(*) from " ~ items ~ " where %(condition)s) > 0)",
        "item_rows": "select * from %(rows)s cross join " ~ items,
        "json_text": "json_unquote(nullif(" ~ as_text ~ ", 'null'))",
        "as_json": "%s",
        "json_as_text_list": "json_extract(%s, '$')",
        "text_as_json": "%s",
        "text_list": "json_array(%s)",
        "grouping_sets": none,
        "row_hash": "cast(conv(left(sha2(json_array(%s), 256), 15), 16, 10) as signed)",
        "hashes_texts": true,
        "random": "rand()",
        "drop_schema": "drop schema %s",
        "begin_history": "begin",
        "catches_errors": true,
    }) }}
{% endmacro %}

{#- The double that is spelt by the fewest digits which read back as the float. A FLOAT may need up to nine. Rounding
    could lead past the largest FLOAT, where a cast fails. -#}
{% macro mysql_printable_float() %}
    {% set printed, longer = "cast(cast(%(value)s as char) as double)", [] %}
    {% for decimals in (6, 7, 8) %}
        {% set power = "floor(log10(abs(%(value)s))) - " ~ decimals %}
        {% do longer.append("cast(concat(round(%(value)s / pow(10, " ~ power ~ ")), 'e', " ~ power ~ ") as double)") %}
    {% endfor %}
    {% set cases = [] %}
    {% for number in [printed] + longer[:2] %}
        {% do cases.append(" when cast(" ~ number ~ " as float) = %(value)s then " ~ number) %}
    {% endfor %}
    {{ return(
        "case when " ~ printed ~ " = %(value)s or abs(%(value)s) > 3.402823e38 then cast(%(value)s as double)"
        ~ cases | join ~ " else " ~ longer[2] ~ " end"
    ) }}
{% endmacro %}

{#- MariaDB has another name for the collation, and its JSON is a text. -#}
{% macro mariadb__dialect() %}
    {{ return(dq.mysql__dialect("utf8mb4_nopad_bin")) }}
{% endmacro %}

{#- With the flag d, only \n ends a line in ICU's patterns. -#}
{% macro mysql__matches(value, pattern, whole, case_sensitive, flags="d") %}
    {{ return(
        "(" ~ dq.dialect().exact_text % value ~ " regexp "
        ~ dq.perl_pattern(pattern, whole, case_sensitive, flags) ~ ")"
    ) }}
{% endmacro %}

{% macro mariadb__matches(value, pattern, whole, case_sensitive) %}
    {{ return(dq.mysql__matches(value, pattern, whole, case_sensitive, "")) }}
{% endmacro %}

{#- The runner's `dq_guard_numbers` finds the texts that are read as numbers, in a query around the user's SQL.
    The server merges no subquery that has a limit, and moves no condition into it. -#}
{% macro mysql__strictly_typed(subject, text, label) %}
    {% set rows = "with dq_subject as (select * from dq_own_rows) " if "dq_subject" in text else "" %}
    {% set around = {
        "sql": (rows ~ "select * from (", ") as dq_query"),
        "to": ("select * from (select * from ", ") as dq_query"),
        "expression": ("select (", ") from dq_own_rows"),
    }.get(label, ("select not (", ") from dq_own_rows")) %}
    {% set unmerged = " limit 18446744073709551615" %}
    {% set strict = dq_guard_numbers(around, text, subject["from"], subject.prefix, dq.mysql_guard, unmerged) %}
    {{ return(dict(strict, unmerged=unmerged) if "dq: no number" in strict.get("text", "") else strict) }}
{% endmacro %}

{#- `value` in a `form`: as a "time", or, if it spells a number, as a "text", a "decimal" or the "json" that it is.
    If it spells none, the server warns, in words that the engine knows. A text is compared with a number as a float,
    which a decimal is not. The check has no `and` or `or`, in which MariaDB can misread a window's value. -#}
{% macro mysql_guard(value, form, takes_booleans) %}
    {% if form == "time" %}
        {{ return("cast(" ~ value ~ " as time(6))") }}
    {% endif %}
    {% set text = ("json_unquote(%s)" if form == "json" else "cast(%s as char)") % value %}
    {% set number = "\\A *+[+-]?([0-9]++[.]?[0-9]*+|[.][0-9]++)([eE][+-]?[0-2]?[0-9]?[0-9])? *+\\z" %}
    {% set stumble = "cast(concat('dq: no %s', left(%s, 0)) as signed)" %}
    {% set size, otherwise = "abs(cast(" ~ text ~ " as double))", stumble % ("number", text) %}
    {% set spelt = "'$'" if form == "json" else text if form == "text"
        else "case when " ~ size ~ " = 0 then 0 when " ~ size ~ " between 1e-30 and 1e34 then cast(" ~ text
            ~ " as decimal(65, 30)) else " ~ stumble % ("decimal", text) ~ " end" %}
    {% set booleans = "" if not takes_booleans
        else " when " ~ text ~ " in ('true', 'false') then " ~ (spelt if form == "json" else text ~ " = 'true'") %}
    {% set checked = "(case when " ~ text ~ " regexp " ~ dq.literal(number) ~ " then " ~ spelt ~ booleans ~ " else "
        ~ ("case when " ~ otherwise ~ " = 0 then '$' end" if form == "json" else otherwise) ~ " end)" %}
    {#- A `case` would hand JSON to a cast as a text, so there the check gives a path. -#}
    {{ return("json_extract(" ~ value ~ ", " ~ checked ~ ")" if form == "json" else checked) }}
{% endmacro %}

{% macro mysql__describe(query) %}
    {{ return(dq.cursor(query ~ " limit 0").described_columns()) }}
{% endmacro %}

{% macro mysql__listed_columns(place, prefix) %}
    {{ return(dq.statement_rows(
        "select table_name, column_name from information_schema.columns where table_schema = "
        ~ dq.literal(place.schema) ~ " and table_name like " ~ dq.literal(prefix ~ "%")
    )) }}
{% endmacro %}

{#- MySQL has a `server_uuid`, and MariaDB a `server_uid`. What they call a database is dq's schema. Whether a
    name's letter case counts goes by the server. -#}
{% macro mysql__table_location(parts) %}
    {% set named = dq.remembered_rows("show variables where variable_name in ('server_uuid', 'server_uid')") %}
    {% set current, ignores_case = dq.remembered_rows("select database(), @@lower_case_table_names")[0] %}
    {% set names = ([current or ""] + parts | list)[-2:] %}
    {% set schema, table = names | map("lower") | list if ignores_case else names %}
    {{ return({
        "server": named[0][1] if named else dq.connection_target().get("host") or "",
        "database": "", "schema": schema, "table": table,
    }) }}
{% endmacro %}
