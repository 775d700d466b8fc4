{{ config(tags=["money"], severity="warn") }}
-- A refund is no order.
select id, price from {{ ref("orders") }} where price < 0
