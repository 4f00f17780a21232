"""The report as a table for a terminal. Its colours are dropped when it goes anywhere else."""

import shutil
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

import click

from dq_runner.model.report import STATUSES, Report, Result, SubjectReport, score_text
from dq_runner.outputs.explanations import explanation_lines
from dq_runner.wording import counted

_COLOURS = {"error": "magenta", "fail": "red", "warn": "yellow", "pass": "green", "skip": "cyan"}
_WORDS = {"error": "in error", "fail": "failed", "warn": "warned", "pass": "passed", "skip": "skipped"}
PROFILE_TITLES = ("Column", "Type", "Nulls", "Distinct", "Min", "Max", "Mean", "Length", "Most frequent")


def plain(text: str) -> str:
    """Text on one line, with nothing in it that a terminal would obey."""
    return text if text.isprintable() else "".join(char if char.isprintable() else " " for char in text)


def tally(results: Sequence[Result]) -> str:
    """As in "1 failed, 4 passed"."""
    counts = Counter(result.status for result in results)
    return ", ".join(f"{counts[status]} {_WORDS[status]}" for status in STATUSES if counts[status])


def _rows(subject: SubjectReport) -> list[tuple[str, str, str, str]]:
    """Worst first. Rules that share one error, as when the table is missing, share one row."""
    groups: dict[object, list[Result]] = {}
    for index, result in enumerate(sorted(subject.results, key=lambda result: STATUSES.index(result.status))):
        groups.setdefault(result.wording if result.status == "error" else index, []).append(result)
    rows: list[tuple[str, str, str, str]] = []
    for first, *others in groups.values():
        if others:
            rules = ", ".join(result.rule_id for result in (first, *others))
            rows.append((first.status, f"{len(others) + 1} rules", "", plain(f"{first.wording} Rules: {rules}.")))
        else:
            note = " (info)" if first.is_finding and first.severity == "INFO" else ""
            note += f" (acknowledged: {first.acknowledged['comment']})" if first.acknowledged else ""
            said, *table = first.wording.split("\n") if first.type == "DBT_UNIT_TEST" else [first.wording]
            rows.append((first.status, plain(first.rule_id), plain(first.field or ""), plain(said + note)))
            rows += [
                ("", "", "", plain(f"  {line}")) for line in (*table, *explanation_lines(first), *first.shown_rows)
            ]
    return rows


def _table(rows: list[tuple[str, str, str, str]], widths: list[int], room: int) -> Iterator[str]:
    indent = 9 + sum(widths) + 4
    for status, rule, field, message in rows:
        label = click.style(status.upper().ljust(5), fg=_COLOURS.get(status), bold=status in ("error", "fail"))
        cells = f"{rule.ljust(widths[0])}  {field.ljust(widths[1])}".rstrip().ljust(indent - 11)
        lines = [message]
        if len(message) > room - indent:
            lines = textwrap.wrap(message, max(room - indent, 30), break_long_words=False, break_on_hyphens=False)
        if len(cells) > indent - 11:
            lines.insert(0, "")
        yield f"  {label}  {cells}  {lines[0]}".rstrip()
        yield from (" " * indent + line for line in lines[1:])


def render(report: Report) -> str:
    tables = [_rows(subject) for subject in report.subjects]
    titles = ("Rule", "Field")
    room = shutil.get_terminal_size((140, 0)).columns
    most = (max(36, room - 80), 24)  # a longer rule or field gets a line of its own
    widths = [
        max([len(title), *(len(row[column]) for rows in tables for row in rows if len(row[column]) <= widest)])
        for column, title, widest in zip((1, 2), titles, most, strict=True)
    ]
    lines = []
    for subject, rows in zip(report.subjects, tables, strict=True):
        size = "" if subject.row_count is None else f"  ({counted(subject.row_count, 'row')})"
        size += f"  (a sample of {subject.sample_percent:g}%)" if subject.sample_percent else ""
        lines.append(click.style(plain(subject.key), bold=True) + size)
        if subject.protection and all(result.status == "pass" for result in subject.results):
            lines[-1] += f"  {tally(subject.results)}"  # a build's log is read for what went wrong
        elif rows:
            lines.append(
                click.style(f"{'':9}{titles[0].ljust(widths[0])}  {titles[1].ljust(widths[1])}  Result", dim=True)
            )
            lines += [*_table(rows, widths, room), ""]
        lines += _profile(subject)
    score = "" if report.score is None else f" Score {score_text(report.results)}."
    word, tone = report.headline
    head = click.style(word, fg=_COLOURS[tone], bold=True)
    lines += [f"Note: {plain(notice)}" for notice in report.notices]
    # The notes give each reason for a gap in protection, once.
    builds = (replace(subject, protection_gap=None).build_summary for subject in report.subjects)
    lines += [click.style(plain(summary), bold=True) for summary in builds if summary]
    if splits := [subject.split for subject in report.subjects if subject.split]:
        lines.append(f"{head}  {plain(splits[0].summary)} Run {plain(report.run_id)}.")
    elif report.results:
        lines.append(
            f"{head}  {counted(len(report.results), 'rule')}: {tally(report.results)}.{score} Run {plain(report.run_id)}."
        )
    return "\n".join(lines).rstrip() + "\n"


def cell_text(value: object) -> str:
    if isinstance(value, datetime):
        return f"{value:%Y-%m-%d %H:%M:%S}"
    return "" if value is None else f"{value:.7g}" if isinstance(value, float) else plain(str(value))


def columns(titles: Sequence[str], rows: Sequence[Sequence[object]]) -> list[str]:
    """Values under their titles, a line for each row."""
    cells = [list(titles), *([cell_text(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    head, *lines = ("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)
    return [click.style(head, dim=True), *lines]


def profile_rows(subject: SubjectReport) -> list[list[Any]]:
    """None at all unless the columns were profiled in full."""
    if not any("distinct" in field or "error" in field for field in subject.profile):
        return []

    def short(text: str | None) -> str | None:
        return text and (text if len(text) <= 22 else f"{text[:19]}...")

    return [
        [
            *(field.get(key) for key in ("field", "type", "nulls", "distinct")),
            *(short(field.get(key)) for key in ("min", "max")),
            field.get("mean"),
            None if field.get("min_length") is None else f"{field['min_length']} to {field['max_length']}",
            ", ".join(f"{short(value)} ({count})" for value, count in (field.get("top_values") or ())[:3] if count > 1),
        ]
        for field in subject.profile
    ]


def _profile(subject: SubjectReport) -> list[str]:
    if not (rows := profile_rows(subject)):
        return []
    problems = [f"Note: {plain(subject.profile_problem)}"] if subject.profile_problem else []
    return [*(f"  {line}" for line in columns(PROFILE_TITLES, rows)), *problems, ""]


def dry_run_script(report: Report) -> str:
    """Each subject's statements, as SQL that can be run."""
    lines = []
    for subject in report.subjects:
        lines.append(f"-- {plain(subject.key)}: {counted(len(subject.statements or ()), 'scan')}")
        lines += [plain(f"--   {one.rule_id}: {one.message}") for one in subject.results if one.dbt_unique_id]
        lines += [f"{statement};\n" for statement in subject.statements or ()]
    total = sum(len(subject.statements or ()) for subject in report.subjects)
    return "\n".join([*lines, f"-- {counted(total, 'scan')} in all"])
