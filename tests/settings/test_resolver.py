"""Which place wins, what dq.yml may hold, and how an error names a setting."""

import os
from contextlib import chdir
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from unittest.mock import patch

import pytest

import dq_runner
from dq_runner import DqError
from dq_runner.api import Connections, MeasureOptions, ProfileOptions
from dq_runner.settings.caller import Caller
from dq_runner.settings.commands import settings_of
from dq_runner.settings.resolver import resolve, with_dbt_vars
from tests.support import dq_run, environment


@pytest.fixture(autouse=True)
def folder(tmp_path):
    with chdir(tmp_path), patch.dict(os.environ, environment(), clear=True):
        yield tmp_path


def settled(text="", variables=None, command="gate", **keywords):
    Path("dq.yml").write_text(text)
    with patch.dict(os.environ, variables or {}):
        return resolve(command, keywords, Caller())


def problems(*arguments, **keywords):
    with pytest.raises(DqError) as refusal:
        settled(*arguments, **keywords)
    return list(refusal.value.problems)


def test_the_order_of_places():
    file, variables = "load_id: file\ngate: {load_id: section}", {"DQ_LOAD_ID": "all", "DQ_GATE_LOAD_ID": "own"}

    def load_id(*arguments, **keywords):
        return with_dbt_vars(settled(*arguments, **keywords), {"dq_load_id": "var"}.get).load_id

    assert load_id(file, variables, load_id="keyword") == "keyword"
    assert load_id(file, variables) == "own"
    assert load_id(file, {"DQ_LOAD_ID": "all"}) == "all"
    assert load_id(file) == "section"
    assert load_id(file, command="measure") == "file"
    assert load_id() == "var"
    assert settled().load_id is None


def test_a_default_that_is_given_still_wins():
    assert settled("persist: true", persist=False).history.persist is False
    assert settled("seed: 5", {"DQ_SEED": "1"}).less.seed == 1
    assert with_dbt_vars(settled(lifecycle="AD_HOC"), {"dq_lifecycle": "POST_UPDATE"}.get).lifecycle == "AD_HOC"


def test_hidden_columns_and_labels_add_up():
    options = settled(
        "exclude: email\nlabel: {team: a, tier: 1}", {"DQ_EXCLUDE": "iban"}, exclude="phone", label="team=b"
    )
    assert set(options.profile.exclude) == {"email", "iban", "phone"}
    assert with_dbt_vars(options, {"dq_labels": {"tier": 2, "by": "dbt"}}.get).labels == {
        "team": "b",
        "tier": "1",
        "by": "dbt",
    }


def databases(*arguments, **keywords):
    return {name: one.file.name for name, one in settled(*arguments, **keywords).connections.given.items()}


def test_a_database_from_a_stronger_place_wins_however_it_is_named():
    file, url = "connect: [prod.duckdb, crm=crm.duckdb]", {"URL": "dev.duckdb"}
    assert databases(file) == {None: "prod.duckdb", "crm": "crm.duckdb"}
    assert databases(file, target="dev") == {}
    assert databases(f"{file}\ngate: {{target: dev}}") == {}
    assert databases(f"{file}\ntarget: dev") == databases(file)
    assert databases("connect: ${UNSET}", target="dev") == {}
    assert databases(file, url, connection_env="crm=URL") == {"crm": "dev.duckdb"}
    assert databases("", {"DQ_CONNECT": "prod.duckdb\ncrm=crm.duckdb"}, target="dev") == {"crm": "crm.duckdb"}


def test_a_table_from_a_stronger_place_wins_over_a_file():
    assert settled("data: ok.csv", table="orders").data == ()
    assert settled("data: {orders: ok.csv}", command="monitor", schema="sales").data == ()
    assert settled("", {"DQ_DATA": "ok.csv"}, table="orders").data == ()
    assert settled(data="shop.sqlite", table="orders").data == ("shop.sqlite",)


def test_a_keyword_wipes_nothing_else_of_the_options_that_it_is_added_to():
    base = MeasureOptions(connections=Connections.parse(["ok.duckdb"]), profile=ProfileOptions(exclude=("email",)))
    options = resolve("gate", {"exclude": "id", "profiles_dir": "."}, Caller(), base)
    assert options.profile.exclude == ("email", "id")
    assert options.connections.given == base.connections.given
    assert resolve("gate", {"target": "dev"}, Caller(), base).connections.given == {}
    assert resolve("suggest", {}, Caller(), base).format == ""


@pytest.mark.parametrize("options", ["shop.duckdb", MeasureOptions()])
def test_options_of_another_kind_are_refused(options):
    with pytest.raises(DqError, match="Give its settings as keywords"):
        dq_runner.schema_validate("rules", options=options)


def test_the_other_ending_is_not_passed_over():
    Path("dq.yaml").write_text("exclude: email")
    with pytest.raises(DqError, match="rename it to dq"):
        resolve("gate", {}, Caller())


def test_keywords_take_pythons_own_values():
    options = settled(as_of=date(2024, 1, 31), stale_after=timedelta(days=90), data=Path("a.csv"), vars={"day": 1})
    assert options.as_of == datetime(2024, 1, 31, tzinfo=UTC)
    assert options.stale_after == timedelta(days=90)
    assert options.data == ("a.csv",)
    assert options.dbt.variables == {"day": 1}


def test_options_that_a_program_built_take_nothing_from_its_surroundings():
    Path("dq.yml").write_text("where: id > 1")
    with patch.dict(os.environ, {"DQ_SAMPLE": "1"}):
        options = resolve("measure", {"load_id": 7}, Caller(), MeasureOptions(series="north"))
    assert options == MeasureOptions(series="north", load_id="7")


def test_a_variable_for_one_command_leaves_the_others_alone():
    variables = {"DQ_FORMAT": "oors", "DQ_INTO": "postgresql://host/db", "DQ_LOOK_BACK": "2h", "DQ_SAMPLE": "10"}
    variables |= {"DQ_DRY_RUN": "1", "DQ_YES": "1", "DQ_FIELD": "id", "DQ_LOAD_ID": "7"}
    assert settled("", variables).format == "oors"
    assert settled("", variables, "schema_versions").format == "text"
    assert settled("", variables, "suggest").format == ""
    assert settled("", variables, "schema_remediate", name="x").into is None
    assert settled("", variables, "monitor").monitor.look_back == 2
    assert settled("", variables, "split").less.sample is None
    assert settled("", variables, "test").dry_run is False
    assert settled("", variables, "history_prune").yes is False
    assert settled("", variables, "history_list").load_id is None


def test_split_has_no_option_that_it_would_refuse_or_ignore():
    useless = "all_tests select selector state manifest dbt vars defer incremental look_back sample seed"
    assert set(useless.split()) & set(settings_of("split")) == set()


def test_variables_in_the_file():
    file = "where: ${FIELD} > 1 and note <> '$${KEPT}'\nsplit: {good: '${UNSET}'}"
    assert settled(file, {"FIELD": "id"}).where == "id > 1 and note <> '${KEPT}'"
    assert settled(file, where="true").where == "true"
    assert problems(file) == ["`where` (dq.yml, line 1): the variable FIELD is not set, or is empty. Export it."]
    assert "hunter2" not in problems("threads: ${SECRET}", {"SECRET": "hunter2"})[0]


WRONG_FILES = {
    "persist: true\nconect: x": "dq.yml, line 2: there is no setting `conect`. Did you mean 'connect'?",
    "load-id: 1": "dq.yml, line 1: there is no setting `load-id`. Did you mean 'load_id'?",
    "split:\n  god: x": "dq.yml, line 2: split has no setting `god`. Did you mean 'good'?",
    "splt: {good: x}": "dq.yml, line 1: there is no setting `splt`. Did you mean 'split'?",
    "split: good.csv": "dq.yml, line 1: `split` is a command, so it takes a mapping of settings. Indent them under it.",
    "yes: true": "dq.yml, line 1: `yes` is set for one command at a time. Put it under `history_prune:`.",
    "history: {keep: 1}": "dq.yml, line 1: `history` is not a command. Put its settings under one of history_list: ",
    "history: true": "`history` (dq.yml, line 1) takes NAME|URL, not true. Correct it.",
    "where: [a, b]": "`where` (dq.yml, line 1) takes one value, not a list. Correct it.",
    "persist: perhaps": "`persist` (dq.yml, line 1): 'perhaps' is not a valid boolean.",
    "format: jsno": "`format` (dq.yml, line 1): 'jsno' is not one of text, json,",
    "dry_run: true": "dq.yml, line 1: `dry_run` is set for one command at a time.",
    "no_persist: true": "dq.yml, line 1: there is no setting `no_persist`. Set `persist` to false.",
    "exclude_column: x": "dq.yml, line 1: there is no setting `exclude_column`. Did you mean 'exclude'?",
    "exclude: x\nrules: []": "dq.yml, line 2: `rules` belongs to a table.",
    "schedule: {persist: true}": "dq.yml, line 1: schedule has no setting `persist`. Its runs take theirs from `gate:`.",
    "where: ${A:-1}": "`where` (dq.yml, line 1): ${A:-1} is not understood.",
    "- persist": "dq.yml: must hold one mapping of settings",
    "a: [": "dq.yml, line 2, column 1: is not valid YAML",
}


@pytest.mark.parametrize("text", WRONG_FILES)
def test_a_wrong_file_is_refused_with_its_line(text):
    (problem,) = problems(text)
    assert problem.startswith(WRONG_FILES[text])


def test_profile_is_a_flag_and_a_command():
    assert settled("profile: true").profile.full is True
    assert settled("profile: {threads: 2}").profile.full is False
    assert settled("profile: {threads: 2}", command="profile").threads == 2


def test_another_file_is_named_and_replaces_the_folders():
    Path("other.yml").write_text("seed: 9")
    options = settled("threads: 2", config="other.yml")
    assert options.less.seed == 9
    assert options.threads is None
    assert problems(config="none.yml") == ["none.yml: there is no such file or folder. Check the path."]


def test_an_error_names_a_setting_as_its_caller_wrote_it():
    Path("rules.yaml").write_text("dataset: orders\nquality: {row_rules: [{not_null: id}]}")

    def refusal(call):
        with pytest.raises(DqError) as refused:
            call()
        return str(refused.value)

    said = " nope matches no subject"
    assert f"Error: --subject{said}" in dq_run("gate", "rules.yaml", "--subject", "nope").err
    assert f"Error: DQ_SUBJECT{said}" in dq_run("gate", "rules.yaml", env={"DQ_SUBJECT": "nope"}).err
    assert refusal(lambda: dq_runner.gate("rules.yaml", subject="nope")).startswith(f"`subject`{said}")
    assert (
        refusal(lambda: dq_runner.gate("rules.yaml", conect="x"))
        == "gate() has no setting `conect`. Did you mean 'connect'?"
    )
    assert "Pass `connect` URL" in dq_runner.measure("rules.yaml").results[0].message
    Path("dq.yml").write_text("subject: nope")
    assert f"Error: `subject` (dq.yml, line 1){said}" in dq_run("gate", "rules.yaml").err
