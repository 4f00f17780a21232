"""What a table's rules call their own table and the others, so that --table and --data can stand in for each."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace

from dq_runner.errors import DqError
from dq_runner.formats.entries import as_text
from dq_runner.model.rules import ForeignSql, Link, Rule, Subject, TableName, mapped_table

_DEFAULT_SCHEMAS = ("public", "main", "default")


def with_names(subject: Subject, own: str, tables: Iterable[str], table_names: Mapping[str, str]) -> Subject:
    """`own` is its name in the file, and `tables` are all that the file has."""
    tables, bare = list(tables), str(subject.asset)
    is_own_bare = any(own.lower() == f"{schema}.{bare}".lower() for schema in _DEFAULT_SCHEMAS)
    if own != bare and bare.lower() not in map(str.lower, tables):
        rules = (_with_own_name(rule, own, bare, is_doubtful=not is_own_bare) for rule in subject.rules)
        subject = replace(subject, rules=tuple(rules))
    names = ForeignSql(own_names=(own, *[bare] * is_own_bare), table_names=table_names)
    referred = [as_text(rule.parameters["to"]) for rule in subject.rules if "to" in rule.parameters]
    return with_links(replace(subject, sql=names), [*tables, *referred])


def with_links(subject: Subject, names: Iterable[str]) -> Subject:
    """With a link for each of these tables that its rules name."""
    assert subject.sql
    said = repr([(rule.where, rule.parameters) for rule in subject.rules]).lower()
    links = {link.name.lower(): link for link in subject.sql.links}
    for name in (one for one in names if one.lower() in said and "(" not in one):
        if name.lower() not in map(str.lower, subject.sql.own_names):
            with suppress(DqError):  # the rule that names it says so
                table = mapped_table(TableName.parse(name).parts, subject.sql.table_names)
                links.setdefault(name.lower(), Link(name, table.name, table.schema, database=table.database))
    return replace(subject, sql=replace(subject.sql, links=tuple(links.values())))


def _with_own_name(rule: Rule, own: str, bare: str, *, is_doubtful: bool) -> Rule:
    """In the rules of sales.orders, `to: orders` is that table. In SQL, `orders` may be it or one of the default schema."""
    if str(rule.parameters.get("to")).lower() == bare.lower():
        rule = replace(rule, parameters={**rule.parameters, "to": own})
    sql, name = " ".join(map(str, [rule.where, *rule.parameters.values()])), re.escape(bare)
    is_read = re.search(rf'(?i)\b(from|join)\s+["`]?{name}["`]?(?![\w."`(])', sql)
    if is_doubtful and is_read and not (rule.error or re.search(rf"(?i)\b{name}\W+as\s*\(", sql)):
        problem = f"its SQL reads {bare}, which may or may not be {own}. Write the table's name with its schema."
        return replace(rule, error=f"{rule.origin}: {problem}", origin=None)
    return rule
