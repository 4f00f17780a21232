"""Which tests' SQL can share a scan. That the counts are right is for integration_tests/dbt_projects to show."""

import pytest

from dq_runner.dbt.counts import formula_of

TABLE = '"shop"."orders"'
SHARED = {
    "select x from $ where x is null": "count(case when (x is null) then 1 end)",
    "select 1 from (select * from $ where a::int != 1) s where not(b)": "count(case when (a::int != 1) and (not(b)) then 1 end)",
    "with t as (select a or b as x from $) select * from t where not t.x": "count(case when (not (a or b)) then 1 end)",
    "select * from $ as o where o.user is distinct from 'x'": "count(case when (dq_table.user is distinct from 'x') then 1 end)",
    "select count(*) from $ where a having max(b) > 1": "(case when (max(case when (a) then b end) > 1) then 1 else 0 end)",
}
NOT_SHARED = [
    "select * from $ where a limit 1",
    "select * from $ where a order by b",
    "select * from $ where a union select * from other",
    "select * from $, other where a",
    "select * from $ tablesample bernoulli (1) where a",
    "select * from $ where a in (select b from other)",
    "select * from other where a = '$'",
    "select * from $ where a;",
    "select my_aggregate(a) from $",
    "select generate_series(1, a) as n from $ where b",
    "select *, a + 1 as b from $ where c",
    "select count(*) as a from $ having a > 1",
    "select * from (select distinct a from $) as t where length(cast(a as text)) > 3",
    "select a from $ group by a having sum(b) > 1",
    "select count(*) from $ where a having my_aggregate(b) > count(*)",
    "select count(*) from $ having count(*) over () > 1",
    "select * from (select x as y, l from $) as t where len(list_filter(l, x -> x > y)) > 0",
    "select * from (select 'a ' as padded, a from $) as t where padded <> a",
    "select a / b from $ where a / b2 > 1",
    "select my_aggregate(a) from $ where b = 'my_aggregate(a)'",
    "select a from $ group by all having count(*) > 1",
    "with recursive t as (select * from $) select * from t",
]


def formula(sql):
    return formula_of(sql.replace("$", TABLE), TABLE, "postgres")


@pytest.mark.parametrize(("sql", "expected"), SHARED.items())
def test_a_formula_keeps_the_tests_own_text(sql, expected):
    assert formula(sql).sql == expected


@pytest.mark.parametrize("sql", NOT_SHARED)
def test_anything_more_is_given_a_reason(sql):
    assert isinstance(formula(sql), str)
