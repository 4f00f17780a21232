{#- Which rules can be judged on some of a table's rows. -#}

{#- Whether some of the rows say something of a rule: it looks at each row alone, and allows no failure or a share of
    them. -#}
{% macro judges_rows_apart(rule) %}
    {% set given = rule.parameters %}
    {% set texts = [rule.where, given.get("condition")] | select | join(" ") | lower %}
    {% set counts_rows = (given.get("tolerance") or {}).get("rows")
        or (
            given.get("must_be") and given.get("unit") == "rows"
            and given.must_be not in ({"equal_to": 0}, {"at_most": 0})
        ) %}
    {{ return((rule.type == "NULL_RATIO_MAX" or (rule.shape == "row" and rule.type != "UNIQUE")) and not counts_rows
        and not (given.get("if_empty") or given.get("warn"))
        and not modules.re.search("\\bover\\b|\\$\\{schematable\\}", texts)) }}
{% endmacro %}

{#- The rules whose verdicts on a table's increments add up to one on the table. -#}
{% macro rules_that_add_up(rules) %}
    {% set found = [] %}
    {% for rule in rules if dq.adds_up(rule) %}
        {% do found.append(rule) %}
    {% endfor %}
    {{ return(found) }}
{% endmacro %}

{#- Whether a rule looks at each row alone, and its verdict on a row lasts for as long as the row is unchanged. -#}
{% macro adds_up(rule) %}
    {% set predicates = [rule.parameters.get("predicate"), rule.parameters.get("only")] | select | list %}
    {{ return(
        dq.judges_rows_apart(rule) and rule.type != "REFERENCES"
        and not (predicates and '"now"' in tojson(predicates))
        and dq.reads_only_the_row(rule.where) and dq.reads_only_the_row(rule.parameters.get("condition"))
    ) }}
{% endmacro %}

{#- False for a user's condition that may read another table or the clock. Any function may, unless it is known not
    to. -#}
{% macro reads_only_the_row(condition) %}
    {% if not condition %}
        {{ return(true) }}
    {% endif %}
    {% set re, code = modules.re, dq.user_sql(dq.blank_rule(), condition, "condition").code %}
    {% set outside = "\\b(select|current_\\w+|localtime(stamp)?|sys(date|timestamp)|utc_(date|time|timestamp)"
        ~ "|session_user)\\b|\\(\\s*(from|table)\\b" %}
    {% set relative_time = "(?i)'\\s*(now|today|yesterday|tomorrow)['\\s]" %}
    {% set calls = dq.pieces_of("[\\w$.?]+\\s*\\(|.", code) | select("ne", "(") | list %}
    {% set known = dq.row_functions() %}
    {% for call in calls if call.endswith("(") and call[:-1] | trim not in known %}
        {{ return(false) }}
    {% endfor %}
    {{ return(not re.search(outside, code) and not re.search(relative_time, condition | string)) }}
{% endmacro %}

{#- The words that may stand before a parenthesis and give the same for the same values: keywords, types and the
    engines' common functions. -#}
{% macro row_functions() %}
    {{ return("and or not in is like ilike rlike regexp between case when then else any all some from to as row array
        interval cast try_cast safe_cast convert decimal numeric number char varchar character timestamp timestamptz
        coalesce nullif ifnull nvl if iff greatest least num_nulls num_nonnulls
        abs sign round floor ceil ceiling trunc truncate mod power pow sqrt exp ln log log10 isnan isinf isfinite
        length len char_length character_length octet_length lower upper initcap trim ltrim rtrim btrim lpad rpad left
        right substr substring position strpos instr replace translate reverse concat concat_ws split split_part ascii
        chr starts_with ends_with startswith endswith contains md5 regexp_like regexp_match regexp_matches
        regexp_full_match regexp_contains regexp_replace regexp_extract regexp_substr
        extract date date_part date_trunc date_diff datediff date_add dateadd date_sub year quarter month day hour
        minute second dayofweek make_date last_day to_date to_timestamp to_char strftime strptime try_strptime
        cardinality array_length size list_contains array_contains to_json to_jsonb json_valid json_type json_typeof
        jsonb_typeof json_value json_extract json_extract_string json_array_length jsonb_array_length".split()) }}
{% endmacro %}

{#- Whether a rule allows a share of its rows to fail. Increments that overlap can each keep to a share that the table
    as a whole exceeds. -#}
{% macro allows_a_share(rule) %}
    {% set given = rule.parameters %}
    {% set share = given.get("max_ratio") or (given.get("tolerance") or {}).get("share") or 0 %}
    {{ return(
        dq.compare(share, 0) != 0
        or (given.get("must_be") or {"at_most": 0}) not in ({"equal_to": 0}, {"at_most": 0})
    ) }}
{% endmacro %}
