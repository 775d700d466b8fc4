{% test even(model, column_name) %}
select * from {{ model }} where {{ column_name }} % 2 = 1
{% endtest %}

{# Unlike dbt's own, it takes empty text for null too. #}
{% test not_null(model, column_name) %}
select * from {{ model }} where coalesce({{ column_name }}::text, '') = ''
{% endtest %}

{% macro ceiling() %}{{ return(5) }}{% endmacro %}
