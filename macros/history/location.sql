{#- The keys by which history tells physical tables apart. dialects/locations.sql says what a `location` is. -#}

{#- Where history itself is. -#}
{% macro history_home(place) %}
    {% set names = ([place.database] if place.database else []) + [place.schema, none] %}
    {% set parts = [] %}
    {% for name in dq.unambiguous_name(names)[:-1] + ["quality_run"] %}
        {% do parts.append(dq.as_stored(name)) %}
    {% endfor %}
    {{ return(dq.table_location(parts)) }}
{% endmacro %}

{#- The keys under which history knows a table: `table_key`, and `place_key` for its database and schema. For example:

        here/sales.orders                       in history's own database
        here:crm/sales.orders                   in another database of history's server
        7412339005112233445:crm/sales.orders    on another server

    So the keys stay the same when history is moved together with its tables. `read_from` is "table" or "file" for a
    subject's own rows, and "other table" or "other file" for those that were given in their place. -#}
{% macro table_keys(location, read_from, home) %}
    {% if read_from.endswith("file") %}
        {{ return({"table_key": read_from, "place_key": "file"}) }}
    {% elif not (location and home) %}
        {{ return({"table_key": none, "place_key": none}) }}
    {% endif %}
    {% set server = "here" if location.server == home.server else location.server %}
    {% set is_home = server == "here" and location.database == home.database %}
    {% set place = server ~ ("" if is_home else ":" ~ location.database) ~ "/" ~ location.schema %}
    {{ return({"table_key": place ~ "." ~ location.table, "place_key": place}) }}
{% endmacro %}

{#- What history knows of a subject, with the `location`, `table_key` and `place_key` of the table that is about to be
    judged. -#}
{% macro located_past(past, subject, read_from="table") %}
    {% set location = none if read_from.endswith("file") else dq.table_location(subject.parts) %}
    {{ return(dict(past, location=location, **dq.table_keys(location, read_from, past.get("home")))) }}
{% endmacro %}
