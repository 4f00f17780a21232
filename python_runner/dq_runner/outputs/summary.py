"""The report for people: Markdown for a pull request, and one self-contained HTML page."""

from collections.abc import Sequence

from dq_runner.model.report import STATUSES, Report, Result, SubjectReport, score, score_text, scores_by
from dq_runner.outputs import pages
from dq_runner.outputs.builds import build_line, outcome, outcome_tally, troubled
from dq_runner.outputs.explanations import explained_message
from dq_runner.outputs.pages import Cell
from dq_runner.outputs.text import PROFILE_TITLES, cell_text, plain, profile_rows, tally
from dq_runner.wording import counted

_TITLE = "Data quality report"
_TONES = {"error": "void", "fail": "bad", "warn": "warn", "pass": "good", "skip": "idle"}
_MARKDOWN_BYTES = 60_000
"""GitHub takes comments of up to 65,536 characters."""


def _status(status: str) -> Cell:
    return Cell(status.upper(), _TONES[status])


def _head(report: Report, most_builds: int | None = None) -> list[pages.Block]:
    scored = "" if report.score is None else f" Score {score_text(report.results)}."
    doubt = f" No verdict: {report.doubt}." if report.doubt else ""
    word, status = report.headline
    splits = "".join(f"{subject.split.summary} " for subject in report.subjects if subject.split)
    banner = f"{word}: {splits}{counted(len(report.results), 'rule')}, {tally(report.results)}.{scored}{doubt}"
    builds = troubled(report.subjects)
    banner += f" Builds: {outcome_tally(builds)}." if builds else ""
    facts = {
        "Run": report.run_id,
        "Started": report.started_at and f"{report.started_at[:19].replace('T', ' ')} UTC",
        "Lifecycle": report.lifecycle,
        "Load": report.load_id,
        "Labels": ", ".join(f"{key}={value}" for key, value in report.labels.items()),
        "Selection": "; ".join(f"{name} {', '.join(values)}" for name, values in report.filters.items()),
    }
    dimensions = []
    for name, found in scores_by(report.results, "dimension").items():
        points, tone = found["score"], _TONES[found["status"]]
        bar = Cell("") if points is None else Cell(f"{points:g}", tone, points / 100)
        own = [result for result in report.results if result.dimension == name]
        dimensions.append((name, _status(found["status"]), bar, tally(own)))
    return [
        pages.Banner(banner, _TONES[status]),
        pages.Facts({key: value for key, value in facts.items() if value}),
        *pages.section("Builds", pages.Items([plain(build_line(subject)) for subject in builds[:most_builds]])),
        *pages.section("Scores by dimension", pages.Table(("Dimension", "Status", "Score", "Rules"), dimensions)),
    ]


def _about(subject: SubjectReport) -> str:
    size = "" if subject.row_count is None else counted(subject.row_count, "row")
    size += f" in a sample of {subject.sample_percent:g}%" if size and subject.sample_percent else ""
    points = score(subject.results)
    parts = [size, tally(subject.results), "" if points is None else f"score {points:g}", outcome(subject)]
    return "; ".join(filter(None, parts)) + "."


def _failing(result: Result) -> Cell:
    if result.failed_rows is None or not result.evaluated_rows:
        return Cell("" if result.failed_rows is None else f"{result.failed_rows:,}")
    share = min(result.failed_rows / result.evaluated_rows, 1)
    percent = "<0.01" if 0 < share < 0.0001 else ">99.99" if 0.9999 < share < 1 else f"{round(100 * share, 2):g}"
    return Cell(f"{percent}% ({result.failed_rows:,} of {result.evaluated_rows:,})", _TONES[result.status], share)


def _table(results: Sequence[Result]) -> pages.Table:
    rows = [
        (
            Cell(result.status.upper(), _TONES[result.status], aside=result.severity.lower()),
            Cell(
                plain(result.rule_id),
                aside=result.description or (result.name != result.rule_id and result.name) or None,
            ),
            Cell(plain(result.field or ""), aside=result.dimension),
            _failing(result),
            Cell(
                plain("; ".join([explained_message(result), *(f"row {row}" for row in result.shown_rows)])),
                query=result.failed_rows_sql if result.failed_rows else None,
            ),
        )
        for result in sorted(results, key=lambda result: STATUSES.index(result.status))
    ]
    return pages.Table(("Status", "Rule", "Field", "Failing rows", "Result"), rows)


def html(report: Report) -> str:
    blocks = _head(report)
    for subject in report.subjects:
        blocks += [pages.Heading(subject.key), pages.Paragraph(_about(subject)), _table(subject.results)]
    return pages.html(_TITLE, [*blocks, *pages.section("Notes", pages.Items(report.notices))])


def notebook(report: Report, verdict: str) -> str:
    """The banner, the results and any profile, without the facts of the run."""
    blocks = [*(_head(report)[:1] if report.results else ()), *([pages.Paragraph(verdict)] if verdict else ())]
    for subject in report.subjects:
        blocks += [pages.Heading(subject.key, 3), pages.Paragraph(_about(subject))]
        blocks += [_table(subject.results)] if subject.results else []
        if rows := [list(map(cell_text, row)) for row in profile_rows(subject)]:
            blocks.append(pages.Table(PROFILE_TITLES, rows))
    return pages.fragment([*blocks, *pages.section("Notes", pages.Items(report.notices))])


def markdown(report: Report) -> str:
    """Rules that passed are only counted. If the rest would not fit a comment, the worst are shown."""
    others = sorted(
        (result for result in report.results if result.status != "pass"), key=lambda one: STATUSES.index(one.status)
    )
    room = len(report.results) + len(report.notices)
    while len((text := _markdown(report, others, room)).encode()) > _MARKDOWN_BYTES and room:
        room = room * 2 // 3
    return text


def _markdown(report: Report, others: Sequence[Result], room: int) -> str:
    shown, blocks, quiet = set(map(id, others[:room])), _head(report, room), []
    for subject in report.subjects:
        if results := [result for result in subject.results if id(result) in shown]:
            blocks += [pages.Heading(subject.key), pages.Paragraph(_about(subject)), _table(results)]
        else:
            quiet.append(f"{subject.key}: {_about(subject)}")
    blocks += pages.section("Other tables" if others else "Tables", pages.Items(quiet[:room]))
    blocks += pages.section("Notes", pages.Items(report.notices[:room]))
    if room < max(len(others), len(quiet), len(report.notices)):
        blocks.append(pages.Paragraph("Cut short to fit a comment. The HTML and JSON reports have everything."))
    return pages.markdown(_TITLE, blocks)
