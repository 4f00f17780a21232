"""Small tables whose days are numbered from 1 January 2024, which is day 0 and a Monday."""

from datetime import date, datetime, time, timedelta

import dq_runner

FIRST_DAY = date(2024, 1, 1)


def days(first, last, rows=100, **columns):
    """A query for `rows` rows on each day. SQL for a column may use the day's number `d` and the row's number `n`."""
    columns = {
        "day": f"date '{FIRST_DAY}' + cast(d as integer)",
        "id": "d * 100000 + n",
        "store": "'store ' || n % 4",
        "price": "20.0 + (n * 37 + d * 11) % 30",
    } | columns
    selected = ", ".join(f"{value} as {name}" for name, value in columns.items() if value)
    return (
        f"select {selected} from generate_series({first}, {last}) as days (d), generate_series(1, 2000) as numbers (n) "
        f"where n <= {rows}"
    )


def judge(database, day, table="t", **options):
    """The results of a run on the morning after that day."""
    as_of = datetime.combine(FIRST_DAY + timedelta(day + 1), time(6))
    return dq_runner.monitor(table=table, connect=database.url, **({"as_of": as_of} | options)).report.results


def stored(database, day, **options):
    return judge(database, day, persist=True, **options)


def found(results):
    """(field, metric) for each finding, or the status if there is none."""
    return [(one.field, one.metric) for one in results if one.is_finding] or results[0].status
