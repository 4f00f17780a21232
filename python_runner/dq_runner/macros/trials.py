"""Finds what is wrong with rules whatever their tables hold, by having the macros plan them on empty stand-ins."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from dq_runner.engines import ENGINES, MEMORY, engine_named
from dq_runner.macros.host import MacroHost, open_host
from dq_runner.macros.sql_guard import guarded, statements_of
from dq_runner.model.rules import Rule, Subject

_TYPES = ("double", "varchar", "timestamptz", "date", "time", "bigint", "boolean", "json")
_NARROWING = ("where", "groupby", "wherepresent", "byengine", "only")
"""Keys that name other columns, and without which the rest of a rule means the same."""
_NEEDS_ITS_TABLE = ("condition", "sql", "expression", "to", "timefield", "bucket")


def problems_without_tables(subjects: Sequence[Subject]) -> Iterator[tuple[Subject, Rule, str]]:
    with open_host(MEMORY) as host:
        for subject in subjects:
            dialect = subject.sql and subject.sql.dialect
            for rule in subject.rules:
                for problem in _problems(rule, [dialect] if dialect else list(ENGINES), host):
                    yield subject, rule, problem


def _problems(rule: Rule, engines: Sequence[str], host: MacroHost) -> list[str]:
    rule = guarded(rule, engines[0])
    if rule.error or rule.skip:
        return [rule.error] if rule.error else []
    if "by_engine" not in rule.parameters and (problems := host.macros.read_rules([rule.entry()])[0]["problems"]):
        return list(problems)
    unread = [(key, _syntax_error(statement, engines)) for key, statement in statements_of(rule)]
    problems = [f"The SQL in `{key}` cannot be read: {cause}. Correct it." for key, cause in unread if cause]
    return problems + _under_every_type(rule, host)


def _syntax_error(statement: str, engines: Sequence[str]) -> str | None:
    """None if the SQL is sound for any of these engines."""
    import sqlglot

    causes = []
    for engine in engines:
        try:
            sqlglot.parse(statement, dialect=engine_named(engine).sql_dialect)
        except sqlglot.errors.ParseError as error:
            causes.append(
                f"there is a syntax error at `{error.errors[0]['highlight']}`" if error.errors else "it is not a query"
            )
        except (sqlglot.errors.SqlglotError, RecursionError):
            causes.append("a quote or a comment in it is not closed")
        else:
            return None
    return causes[0]


def _under_every_type(rule: Rule, host: MacroHost) -> list[str]:
    """The field's type is not known, so a rule is wrong only if no type suits it."""
    entry: dict[str, Any] = {key: value for key, value in rule.entry().items() if _bare(key) not in _NARROWING}
    if (
        rule.type in ("MONITOR", "SCHEMA", "SCHEMA_CHANGE")
        or "by_engine" in rule.parameters
        or "'field'" in repr(entry.get("predicate"))
        or set(map(_bare, entry)) & {*_NEEDS_ITS_TABLE}
    ):
        return []
    seen: Counter[str] = Counter()
    for kind in _TYPES:
        if not (problems := host.macros.problems_on_stand_in(entry, kind)):
            return []
        seen.update(problems[:1])
    problem = seen.most_common(1)[0][0]
    return [] if problem.startswith("The pattern") and _suits_another_engine(rule) else [problem]


def _suits_another_engine(rule: Rule) -> bool:
    """The stand-in lacks lookaround, backreferences and some escapes, which PostgreSQL or Spark has."""
    return bool(re.search(r"\(\?<?[=!]|\\[1-9mMyYZhHR]", str(rule.parameters)))


def _bare(key: str) -> str:
    return key.replace("_", "").lower()
