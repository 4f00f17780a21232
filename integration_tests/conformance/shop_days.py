"""Days of a shop's orders, drawn at random, and ways in which a day's load goes wrong."""

from datetime import date, timedelta

COLUMNS = "ordered_on date, id bigint, store varchar(20), cents bigint, email varchar(40), is_gift boolean"
STORES = {"north": 40, "south": 30, "east": 18, "west": 12}
LAST_DAY = date(2024, 6, 14)
DAMAGE = {
    # What becomes of a row, and the field, metric and segment of the finding.
    "a store is missing": (lambda row: [] if row[2] == "east" else [row], ("store", "missing_category", "east")),
    "dollars for cents": (lambda row: [(*row[:3], row[3] // 100, *row[4:])], ("cents", "level", None)),
    "loaded twice": (lambda row: [row, row], (None, "repeated_rows", None)),
    "addresses lost": (lambda row: [(*row[:4], None if row[1] % 2 else row[4], row[5])], ("email", "null_share", None)),
    "stores in capitals": (lambda row: [(*row[:2], row[2].upper(), *row[3:])], ("store", "lower_case_share", None)),
    "nothing came": (lambda row: [], (None, "freshness", None)),
}  # fmt: skip


def day_of_orders(random, day, usual_rows, first_id=0):
    """A weekend has half of the usual rows, and chance adds its own."""
    expected = usual_rows * (0.5 if day.weekday() > 4 else 1)
    return [
        (
            day,
            first_id + number,
            random.choices(list(STORES), STORES.values())[0],
            int(random.lognormvariate(8, 1)),
            None if random.random() < 0.05 else f"user{random.randrange(10**6)}@example.com",
            random.random() < 0.1,
        )
        for number in range(max(0, round(random.gauss(expected, expected**0.5))))
    ]


def orders(random, usual_rows, days=35, growth=1.0, damage=None, last_day=LAST_DAY):
    rows = []
    for ago in range(days, -1, -1):
        own = day_of_orders(random, last_day - timedelta(ago), usual_rows / growth**ago, len(rows))
        rows += [changed for row in own for changed in DAMAGE[damage][0](row)] if damage and not ago else own
    return rows
