"""Runs in the environment of Soda or Great Expectations: `run_tool.py TOOL JOB.json OUT.json`.

OUT gets {the name of a check: [its verdict, its value]}. The verdict is pass, warn, fail, error or not evaluated.
"""

import json
import logging
import socket
import sys
import warnings
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace


def soda3(job):
    from soda.scan import Scan

    scan, found = Scan(), {}
    scan.set_data_source_name("shop")
    scan.add_configuration_yaml_file(job["connection"])
    scan.add_variables(job["variables"])
    for file in job["files"]:
        scan.add_sodacl_yaml_file(file)
    scan.execute()
    for check in scan._checks:
        value = getattr(check, "check_value", None)
        if age := getattr(check, "freshness_values", {}).get("freshness"):
            value = age / timedelta(seconds=1)
        found[check.name] = [check.outcome.value if check.outcome else "not evaluated", value]
    return found


def soda3_contract(job):
    # It imports its support for Spark, which is not installed and is not used here.
    sys.modules["pyspark.sql"] = SimpleNamespace(SparkSession=None)
    sys.modules["soda.data_sources.spark_df_contract_data_source"] = SimpleNamespace(SparkDfContractDataSource=None)
    from soda.contracts.contract_verification import ContractVerification

    builder = ContractVerification.builder().with_data_source_yaml_file(job["connection"])
    (contract,) = builder.with_contract_yaml_file(job["contract"]).execute().contract_results
    return {
        one.check.name: [one.outcome.value, getattr(one, "metric_value", None)]
        for one in contract.check_results
        if one.check.type != "schema"
    }


def soda4(job):
    from soda_core.common.yaml import ContractYamlSource, DataSourceYamlSource
    from soda_core.contracts.contract_verification import ContractVerificationSession

    session = ContractVerificationSession.execute(
        contract_yaml_sources=[ContractYamlSource.from_file_path(file) for file in job["files"]],
        data_source_yaml_sources=[DataSourceYamlSource.from_file_path(job["connection"])],
        variables=job["variables"],
    )
    words = {"PASSED": "pass", "WARN": "warn", "FAILED": "fail", "NOT_EVALUATED": "not evaluated"}
    results = [one for contract in session.contract_verification_results for one in contract.check_results]
    found = {one.check.name: [words[one.outcome.name], one.threshold_value] for one in results}
    return found | {"errors": session.get_errors()}


def _of_expectation(result):
    raised = result.exception_info or {}
    is_error = raised.get("raised_exception") if "raised_exception" in raised else bool(raised)
    value = result.result.get("unexpected_count", result.result.get("observed_value"))
    return ["error" if is_error else "pass" if result.success else "fail", value]


def gx1(job):
    import great_expectations as gx
    import pandas as pd
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context, found = gx.get_context(mode="ephemeral"), {}
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    database, frames = (
        context.data_sources.add_postgres("shop", connection_string=job["url"]),
        context.data_sources.add_pandas("frames"),
    )
    for number, (file, table) in enumerate(job["suites"]):
        if table == "frame":
            whole = frames.add_dataframe_asset(f"a{number}").add_batch_definition_whole_dataframe("all")
            batch = whole.get_batch({"dataframe": pd.DataFrame(job["rows"], columns=job["names"])})
        else:
            asset = database.add_table_asset(f"a{number}", table_name=table)
            batch = asset.add_batch_definition_whole_table("all").get_batch()
        suite = gx.ExpectationSuite(**json.loads(Path(file).read_text()))
        for result in batch.validate(suite, result_format="BASIC").results:
            found[result.expectation_config.meta["name"]] = _of_expectation(result)
    return found


def gx0(job):
    import great_expectations as gx
    from great_expectations.core import ExpectationSuite
    from great_expectations.data_context.types.base import ProgressBarsConfig

    context, found = gx.get_context(mode="ephemeral"), {}
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    database = context.sources.add_postgres("shop", connection_string=job["url"])
    for number, (file, table) in enumerate(job["suites"]):
        request = database.add_table_asset(f"a{number}", table_name=table).build_batch_request()
        suite = ExpectationSuite(**json.loads(Path(file).read_text()))
        for result in context.get_validator(batch_request=request, expectation_suite=suite).validate().results:
            found[result.expectation_config.meta["name"]] = _of_expectation(result)
    return found


def stay_on_this_machine():
    """These tools send usage statistics. Those are turned off, and this holds should that ever stop working."""
    look_up = socket.getaddrinfo

    def only_loopback(host, *arguments, **keywords):
        if host not in ("127.0.0.1", "localhost"):
            raise OSError(f"{host} is not on this machine")
        return look_up(host, *arguments, **keywords)

    socket.getaddrinfo = only_loopback


if __name__ == "__main__":
    stay_on_this_machine()
    warnings.simplefilter("ignore")
    logging.basicConfig(level=logging.ERROR)
    tool, job, out = sys.argv[1:]
    Path(out).write_text(json.dumps(globals()[tool](json.loads(Path(job).read_text())), default=str))
