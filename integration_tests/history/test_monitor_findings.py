"""A monitor's findings name a column, and its pass names none. History must still treat them as one rule's."""

from tests.support import dq_run

DAYS = (
    "create table t as select date '2024-06-01' + cast(floor(n / 200.0) as integer) as day, n % 200 as place, 'a@b' as email "
    "from generate_series(0, 3999) as numbers (n)"
)


def monitor(duck, day, *more):
    """The exit status of a stored run that judges that day of June."""
    arguments = ("--table", "t", "--persist", "--disposition", "FAIL_ON_WARNINGS", "--as-of", f"2024-06-{day + 1}")
    return dq_run("monitor", *duck.arguments, *arguments, *more).status


def acknowledge(duck):
    done = dq_run("history", "ack", "--history", duck.url, "--rule", "monitor", "--comment", "Known")
    assert done.status == 0, done.err


def test_a_pass_ends_the_acknowledgement_of_a_columns_finding(duck):
    duck.execute(DAYS, "update t set email = null where day in ('2024-06-15', '2024-06-16', '2024-06-18')")
    assert monitor(duck, 15) == 1
    acknowledge(duck)
    assert [monitor(duck, day) for day in (16, 17, 18)] == [0, 0, 1]


def test_a_pass_on_some_rows_does_not_end_a_finding_on_the_whole_table(database):
    database.execute(DAYS, "update t set email = null where day = '2024-06-15' and place < 100")
    statuses, open_fields = [], []
    for day, more in ((15, ()), (15, ("--where", "place >= 50")), (15, ("--where", "place >= 100")), (16, ())):
        statuses.append(monitor(database, day, *more))
        open_fields.append(database.rows("select field_name from dv_ops.quality_open_findings"))
    assert statuses == [1, 1, 0, 0]
    assert open_fields == [[("email",)]] * 3 + [[]]


def test_a_filtered_monitor_has_stored_buckets_of_its_own(duck):
    duck.execute(DAYS, "update t set email = null where day = '2024-06-15'")
    assert monitor(duck, 14) == 0
    assert [monitor(duck, day, "--where", "place >= 100") for day in (15, 16)] == [1, 0]
    assert [monitor(duck, day, "--where", "place < 100", "--environment", "new") for day in (14, 15)] == [0, 1]


def test_an_acknowledgement_covers_neither_a_far_larger_change_nor_the_opposite_one(duck):
    duck.execute(
        DAYS,
        "delete from t where day in ('2024-06-15', '2024-06-16') and place >= 110 or day = '2024-06-17' and place >= 5",
        "insert into t select * from t where day = '2024-06-18' and place < 160",
        "alter table t drop column place",
    )
    assert monitor(duck, 15) == 1
    acknowledge(duck)
    assert [monitor(duck, day) for day in (16, 17, 18)] == [0, 1, 1]


def test_each_named_series_learns_from_its_own_buckets(duck):
    duck.execute(DAYS)
    statuses = [
        monitor(duck, day, "--where", f"place < {rows}", "--series", f"first {rows}")
        for day, rows in ((15, 200), (16, 40), (16, 200))
    ]
    assert statuses == [0, 0, 0]
    assert duck.scalar("select count(distinct metric_key) from dv_ops.quality_bucket") == 2
