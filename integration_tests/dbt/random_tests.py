"""Random tables, and random tests of them in the shapes that dbt, dbt-utils and dbt-expectations give their SQL."""

import random

from integration_tests.dbt_project import generic

MACROS = """
{% test rows_where(model, condition, selected="*") %}
select {{ selected }} from {{ model }} where {{ condition }}
{% endtest %}

{% test through_layers(model, expression, keep="true") %}
with chosen as (select * from {{ model }}),
judged as (select {{ expression }} as amount, id as word from chosen as c where {{ keep }} -- the names are swapped
), broken as (select * from judged where not(judged.amount = true))
select * from broken
{% endtest %}

{% test table_holds(model, condition) %}
select count(*) as n from {{ model }} having not ({{ condition }})
{% endtest %}

{% test none_of(model, column_name, values) %}
with seen as (select distinct {{ column_name }} as seen_value from {{ model }})
select seen_value from seen where seen_value in ({{ values | join(", ") }}) or seen_value is null
{% endtest %}

{% test as_written(model, sql) %}
{{ sql.replace("$table", model | string) }}
{% endtest %}
"""
COLUMNS = "id integer, amount numeric(8, 2), size integer, word varchar(9), flag boolean, day date"
CONDITIONS = [
    *("size > 2", "size is null", "size is distinct from 1", "size not in (1, 2, null)", "size between 1 and 2"),
    *("amount < 0 or word = 'a'", "not flag", "flag", "length(word) > 1", "word like 'a%'", "word = 'it''s'"),
    *("word <> ''", "day < date '2024-01-03'", "extract(day from day) = 2", "amount / nullif(size, 0) > 1"),
    *("case when flag then size else -size end > 0", "id % 2 = 0 /* even */", "1 = 2", "coalesce(flag, size = 1)"),
    *("amount::integer = 1", "size > 1 and not size > 2 or flag", "upper(word) = 'A'"),
]
AGGREGATES = [
    *("count(*) >= 3", "count(*) = count(size)", "count(distinct word) > 2", "sum(amount) > 0", "max(size) < 3"),
    *("avg(amount) between 0 and 2", "min(day) = date '2024-01-01'", "count(*) - count(word) <= 0.2 * count(*)"),
    *("sum(case when flag then 1 else 0 end) / cast(nullif(count(*), 0) as numeric) < 0.5", "bool_or(flag)"),
    *(
        "count(*) / 2 = 3",
        "stddev_samp(size) > 1",
        "count(*) filter (where flag) > 1",
        "cardinality(array_agg(size)) > 4",
    ),
]
OTHER_SQL = [
    "select size from $table group by size having count(*) > 2",
    "select size, word from $table group by 1, 2 having count(*) > 1",
    "select distinct size, flag from $table",
    "select * from $table where size > 1 limit 2",
    "select * from $table where size = (select max(size) from $table)",
    "select id from $table where flag union all select 1",
    "select * from (select id, row_number() over (partition by size) as n from $table) as r where n > 1",
    "select unnest(array[1, 2]) as twice from $table where flag",
    "select * from (select size + 1 as size from $table) as r where size = 2",
    "select * from (select distinct size from $table) as r where size + 0 > 1",
    "select * from (select size, count(*) as n from $table where flag group by size) as r where n > 1",
    "select max(size) as top from $table",
    "select 1 as one from $table having 1 = 1",
    "select * from (select count(*) as n from $table) as r where n > 2 and n < 9",
    "select size from $table order by size",
    "select * from (select 'a ' as padded, word from $table) as r where padded <> cast(word as char(3))",
]
BROKEN_SQL = [
    "select nope from $table where size is null",
    "select * from $table where cast(word as integer) > 0 or true is null",
    "select * from (select id from $table) as r where size is null",
    "select id, count(*) from $table having count(*) < 0",
    "select * from $table where size is null;",
]
VALUES = {
    "size": ["0", "1", "2", "3"],
    "word": ["'a'", "'A'", "'ab'", "''", "'it''s'"],
    "amount": ["-1", "0", "1.00", "2.5"],
    "flag": ["true", "false"],
    "day": [f"date '2024-01-0{day}'" for day in (1, 2, 3)],
}


def table_statements(pick: random.Random):
    """An empty table, one of nulls, small ones, and one that is large enough to be scanned in groups."""

    def row(number):
        cells = {name: pick.choice([*values, "null"]) for name, values in VALUES.items()}
        return (
            f"({pick.choice([number, number, number, 1])}, {{amount}}, {{size}}, {{word}}, {{flag}}, {{day}})".format(
                **cells
            )
        )

    yield from (f"create table {name} ({COLUMNS})" for name in TABLES)
    yield "insert into nulls (id) values (null), (null)"
    yield f"insert into one values {row(1)}"
    yield f"insert into few values {', '.join(map(row, range(12)))}"
    yield "insert into large select n, amount, size, word, flag, day from few, generate_series(1, 600) as series (n)"
    yield "analyze"


TABLES = ("empty", "nulls", "one", "few", "large")


def random_config(pick: random.Random):
    choices = {
        "where": [*CONDITIONS, *[None] * 40],
        "severity": ["warn", "WARN", "error", *[None] * 6],
        "warn_if": [">1", ">= 3", "= 0", "between 1 and 2", *[None] * 14],
        "error_if": [">2", "<> 1", "< 1", "> 600", "> 1 and count(*) < 4", *[None] * 14],
        "limit": [0, 1, 3, *[None] * 14],
        "fail_calc": ["count(*) * 2", "COUNT( * )", *[None] * 24],
    }
    return {key: value for key, values in choices.items() if (value := pick.choice(values)) is not None}


def random_test(name: str, pick: random.Random):
    column, config = pick.choice(list(VALUES)), random_config(pick)
    listed = pick.sample(VALUES[column], 2)
    rule_config = {key: value for key, value in config.items() if key != "fail_calc" and "count" not in str(value)}
    return pick.choice([
        generic(name, "not_null", config, column_name=column),
        generic(name, "unique", config, column_name=pick.choice(["id", column])),
        generic(name, "accepted_values", config, column_name=column, values=listed, quote=False),
        generic(name, "accepted_values", config, column_name="word", values=["a", "ab"]),
        generic(name, "relationships", config, column_name="size", to="source('raw', 'few')", field="id"),
        generic(name, "none_of", config, column_name=column, values=listed),
        generic(name, "rows_where", config, condition=pick.choice(CONDITIONS), selected=pick.choice(["*", "1", "id, word"])),
        generic(name, "rows_where", config, condition=f"size > {{{{ var('floor', {pick.randint(0, 2)}) }}}}"),
        generic(name, "through_layers", config, expression=pick.choice(CONDITIONS), keep=pick.choice(["true", "c.flag"])),
        generic(name, "as_written", config, sql=f"select * from (select {pick.choice(AGGREGATES)} as ok from $table) as t where not ok"),
        generic(name, "table_holds", config, condition=pick.choice(AGGREGATES)),
        generic(name, "as_written", config, sql=pick.choice(OTHER_SQL)),
        generic(name, "dq.range", rule_config, column_name="size", min=1, max=pick.randint(1, 3)),
    ])  # fmt: skip


def random_tests(pick: random.Random, count: int):
    """{table: its tests}."""
    tests = {table: [] for table in TABLES}
    for number in range(count):
        tests[pick.choice([*TABLES, "few", "large"])].append(random_test(f"t{number}", pick))
    return tests
