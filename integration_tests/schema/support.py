"""Validating a catalog against a database, and accepting what that finds."""

from dq_runner.schema import acknowledge, harvest_schemas, validate_schema


def validate_in_mode(shop, mode, baseline=None, **options):
    if mode == "HARVEST_RUN":
        harvest_schemas(shop.spec, baseline=baseline)
        baseline = None
    return shop.validate(mode, baseline=baseline, **options)


def acknowledge_all(shop, options):
    for issue in validate_schema(shop.spec, options).issues:
        acknowledge(shop.spec, issue.id, "Known", options)
    report = validate_schema(shop.spec, options)
    assert report.status == "PASS"
    assert [issue for issue in report.issues if not issue.acknowledged] == []
