"""Checks users' SQL with a real parser, ahead of the macros' own check by tokens."""

import logging
from collections.abc import Iterator
from dataclasses import replace

from dq_runner.engines import engine_named
from dq_runner.model.rules import Rule

_STATEMENTS = {
    "sql": "{}",
    "condition": "select 1 where {}",
    "where": "select 1 where {}",
    "expression": "select {}",
    "towhere": "select 1 where {}",
}


def guarded(rule: Rule, engine: str) -> Rule:
    """The rule, in error if its SQL would do anything but read."""
    if rule.error or rule.skip:
        return rule
    for key, statement in statements_of(rule):
        if reason := objection(statement, engine):
            return replace(rule, error=f"The SQL in `{key}` was refused: {reason}.")
    return rule


def statements_of(rule: Rule) -> Iterator[tuple[str, str]]:
    """Each key of the rule that holds SQL, with that SQL as a whole statement."""
    for key, text in [*rule.parameters.items(), ("where", rule.where)]:
        template = _STATEMENTS.get(key.replace("_", "").lower())
        if template and isinstance(text, str):
            yield key, template.format(text).replace("${schemaTable}", "dq_subject")


def objection(statement: str, engine: str) -> str | None:
    """SQL that SQLGlot cannot parse is left to the macros and the engine, which may know syntax that it does not."""
    import sqlglot
    from sqlglot import exp

    logging.getLogger("sqlglot").setLevel(logging.ERROR)
    dialect = engine_named(engine).sql_dialect
    try:
        parsed = sqlglot.parse(statement.replace("${schemaTable}", "dq_subject"), dialect=dialect)
    except (sqlglot.errors.SqlglotError, RecursionError):
        return None
    trees = [tree for tree in parsed if tree is not None and not isinstance(tree, exp.Semicolon)]
    if len(trees) > 1:
        return "it holds a second statement; keep one, with no semicolon inside it"
    for tree in trees:
        if write := tree.find(exp.Insert, exp.Update, exp.Delete, exp.Merge, exp.Into, exp.Lock):
            return f"it would write ({write.key.upper()}); it may only read"
        if not isinstance(tree, exp.Query):
            return "it must be one SELECT or WITH statement"
    return None
