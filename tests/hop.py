"""Builds small Hop catalogs."""

from tests.support import write_json

NAMESPACE = "hop/shop/sources"


def rule(rule_id, kind, field="", severity="BLOCKING", **parameters):
    return {"id": rule_id, "type": kind, "fieldName": field, "severity": severity, "parameters": parameters}


def record(catalog, name, *rules, table=None, schema="", connection="SHOP", namespace=NAMESPACE, **more):
    """Writes a record. A rule is bound inline; anything else is taken as a binding."""
    document = {
        "namespace": namespace,
        "name": name,
        "type": "DV_SOURCE",
        "physicalTable": {"databaseMetaName": connection, "schemaName": schema, "tableName": table or name},
        "qualityRules": [{"inlineRule": item} if "type" in item else item for item in rules],
    }
    return write_json(catalog / namespace / f"{name}.json", document | more)


def project(folder, variables=None, **rule_sets):
    """Writes a project, and gives its catalog folder."""
    listed = [{"name": name, "value": value} for name, value in (variables or {}).items()]
    write_json(
        folder / "project-config.json",
        {"metadataBaseFolder": "${PROJECT_HOME}/metadata", "config": {"variables": listed}},
    )
    write_json(
        folder / "metadata/data-catalog/local.json",
        {"catalog": {"FILE": {"storageDirectory": "${PROJECT_HOME}/catalog"}}},
    )
    for name, rules in rule_sets.items():
        write_json(folder / f"metadata/data-quality-rule-set/{name}.json", {"name": name, "rule": rules})
    (folder / "catalog").mkdir(exist_ok=True)
    return folder / "catalog"
