{{ config(fail_calc="max(price)::int", error_if=">" ~ var("most"), warn_if=">100") }}
select price from {{ source("raw", "dirty") }}
