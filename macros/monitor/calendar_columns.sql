{#- Whether a column only says when its rows are from, as a month, a season or a holiday's flag does. Such a column has
    one value in each bucket, and its last step was a calendar's: to the next number or back to 1, to a value that it
    has had before, or with a new month. Only its nulls are then watched. -#}
{% macro follows_the_calendar(watch, field) %}
    {% set steps, prefix = [], field ~ "|" %}
    {% for key in watch.flagged if key.startswith(prefix) and key != dq.signal_key(field, "null_share") %}
        {{ return(false) }}
    {% endfor %}
    {% for number, bucket in watch.buckets | reverse if bucket.get(field, {}).get("present") %}
        {% set own = bucket[field] %}
        {% if (own.get("distinct") or own.get("categories", {}) | length) != 1 %}
            {{ return(false) }}
        {% endif %}
        {% do steps.append({
            "number": number, "mean": own.get("mean"), "value": own.get("categories", {}) | join or own.get("mean"),
        }) %}
    {% endfor %}
    {% for later, earlier in zip(steps, steps[1:]) if later.value != earlier.value and watch.calendar.field %}
        {% set is_number = later.mean is number and earlier.mean is number %}
        {% set months = [dq.bucket_start(watch.calendar, later.number).month,
            dq.bucket_start(watch.calendar, earlier.number).month] %}
        {{ return(
            (is_number and (later.mean - earlier.mean == 1 or (later.mean == 1 and earlier.mean >= 4)))
            or later.value in steps | selectattr("number", "lt", earlier.number) | map(attribute="value") | list
            or (months[0] != months[1] and not is_number)
        ) }}
    {% endfor %}
    {{ return(false) }}
{% endmacro %}
