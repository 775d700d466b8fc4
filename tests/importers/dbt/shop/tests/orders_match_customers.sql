{{ config(error_if=">" ~ 2, warn_if=">0") }}
with customers as (select * from {{ ref("customers") }})
select o.pos from {{ ref("orders") }} as o join customers using (id) where o.code <> customers.code
