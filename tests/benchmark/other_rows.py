"""Checks that read other rows or the elements of lists, each against the same SQL by hand."""

import time
from statistics import median

import duckdb

from incql import Session, parse_quality

_LEDGER = "PARTITION BY account ORDER BY seq"
# Each check, with the SQL that counts its violations in the table `t`.
CHECKS = {
    ".total <= 1.9 * mean(.total) GROUP BY .shop": """
        SELECT count(*) FROM (SELECT total, avg(total) OVER (PARTITION BY shop) AS mean FROM t)
        WHERE total > 1.9 * mean""",
    ".total >= 0.1 * median(.total).over(.shop)": """
        SELECT count(*) FROM t
        JOIN (SELECT shop, median(total::DOUBLE) AS middle FROM t GROUP BY shop) USING (shop)
        WHERE total < round(0.1 * middle, 4)""",
    ".balance == previous(.balance, order_by=.seq) + .amount GROUP BY .account": f"""
        SELECT count(*) FROM (SELECT balance, lag(balance) OVER ({_LEDGER}) + amount AS due FROM t)
        WHERE balance <> due""",
    ".balance == running_sum(.amount, order_by=.seq) GROUP BY .account": f"""
        SELECT count(*) FROM (
            SELECT balance, sum(amount) OVER ({_LEDGER} ROWS UNBOUNDED PRECEDING) AS due FROM t)
        WHERE balance <> due""",
    "disjoint_ranges(.seq, .until) GROUP BY .account": f"""
        SELECT count(*) FROM (
            SELECT seq, until, max(coalesce(until, 9223372036854775807))
                OVER ({_LEDGER}, until ROWS BETWEEN UNBOUNDED PRECEDING AND 1 PRECEDING) AS reach
            FROM t)
        WHERE seq < reach OR until < seq""",
    ".items[].price > 0": """
        SELECT count(*) FROM t WHERE len(list_filter(items, lambda item: item.price <= 0)) > 0""",
    "sum(.items[].price) == .total": """
        SELECT count(*) FROM t
        WHERE list_sum(list_transform(items, lambda item: item.price)) <> total""",
    "unique(.items[].sku)": """
        SELECT count(*) FROM (SELECT list_transform(items, lambda item: item.sku) AS skus FROM t)
        WHERE list_unique(skus) < list_count(skus)""",
}
_ORDERS = """
    SELECT *, CAST(list_sum(list_transform(items, lambda item: item.price)) + (id % 99991 = 5)::INT
        AS DECIMAL(12, 2)) AS total
    FROM (
        SELECT id, id % 500 AS shop, account, seq, seq + 1 + (id % 99991 = 7)::INT AS until,
            CAST(account % 7 + 0.25 AS DECIMAL(12, 2)) AS amount,
            CAST((seq + 1) * amount + (id % 99991 = 11)::INT AS DECIMAL(12, 2)) AS balance,
            list_transform(range(1 + id % 3), lambda i: {{
                'sku': (id + i * (id % 99991 <> 13)::INT) % 5000,
                'price': CAST((hash(id, i) % 9999 + 1) * (id % 99991 <> 17)::INT / 100
                    AS DECIMAL(12, 2))
            }}) AS items
        FROM (SELECT id, id % {accounts} AS account, id // {accounts} AS seq
            FROM range({rows}) AS numbers(id))
    )
"""


def orders(folder, rows):
    path = folder / f"orders-{rows}.parquet"
    if not path.exists():
        made = duckdb.sql(_ORDERS.format(rows=rows, accounts=max(rows // 60, 1)))
        made.write_parquet(str(path.with_suffix(".part")))
        path.with_suffix(".part").rename(path)
    return path


def _timed(work):
    started = time.perf_counter()
    return work(), time.perf_counter() - started


def contest(path, check, rounds):
    """The seconds of the SQL, and the check's ratio to them. Both count, in this process."""
    with duckdb.connect() as db, Session(max_reports=0) as session:
        db.read_parquet(str(path)).create_view("t")
        suite, turns = parse_quality(f"quality {{\n{check}\n}}"), []
        for _ in range(rounds + 1):
            [(expected,)], by_hand = _timed(lambda: db.execute(CHECKS[check]).fetchall())
            [found], ours = _timed(lambda: session.observe_quality(path, suite))
            if not expected or found.metric("violation_count") != expected:
                raise SystemExit(f"`{check}` should have {expected} violations: {found}")
            turns.append((by_hand, ours / by_hand))
    return tuple(map(median, zip(*(turns[1:] or turns), strict=True)))


def print_ratios(folder, scale, rounds):
    path = orders(folder, round(6_000_000 * scale))
    print("| Check | SQL, in seconds | Ratio |\n| --- | --- | --- |")
    for check in CHECKS:
        seconds, ratio = contest(path, check, rounds)
        print(f"| `{check}` | {seconds:.2f} | {ratio:.2f} |", flush=True)
