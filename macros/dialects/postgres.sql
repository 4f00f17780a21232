{% macro postgres__dialect() %}
    {% set few_values -%}
        select a.attname, s.n_distinct + sign(s.null_frac) as kinds
        from pg_class as c
        join pg_namespace as n on n.oid = c.relnamespace
        join pg_attribute as a on a.attrelid = c.oid
        join pg_stats as s on (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname)
            and s.inherited = c.relhassubclass
        left join pg_collation as o on o.oid = a.attcollation
        where c.oid = to_regclass(%(name)s) and s.n_distinct > 0 and coalesce(o.collisdeterministic, true)
            and a.atttypid = any(cast('{bool, int2, int4, int8, text, varchar, bpchar, date}' as regtype[]))
        order by 2, 1
    {%- endset %}
    {% set enforced_keys -%}
        select array_agg(a.attname) as names
        from pg_index as i
        join pg_class as c on c.oid = i.indrelid
        join pg_attribute as a on a.attrelid = c.oid and a.attnum = any(i.indkey)
        where c.oid = to_regclass(%s) and i.indisunique and i.indisvalid and i.indimmediate
            and i.indpred is null and i.indexprs is null and (c.relkind = 'p' or not c.relhassubclass)
        group by i.indexrelid
        having bool_and(a.atttypid = any(cast('{int2, int4, int8, uuid, date, timestamp, timestamptz}' as regtype[])))
    {%- endset %}
    {% set never_null -%}
        select a.attname
        from pg_attribute as a
        join pg_class as c on c.oid = a.attrelid
        where c.oid = to_regclass(%s) and a.attnotnull and a.attnum > 0 and c.relkind = 'r' and not c.relhassubclass
            and not exists (
                select 1 from pg_constraint as k where k.conrelid = c.oid and k.contype = 'n' and not k.convalidated
            )
    {%- endset %}
    {#- A view has no `xmin`, and that of a foreign table or partition means nothing. -#}
    {% set versioned_layout -%}
        select string_agg(a.attnum || ' ' || a.attname || ' ' || a.atttypid, ' ' order by a.attnum) as layout
        from pg_attribute as a
        where a.attrelid = to_regclass(%(name)s) and a.attnum > 0 and not a.attisdropped
        having not exists (
            with recursive parts (id) as (
                select cast(to_regclass(%(name)s) as oid)
                union
                select inhrelid from pg_inherits join parts on inhparent = id
            )
            select from parts join pg_class as c on c.oid = id where c.relkind not in ('r', 'p', 'm')
        )
    {%- endset %}
    {% set comment_of -%}
        select
            case relkind
                when 'v' then 'view' when 'm' then 'materialized view' when 'f' then 'foreign table' else 'table'
            end,
            obj_description(oid, 'pg_class')
        from pg_class
        where oid = to_regclass(%(name)s)
    {%- endset %}
    {% set lacks_rights -%}
        select 1 from pg_class as c join pg_namespace as n on n.oid = c.relnamespace
        where n.nspname = %(schema)s and c.relname %(read)s and not (
            has_schema_privilege(n.oid, 'usage') and has_table_privilege(c.oid, 'select')
            and (has_table_privilege(c.oid, 'insert') or not c.relname %(written)s)
        )
    {%- endset %}
    {{ return({
        "backslash_text": "E'%s'",
        "as_text": "cast(%s as text)",
        "float_as_text": "cast(%s as text)",
        "binary_order": '(%s collate "C")',
        "trim": "btrim(%s, ' ' || chr(9) || chr(10) || chr(11) || chr(12) || chr(13))",
        "is_nan": {"float": "%s = 'NaN'", "decimal": "%s = 'NaN'"},
        "member": "(%(struct)s).%(name)s",
        "all_members": "(%s).*",
        "array_item": "(%(array)s)[array_lower(%(array)s, 1) + %(index)s]",
        "array_items": "unnest(%s)",
        "any_item": "exists (select from (select %(items)s as %(item)s) as %(item)s_of where %(condition)s)",
        "item_rows": "select *, %(items)s as %(item)s from %(rows)s",
        "computes_once": " offset 0",
        "hides_dimensions": true,
        "any_row_number": "row_number() over ()",
        "json_types": ["jsonb"],
        "json_member": "(%s -> %s)",
        "json_item": "jsonb_path_query_first(%(json)s, 'strict $[%(index)s]', '{}', true)",
        "json_items": "jsonb_array_elements(case when jsonb_typeof(%(json)s) = 'array' then %(json)s end)",
        "json_type": "jsonb_typeof(%s)",
        "json_keys": "jsonb_object_keys(case when jsonb_typeof(%(json)s) = 'object' then %(json)s end)",
        "json_text": "(%s #>> '{}')",
        "has_members": "%s is distinct from null",
        "as_decimal": "cast(%s as numeric)",
        "prints_floats_exactly": true,
        "wide_integer": "cast(%s as numeric)",
        "as_exact": "cast(%s as numeric)",
        "float_as_decimal": "case when abs(%(value)s) < 'Infinity' then cast(cast(%(value)s as text) as numeric) end",
        "nth_smallest": "(array_agg(%(value)s order by %(value)s))[%(position)s]",
        "compares_other_types": "try",
        "reads_one_snapshot": true,
        "type_synonyms": {
            "string": "varchar", "double": "double precision", "datetime": "timestamp",
            "smallserial": "smallint", "serial": "integer", "bigserial": "bigint",
        },
        "pause": "select pg_sleep(%s)",
        "catches_errors": true,
        "uses_row_security": "select exists (select from pg_class where relrowsecurity)",
        "samples": [
            "%(table)s tablesample bernoulli (%(percent)s) repeatable (%(seed)s)",
            "%(table)s where (hashtext(cast(row(%(seed)s, %(alias)s.*) as text)) & 1048575) < %(percent)s * 10485.76",
        ],
        "item_count": "jsonb_array_length(jsonb_path_query_array(%s, 'strict $[*]', '{}', true))",
        "distinct_item_count": "(select count(distinct dq_item) "
            ~ "from jsonb_path_query(%s, 'strict $[*]', '{}', true) as dq_item)",
        "member_count": "(select count(*) from jsonb_path_query(%s, 'strict $.*', '{}', true) as dq_member "
            ~ "where dq_member <> 'null')",
        "as_json": "to_jsonb(%s)",
        "text_as_json": "cast(%s as jsonb)",
        "count_if": "count(*) filter (where %s)",
        "large_tables": "select relname, reltuples from pg_class where reltuples >= %s "
            ~ "and relkind in ('r', 'p', 'm', 'f')",
        "few_values": few_values,
        "enforced_keys": enforced_keys,
        "never_null": never_null,
        "byte_length": "octet_length(%s)",
        "as_number": {"money": "cast(%s as numeric)"},
        "clock_epoch": "date_part('epoch', %s)",
        "items_as_rows": "unnest(array[%s])",
        "json_as_text_list": "array(select jsonb_array_elements_text(cast(%s as jsonb)))",
        "text_list": "array_remove(cast(array[%s] as text[]), null)",
        "without": "regexp_replace(%(text)s, %(pattern)s, '', 'g')",
        "sha256": "encode(sha256(convert_to(%s, 'UTF8')), 'hex')",
        "row_hash": "hashtextextended(cast(row(%s) as text), 0)",
        "row_version": "hashtidextended(ctid, cast(cast(xmin as text) as bigint) # (cast(tableoid as bigint) << 32))",
        "versioned_layout": versioned_layout,
        "sorts_in_scan": false,
        "types": {"text": "text", "double": "double precision", "timestamp": "timestamp"},
        "renames_first_column": true,
        "history": "tables",
        "minds_case": true,
        "begin_history": ("" if dq_try is defined else "commit; begin isolation level read committed; ")
            ~ "select pg_advisory_xact_lock(hashtext('dq history'))",
        "history_indexes": {
            1: ["create index on %squality_result (subject_key, measured_at)"],
            2: ["create index on %squality_result (subject_key) where status in ('fail', 'warn', 'error')"],
            3: dq.sequence_indexes(),
        },
        "walks_indexes": true,
        "for_long_statements": "set local jit = off; set local join_collapse_limit = 1; "
            ~ "set local enable_nestloop = off; set local work_mem = '64MB'",
        "json_rows": "jsonb_array_elements(cast(%s as jsonb)) as dq_rows (dq_row)",
        "json_cell": "(dq_row ->> %s)",
        "struct": ("jsonb_build_object(%s)", "'%(name)s', %(value)s"),
        "json_object": ("jsonb_build_object(%s)", "'%(name)s', %(value)s"),
        "json_map": "jsonb_object_agg(%(name)s, %(value)s)",
        "comment_of": comment_of,
        "lacks_rights": lacks_rights,
    }) }}
{% endmacro %}

{#- PostgreSQL reads some of RE2's spellings in another way: \b is a backspace, a dot takes a line break, and
    \d, \w and \s follow the locale. They are rewritten, so that a pattern means the same on every engine. -#}
{% macro postgres__matches(value, pattern, whole, case_sensitive) %}
    {% set re = modules.re %}
    {% set classes = {"\\d": "0-9", "\\w": "0-9A-Za-z_", "\\s": " \\t\\n\\f\\r"} %}
    {% set tokens = {".": "[^\\n]", "\\b": "\\y", "\\B": "\\Y", "\\z": "\\Z"} %}
    {% set letters, pieces = dq.pattern_tokens(pattern) %}
    {% if "s" in letters %}
        {% do tokens.pop(".") %}
    {% endif %}
    {% set parts = [] %}
    {% for token in pieces %}
        {% if token in tokens %}
            {% do parts.append(tokens[token]) %}
        {% elif token | lower in classes %}
            {% do parts.append(("[" if token in classes else "[^") ~ classes[token | lower] ~ "]") %}
        {% elif token.startswith("\\x") and token | length == 4 %}
            {% do parts.append("\\u00" ~ token[2:]) %}
        {% elif token.startswith("[") and "\\" in token %}
            {% for piece in re.findall("(?s)\\\\.|.", token) %}
                {% do parts.append(classes.get(piece, piece)) %}
            {% endfor %}
        {% else %}
            {% do parts.append(token) %}
        {% endif %}
    {% endfor %}
    {% set body = parts | join %}
    {{ return(value ~ (" ~ " if case_sensitive and "i" not in letters else " ~* ")
        ~ dq.literal(("(?w)" if "m" in letters else "") ~ ("\\A(?:" ~ body ~ ")\\Z" if whole else body))) }}
{% endmacro %}

{#- `more` holds the types of an engine that speaks this protocol but has no catalog to ask. -#}
{% macro postgres__describe(query, more=none) %}
    {% set types = {
        16: ("boolean", "boolean"), 20: ("integer", "bigint"), 21: ("integer", "smallint"), 23: ("integer", "integer"),
        25: ("text", "text"), 1042: ("text", "character"), 1043: ("text", "character varying"),
        700: ("float", "real"), 701: ("float", "double precision"), 1700: ("decimal", "numeric"),
        1082: ("date", "date"), 1083: ("time", "time"), 1114: ("timestamp", "timestamp"),
        1184: ("timestamptz", "timestamp with time zone"), 114: ("json", "json"), 3802: ("json", "jsonb"),
    } %}
    {% set described = dq.cursor(query ~ " limit 0").description %}
    {% set others = more or dq.memory().setdefault("postgres_types", {}) %}
    {% set unknown = described | map(attribute=1) | reject("in", types) | reject("in", others) | list %}
    {% if unknown and more is none %}
        {#- A type of the string category, such as citext, is text with an equality of its own. -#}
        {% for id, category, name in dq.statement_rows(
            "select cast(oid as bigint), cast(typcategory as text), format_type(oid, null) from pg_type "
            ~ "where oid in (" ~ unknown | join(", ") ~ ")"
        ) %}
            {% set shape = "json" if name.split(".")[-1] in ("hstore", "record", "record[]")
                else {"A": "array", "C": "struct"}.get(category) %}
            {% do others.update({id: ("text" if category == "S" else "other", name, shape)}) %}
        {% endfor %}
    {% endif %}
    {% set columns = [] %}
    {% for column in described %}
        {% set known = types.get(column[1]) or others.get(column[1], ("other", "another type")) %}
        {% set kind, type, shape = (known | list + [none])[:3] %}
        {% set full_type = dq.postgres_full_type(type, column) if more is none else type %}
        {% do columns.append({"name": column[0], "kind": kind, "type": type, "full_type": full_type, "shape": shape}) %}
    {% endfor %}
    {{ return(columns) }}
{% endmacro %}

{#- From the result's description, not the catalog, so that an ephemeral model has lengths and scales too. -#}
{% macro postgres_full_type(type, column) %}
    {% if type == "numeric" and column.precision not in (none, 65535) %}
        {{ return("numeric(" ~ column.precision ~ "," ~ column.scale ~ ")") }}
    {% elif type in ("character", "character varying") and (column.internal_size or 0) > 0 %}
        {{ return(type ~ "(" ~ column.internal_size ~ ")") }}
    {% endif %}
    {{ return(type ~ " without time zone" if type in ("time", "timestamp") else type) }}
{% endmacro %}

{#- With row_security off, a query fails where a policy would have filtered it in silence. It is then run as the login
    may, and the policies say whether any row can be hidden. -#}
{% macro postgres__fetch(query, timeout) %}
    {% set answer = dq.postgres_guarded(query, timeout, "off") %}
    {% set answer = dq.postgres_guarded(query, timeout, "on") if answer.get("state") == "42501" else answer %}
    {% if "error" in answer %}
        {% set cause = "timeout" if answer.state in ("57014", "55P03")
            else "data" if answer.state[:2] == "22" else "statement" %}
        {{ return({"error": answer.error, "cause": cause}) }}
    {% endif %}
    {% set rows = [] %}
    {% for row in answer.rows %}
        {% do rows.append(row.values() | list) %}
    {% endfor %}
    {{ return({"rows": rows, "hides_rows": answer.hides_rows}) }}
{% endmacro %}

{#- The query runs in a read-only subtransaction, inside a block that catches its failure. So it can write nothing, and
    its failure ends neither the transaction nor the dbt node. Unless the whole transaction is read-only, the
    subtransaction is then rolled back. The server's zone and styles have no say in a verdict, unless the runner is
    standing in for dbt. Compiling a scan's many small expressions just in time costs more than it saves. -#}
{% macro postgres_guarded(query, timeout, row_security) %}
    {% set tag = "dq_" ~ local_md5(query)[:12] %}
    {% if timeout %}
        {% set before = dq.statement_rows(
            "select current_setting('statement_timeout'), set_config('statement_timeout', '"
            ~ (timeout * 1000) | round(0, "ceil") | int ~ "', false)"
        )[0][0] %}
    {% endif %}
    {% set statement -%}
        do ${{ tag }}$
        declare answer text; hides boolean := false; keeps boolean := current_setting('transaction_read_only') = 'on';
        begin
            begin
                perform set_config('transaction_read_only', 'on', true), set_config('jit', 'off', true),
                    set_config('row_security', '{{ row_security }}', true);
                {%- if dq_keeps_zone is not defined %}
                perform set_config('TimeZone', 'UTC', true), set_config('DateStyle', 'ISO', true),
                    set_config('extra_float_digits', '1', true);
                {%- endif %}
                execute ${{ tag }}_query$select coalesce(json_agg(dq_row), '[]') from (
{{ query }}
                ) as dq_row${{ tag }}_query$ into answer;
                {%- if row_security == "on" %}
                hides := {{ dq.postgres_policies_hide_rows() }};
                {%- endif %}
                answer := '{"hides_rows": ' || hides || ', "rows": ' || answer || '}';
                perform set_config('row_security', 'on', true);
                if not keeps then raise sqlstate 'DQ000'; end if;
            exception
                when sqlstate 'DQ000' then null;
                when others or query_canceled then answer := json_build_object('error', sqlerrm, 'state', sqlstate);
            end;
            perform set_config('dq.answer', answer, true);
        end ${{ tag }}$;
        {% if timeout %}set statement_timeout = {{ dq.literal(before) }};{% endif %}
        select current_setting('dq.answer')
    {%- endset %}
    {{ return(fromjson(dq.statement_rows(statement)[0][0])) }}
{% endmacro %}

{#- SQL that is true if a table in use has row-level security, and its policies do not simply show the login every
    row. -#}
{% macro postgres_policies_hide_rows() -%}
    exists (
        select from pg_locks as l join pg_class as c on c.oid = l.relation
        where l.pid = pg_backend_pid() and c.relrowsecurity and not (
            select coalesce(bool_or(p.polpermissive and shows_all) and bool_and(p.polpermissive or shows_all), false)
            from pg_policy as p, lateral (select pg_get_expr(p.polqual, p.polrelid) = 'true' as shows_all) as q
            where p.polrelid = c.oid and p.polcmd in ('r', '*') and p.polqual is not null
              and exists (select from unnest(p.polroles) as r where r = 0 or pg_has_role(r, 'usage'))
        )
    )
{%- endmacro %}

{#- information_schema hides what a role may not read. A history that looked absent would let its rules skip. -#}
{% macro postgres__listed_columns(place, prefix) %}
    {% if place.database and place.database != dq.statement_rows("select current_database()")[0][0] %}
        {% do exceptions.raise_compiler_error(
            "dq_history_database is " ~ place.database ~ ", but a PostgreSQL connection reaches only its own database. "
            ~ "Remove the var, and use `dq-run --persist --history URL`."
        ) %}
    {% endif %}
    {% set query %}
        select c.relname, a.attname from pg_catalog.pg_class as c
        join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
        join pg_catalog.pg_attribute as a on a.attrelid = c.oid and a.attnum > 0 and not a.attisdropped
        where n.nspname = {{ dq.literal(place.schema) }} and c.relname like {{ dq.literal(prefix ~ "%") }}
            and c.relkind in ('r', 'p', 'v', 'f')
    {% endset %}
    {{ return(dq.statement_rows(query)) }}
{% endmacro %}

{% macro postgres__listed_relations(place) %}
    {% if place.database and place.database != dq.statement_rows("select current_database()")[0][0] %}
        {% do exceptions.raise_compiler_error(
            "A PostgreSQL connection reaches only its own database. Connect to " ~ place.database ~ "."
        ) %}
    {% endif %}
    {% set query %}
        with recursive lineage (relation, ancestor, distance) as (
            select c.oid, c.oid, 0 from pg_catalog.pg_class as c
            join pg_catalog.pg_namespace as n on n.oid = c.relnamespace
            where n.nspname = {{ dq.literal(place.schema) }} and c.relkind in ('r', 'p', 'v', 'm', 'f') and exists (
                select from pg_catalog.pg_attribute where attrelid = c.oid and attnum > 0 and not attisdropped
            )
            union all
            select relation, inhparent, distance + 1 from lineage join pg_catalog.pg_inherits on inhrelid = ancestor
        )
        select c.relname, c.relispopulated, distance, n.nspname, a.relname from lineage
        join pg_catalog.pg_class as c on c.oid = relation
        join pg_catalog.pg_class as a on a.oid = ancestor
        join pg_catalog.pg_namespace as n on n.oid = a.relnamespace
        order by distance, n.nspname, a.relname
    {% endset %}
    {% set found = {} %}
    {% for name, is_populated, distance, schema, ancestor in dq.statement_rows(query) %}
        {% set own = found.setdefault(name, {"ancestors": [], "is_populated": is_populated}) %}
        {% do own.ancestors.append((schema, ancestor)) if distance else none %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- The owner is among the grantees, for when a superuser migrates another role's history. -#}
{% macro postgres__grants_on(place, name) %}
    {% set query -%}
        select distinct a.privilege_type,
            case a.grantee when 0 then 'public' else cast(cast(a.grantee as regrole) as text) end
                || case when a.is_grantable then ' with grant option' else '' end
        from pg_class as c, aclexplode(coalesce(c.relacl, acldefault('r', c.relowner))) as a
        where c.oid = to_regclass({{ dq.literal(dq.history_prefix(place) ~ name) }})
    {%- endset %}
    {{ return(dq.statement_rows(query)) }}
{% endmacro %}

{#- The system identifier is the same through a pooler, under another host name and on a standby. -#}
{% macro postgres__table_location(parts) %}
    {% set database, usual_schema, may_ask = dq.remembered_rows(
        "select current_database(), current_schema(), has_function_privilege('pg_control_system()', 'execute')"
    )[0] %}
    {% set server = dq.remembered_rows("select cast(system_identifier as text) from pg_control_system()")[0][0]
        if may_ask else dq.connection_target().get("host") or "" %}
    {% set found = [[parts[-2]]] if parts | length > 1 else dq.remembered_rows(
        "select n.nspname from pg_class as c join pg_namespace as n on n.oid = c.relnamespace "
        ~ "where c.oid = to_regclass(" ~ dq.literal(dq.identifier(parts[0])) ~ ")"
    ) %}
    {{ return({
        "server": server, "database": parts[0] if parts | length == 3 else database,
        "schema": found[0][0] if found else usual_schema or "public", "table": parts[-1],
    }) }}
{% endmacro %}

{#- A table gets a new file when it is created, truncated or rewritten, and rows that are written mostly go to its last
    pages. From version 14 on, PostgreSQL can read those pages alone. -#}
{% macro postgres__table_version(subject) %}
    {% set table = dq.table_name(subject) %}
    {% set query %}
        select cast(relfilenode as text),
            greatest(pg_relation_size(oid) / cast(current_setting('block_size') as integer) - 8, 0),
            cast(current_setting('server_version_num') as integer) >= 140000
        from pg_class where relkind in ('r', 'm') and oid = to_regclass({{ dq.literal(table) }})
    {% endset %}
    {% for file, page, reads_pages in dq.statement_rows(query) %}
        {% set last_rows = {"rows": [[""]]} if not reads_pages else dq.attempt(
            {"prefix": ""},
            "select left(md5(string_agg(concat(ctid, xmin), '' order by ctid)), 16) as n from only " ~ table
            ~ " where ctid >= '(" ~ page | int ~ ",0)'",
        ) %}
        {{ return(
            file ~ " " ~ (last_rows.rows[0][0] or "") if last_rows.get("rows") and not last_rows.get("hides_rows")
            else none
        ) }}
    {% endfor %}
    {{ return(none) }}
{% endmacro %}
