{#- The `rule_key` of a dbt test, as WHICH:WHAT. WHICH is a digest of what names the test, so it survives an edit. WHAT
    is a digest of all that decides its status. dbt's `graph` and its manifest give the same key. -#}

{#- A dq test's `fail_calc` holds a digest of its rule sets and vars. The two nodes of a generated pair differ only in
    their names and their config, and have one key. -#}
{% macro test_key(node, repeated_names) %}
    {% set config, metadata = node.config, node.get("test_metadata") or {} %}
    {% set arguments = dict(metadata.get("kwargs") or {}, model=none) %}
    {% set pair = dq.pair_name(node) %}
    {% set own_id = arguments.get("id") if metadata.get("namespace") == "dq" else none %}
    {% set code = [metadata.get("namespace") or "", metadata.name, dq.canonical_text(arguments)] | join(" ")
        if metadata.get("name") else modules.re.sub("\\{\\{ config\\(.*", "", node.raw_code) if pair
        else node.raw_code %}
    {{ return(dq.key_of(
        pair or (own_id ~ " " ~ (arguments.get("column_name") or "") if own_id else dq.test_id(node, repeated_names)),
        [
            code.split() | join(" "), config.get("where"), none if pair else config.severity | lower, config.warn_if,
            config.error_if.replace(dq.blocking_test(), "!= 0"), config.fail_calc, config.get("limit"),
        ],
    )) }}
{% endmacro %}

{% macro freshness_key(source) %}
    {{ return(dq.key_of("source_freshness", [
        source.get("loaded_at_field"), source.get("loaded_at_query"), (source.get("freshness") or {}).get("filter"),
        dq.freshness_limits(source) | join(", "),
    ])) }}
{% endmacro %}

{#- The key for some of a test's rules, when the others are left out of the report. It does not stand for the test. -#}
{% macro partial_key(key) %}
    {{ return(key[:11] ~ local_md5("a part of " ~ key)[:10]) }}
{% endmacro %}

{% macro key_of(name, deciding) %}
    {{ return(local_md5(name)[:10] ~ ":" ~ local_md5(deciding | select | join("|"))[:10]) }}
{% endmacro %}

{#- A test's name, with the end of its unique id if another test has the same name. -#}
{% macro test_id(node, repeated_names) %}
    {{ return(node.name ~ ("_" ~ node.unique_id.split(".")[-1] if node.name in repeated_names else "")) }}
{% endmacro %}

{% macro repeated_test_names(nodes) %}
    {% set seen, repeated = {}, {} %}
    {% for node in nodes.values() if node.resource_type == "test" and node.config.get("enabled") is not false %}
        {% if seen.setdefault(node.name, node.unique_id) != node.unique_id %}
            {% do repeated.update({node.name: true}) %}
        {% endif %}
    {% endfor %}
    {{ return(repeated) }}
{% endmacro %}

{#- `dq-run generate` writes a table's rules twice: as a node that measures and as one that gates. This is the name that
    the two share; none for any other test. -#}
{% macro pair_name(node) %}
    {{ return(
        node.name.replace("dq_measure_", "dq_gate_") if node.name.startswith(("dq_measure_", "dq_gate_")) else none
    ) }}
{% endmacro %}

{#- A value from YAML as a text that depends neither on the order of its keys nor on its having been through JSON. -#}
{% macro canonical_text(value) %}
    {% if value is string or value is not iterable %}
        {{ return(modules.re.sub("^(\\d{4}-\\d\\d-\\d\\d)T", "\\1 ", value | string)) }}
    {% endif %}
    {% set items = [] %}
    {% for key in value %}
        {% set item = value[key] if value is mapping else key %}
        {% if item is not none or value is not mapping %}
            {% set is_plain = item is number or (item is string and item[10:11] != "T") %}
            {% set text = item if is_plain else dq.canonical_text(item) %}
            {% do items.append((key ~ "=" if value is mapping else "") ~ text) %}
        {% endif %}
    {% endfor %}
    {{ return("(" ~ (items | sort if value is mapping else items) | join(", ") ~ ")") }}
{% endmacro %}
