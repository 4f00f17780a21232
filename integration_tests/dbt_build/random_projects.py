"""Random dbt projects. The variable SPOIL names the node that gets a negative amount."""

from integration_tests.dbt_build.support import add_model, plain_project, positive
from integration_tests.dbt_project import generic

KINDS = ["table", "table", "append", "delete+insert", "snapshot", "view", "ephemeral"]
SELECT = """select id, kind, case when id = 5 and {{{{ env_var('SPOIL', '') == '{name}' }}}} then -1 else amount end as amount
from {parent}"""
HOOKS = [
    {"pre_hook": "select 1"},
    {"post_hook": "update {{ this }} set amount = amount + 0 where id = 2"},
    {"post_hook": "insert into audit values ('{{ this.name }}')"},
    {"post_hook": {"sql": "analyze {{ this }}", "transaction": False}},
    {"pre_hook": {"sql": "select 2", "transaction": False}},
]


def load_night(database, night):
    """Each night brings three more rows. The one that is spoiled comes in the second."""
    if night == 1:
        database.execute(
            "create table events (id integer, kind integer, amount integer)", "create table audit (name text)"
        )
    rows = ", ".join(f"({id}, {id % 3}, {id * 10})" for id in range(night * 3 - 2, night * 3 + 1))
    database.execute(f"insert into events values {rows}")


def write_seed(project, is_spoiled):
    project.write("seeds/prices.csv", f"id,kind,amount\n1,0,1\n2,1,{-1 if is_spoiled else 2}\n3,2,3\n")


def random_project(folder, database, random):
    """Gives the project, and the kind of each node that can be spoiled."""
    project, is_postgres = plain_project(folder, database), database.engine == "postgres"
    project.sources({"events": [generic("events_key", "unique", column_name="id")]})
    write_seed(project, is_spoiled=False)
    project.write("seeds/prices.yml", {"seeds": [{"name": "prices", "data_tests": [positive("prices")]}]})
    source, kinds, ancestors = "{{ source('raw', 'events') }}", {"prices": "seed"}, {}
    for number, kind in enumerate(random.sample(KINDS, len(KINDS)) + ["materialized_view"] * is_postgres):
        name, parent = f"m{number}", None if kind == "materialized_view" else random.choice([None, *ancestors])
        sql = SELECT.format(name=name, parent=f"{{{{ ref('{parent}') }}}}" if parent else source)
        if kind != "materialized_view" and random.random() < 0.3:
            sql += " where kind in (select kind from {{ ref('prices') }})"
        tests = _tests(name, kind, kinds, random)
        if parent and kind != "snapshot" and random.random() < 0.5:
            project.write(
                f"tests/{name}_as_parent.sql",
                f"select id from {{{{ ref('{name}') }}}} as a join {{{{ ref('{parent}') }}}} as b using (id) where a.amount <> b.amount",
            )
        _write(project, name, kind, sql, tests, _config(kind, is_postgres, random))
        kinds[name], ancestors[name] = kind, parent
    return project, kinds


def _tests(name, kind, earlier, random):
    tests = [positive(name, **random.choice([{}, {}, {}, {"store_failures": True}, {"severity": "warn"}]))]
    other = random.choice([one for one in earlier if earlier[one] != "ephemeral"])
    offered = [
        generic(f"{name}_key", "unique", column_name="id"),
        generic(f"{name}_filled", "not_null", column_name="amount"),
        generic(f"{name}_kinds", "accepted_values", column_name="kind", values=[0, 1, 2], quote=False),
        generic(f"{name}_small", "no_rows_where", {"error_if": "> 5", "where": "id > 1"}, condition="amount > 20"),
        generic(f"{name}_root", "no_rows_where", condition="sqrt(amount) > 1000"),  # an error if it is negative
        generic(f"{name}_known", "relationships", column_name="kind", to=f"ref('{other}')", field="kind"),
    ]
    return tests + random.sample(offered, random.randint(1, 4))


def _config(kind, is_postgres, random):
    if kind in ("view", "ephemeral", "materialized_view"):
        return {}
    config = dict(random.choice([{}, *(HOOKS if is_postgres else HOOKS[:-1])]))
    if random.random() < 0.5:
        config["indexes"] = [{"columns": ["id"]}]
    if is_postgres and random.random() < 0.5:
        config["grants"] = {"select": ["public"]}
    return config


def _write(project, name, kind, sql, tests, config):
    if kind == "snapshot":
        config |= {"unique_key": "id", "strategy": "check", "check_cols": ["amount"]}
        project.write(f"snapshots/{name}.sql", f"{{% snapshot {name} %}}{sql}{{% endsnapshot %}}")
        project.write(f"snapshots/{name}.yml", {"snapshots": [{"name": name, "config": config, "data_tests": tests}]})
    elif kind in ("append", "delete+insert"):
        sql = f"select * from ({sql}) as new {{% if is_incremental() %}} where id > (select max(id) from {{{{ this }}}}) {{% endif %}}"
        key = {"unique_key": "id"} if kind != "append" else {}
        add_model(project, name, sql, tests, materialized="incremental", incremental_strategy=kind, **key, **config)
    else:
        add_model(project, name, sql, tests, materialized=kind, **config)
