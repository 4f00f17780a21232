"""Why an issue matters, and the steps that end it. Those depend on what was compared, and on the kind of catalog."""

from collections.abc import Sequence

from dq_runner.schema.catalogs.base import Catalog
from dq_runner.schema.issues import Advice, Remedy
from dq_runner.schema.target_axis import Lag
from dq_runner.schema.types import ColumnType, has_added_scale, is_decimal_for_float, is_narrower

REFRESH = "refresh the record"
TAMPERED = Advice(
    "A comparison with a changed version proves nothing. Restore its files from version control, "
    "or tag a new version and use that."
)
BROKEN_MAPPING = Advice("Loads that read this field will fail. Restore it, or take it out of what depends on it.")
UNEVEN_BRANCHES = Advice(
    "The database refuses branches with different numbers of columns. Give the sources the same columns, or name the "
    "columns in the model in place of *."
)
_HARMS = {
    "FIELD_REMOVED": "No model uses this field, but the contract promises it.",
    "MAPPING_BROKEN": "Loads that read this field will fail.",
    "FIELD_TYPE_CHANGED": "Values may be cut, rounded or refused on load.",
    "PRIMARY_KEY_CHANGED": "Rows are identified differently, so loads may merge or repeat them. "
    "Review the keys downstream.",
    "FOREIGN_KEY_ADDED": "The source has a relationship that the contract lacks.",
    "FOREIGN_KEY_REMOVED": "The source no longer guarantees that parent rows exist, which a rule can check instead.",
    "FOREIGN_KEY_CHANGED": "The relationship is not the one in the contract. Review what relies on it.",
}


def later_steps(expected_tag: str | None, *, is_harvest: bool) -> list[str]:
    """What it takes, once the working catalog is right, for the same comparison to see that."""
    if expected_tag:
        return ["tag a new version", f"{'harvest with' if is_harvest else 'use'} that in place of {expected_tag}"]
    return ["harvest again"] if is_harvest else []


def on_drift(
    catalog: Catalog, kind: str, steps: Sequence[str], *, is_read: bool, types: Sequence[ColumnType]
) -> Advice:
    """`steps` accept the change. `types` are the field's, before and after."""
    if kind == "MAPPING_BROKEN" and catalog.knows_usage:
        return _on_lost_declared_column(steps) if catalog.exact else BROKEN_MAPPING
    sentences = [_HARMS.get(kind) or _use_of_new_field(catalog, is_read), f"To accept the change, {_in_turn(steps)}."]
    if kind == "FIELD_TYPE_CHANGED" and is_read:
        sentences += _after_type_change(catalog, *types)
    return Advice(" ".join(sentences), Remedy.REFRESH if REFRESH in steps else None)


def _on_lost_declared_column(steps: Sequence[str]) -> Advice:
    return Advice(
        "A model that names this field will fail, and one that selects * loses it. Restore it, or take it out of any "
        f"model that names it and then {_in_turn(steps)}.",
        Remedy.REFRESH if REFRESH in steps else None,
    )


def on_unreadable_values(expected: str, steps: Sequence[str]) -> Advice:
    """One bad value is enough to give a file's column another type, so accepting that is not the first step."""
    return Advice(
        f"Some values in the file cannot be read as {expected}. Have the file corrected. Only if the field has "
        f"really become another type, {_in_turn(steps)}."
    )


def _use_of_new_field(catalog: Catalog, is_read: bool) -> str:
    if not catalog.knows_usage:
        return "The contract lacks this field."
    return "Models load this field already." if is_read else "Nothing loads this field yet."


def _after_type_change(catalog: Catalog, before: ColumnType, after: ColumnType) -> list[str]:
    if not catalog.can_remediate:
        return ["Change the tables that are built from it yourself, since dq writes DDL only for Hop's models."]
    if before.family != after.family or is_decimal_for_float(before, after):
        return ["Change its type in the models and their tables yourself, since remediation only widens."]
    if not is_narrower(before, after):
        return []
    sentences = ["Remediation then widens the models that are too narrow, and writes the DDL."]
    if has_added_scale(before, after):
        sentences += ["If Hop created this column, it is no issue once the target tables are seen to be as wide."]
    return sentences


def on_unread_source(*, is_unsupported: bool, is_harvest: bool, is_any_read: bool) -> Advice:
    """An acknowledgement leaves a source out, which is no way out if no other can be read."""
    if is_unsupported:
        step = "Acknowledge that it is not checked" if is_any_read else "Compare the catalog with a version instead"
        return Advice(f"dq cannot read the layout of this kind of source. {step}.")
    step = "Make it reachable" + " and harvest again" * is_harvest
    otherwise = ", or acknowledge that it is not checked" * is_any_read
    return Advice(f"Nothing is known about this source's layout. {step}{otherwise}.")


def on_missing_baseline(steps: Sequence[str]) -> Advice:
    return Advice(f"The baseline has no record to compare this source with. To give it one, {_in_turn(steps)}.")


def on_missing_record(steps: Sequence[str]) -> Advice:
    return Advice(
        f"Loads depend on this source, but no record says which fields it has. To give it one, {_in_turn(steps)}."
    )


def on_narrow_model(contract_tag: str | None, *, is_narrow_now: bool) -> Advice:
    """Remediation goes by the working catalog, whichever side the models were compared with."""
    if is_narrow_now:
        return Advice(
            "Values that the catalog allows do not fit the model. Remediation widens the model and writes the DDL.",
            Remedy.REMEDIATE,
        )
    return Advice(
        f"Values that version {contract_tag} allows do not fit the model. Those of the working catalog do, so there "
        f"is nothing to remediate. Tag a new version and use that in place of {contract_tag}."
    )


def on_mistyped_model(contract_tag: str | None, *, is_lossless: bool, is_mistyped_now: bool) -> Advice:
    if not is_mistyped_now:
        return Advice(
            f"The working catalog has the model's type. Tag a new version and use that in place of {contract_tag}."
        )
    harm = "Every value fits, but is converted on load." if is_lossless else _HARMS["FIELD_TYPE_CHANGED"]
    return Advice(
        f"{harm} Change the type in the model and its table yourself, since remediation only widens. "
        "If the model converts it on purpose, acknowledge that."
    )


def on_lagging_table(lag: Lag) -> Advice:
    if lag.failure:
        return Advice("Nothing is known about this table. Make its database reachable.")
    has_ddl = bool(lag.missing or lag.absent or lag.narrow)
    sentences = ["The table does not match its model, so a load may fail."]
    sentences += ["Remediation writes the DDL."] if has_ddl else []
    sentences += ["Convert a column of another type yourself, since that can lose data."] if lag.mistyped else []
    return Advice(" ".join(sentences), Remedy.REMEDIATE if has_ddl else None)


def _in_turn(steps: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(steps[:-1]), steps[-1])))
