{#- Counts the categories of each bucket. -#}

{#- The columns that could have categories. The distinct values of their `buckets` rule most others out. -#}
{% macro may_be_categories(columns, buckets={}) %}
    {% set c, kept = dq.monitor_constants(), [] %}
    {% for column in columns if column.kind in ("text", "boolean", "integer") %}
        {% set beyond, present = [0], [] %}
        {% for bucket in buckets.values() if "distinct" in bucket.get(column.name, {}) %}
            {% do beyond.append([bucket[column.name].distinct - c.most_categories, 0] | max) %}
            {% do present.append(bucket[column.name].present) %}
        {% endfor %}
        {% do kept.append(column)
            if beyond | sum <= ((1 - c.category_cover) * present | sum if column.kind == "text" else 0) else none %}
    {% endfor %}
    {{ return(kept) }}
{% endmacro %}

{#- The rows of each value in each bucket, for the columns whose commonest values cover most of their rows and repeat.
    An integer with more values is a measure, and no category. A few buckets cannot show that values repeat, so the
    `known` columns, which have categories in history, need not.

    A value's shares of its own rows add up to 1, and so count the values. MariaDB would take a window's `max` anew for
    each row. -#}
{% macro category_query(subject, rows, columns, known) %}
    {% set index = dq.unused_name(subject, "dq_column") %}
    {% if not columns %}
        {{ return(none) }}
    {% endif %}
    {% set c, texts, settled = dq.monitor_constants(), [-1], [-1] %}
    {% for column in columns %}
        {% do texts.append(loop.index0) if column.kind == "text" else none %}
        {% do settled.append(loop.index0) if column.name in known else none %}
    {% endfor %}
    {% set query -%}
        select dq_bucket, dq_column, dq_value, n from (
            select *, sum(case when dq_place <= {{ c.most_categories }} then n else 0 end)
                    over (partition by dq_column) as dq_covered,
                sum(n) over (partition by dq_column) as dq_all,
                sum({{ subject.dialect.as_double % "n" }} / dq_total) over (partition by dq_column) as dq_kinds
            from (
                select *, dense_rank() over (partition by dq_column order by dq_total desc, dq_value) as dq_place
                from (
                    select *, sum(n) over (partition by dq_column, dq_value) as dq_total
                    from (
                        select {{ rows.bucket }} as dq_bucket, {{ index }} as dq_column,
                            {{ dq.text_at(dq.column_texts(subject, columns), index) }} as dq_value,
                            count(*) as n
                        from ({{ dq.column_places(columns, index) }}) as {{ dq.unused_name(subject, "dq_columns") }}
                        cross join {{ rows["from"] }}
                        group by 1, 2, 3
                    ) as dq_counted
                    where dq_value is not null
                ) as dq_totals
            ) as dq_ranked
        ) as dq_kept
        where dq_place <= {{ c.most_categories }} and dq_covered >= {{ c.category_cover }} * dq_all
            and (dq_all + 0.5 >= {{ c.rows_a_category }} * dq_kinds or dq_column in ({{ settled | join(", ") }}))
            and (dq_kinds < {{ c.most_categories + 0.5 }} or dq_column in ({{ texts | join(", ") }}))
    {%- endset %}
    {{ return(query) }}
{% endmacro %}

{% macro hashed(value) %}
    {{ return(local_md5(value)[:10]) }}
{% endmacro %}

{#- Adds the rows of `category_query` to the buckets, and gives {a value's hash: the value}. -#}
{% macro add_categories(rule, columns, buckets, rows) %}
    {% set names, hashes, labels = columns | map(attribute="name") | list, {}, {} %}
    {% set keeps_values = rule.parameters["values"] == "history" %}
    {% for number, index, value, count in rows if names[index] in buckets.get(number, {}) %}
        {% if value not in hashes %}
            {% do hashes.update({value: dq.hashed(value)}) %}
            {% do labels.update({hashes[value]: value}) %}
        {% endif %}
        {% set metrics = buckets[number][names[index]] %}
        {% do metrics.setdefault("categories", {}).update({hashes[value]: [count, metrics["present"]] | min}) %}
        {% do metrics.setdefault("labels", {}).update({hashes[value]: value[:60]}) if keeps_values else none %}
    {% endfor %}
    {{ return(labels) }}
{% endmacro %}
