"""Small tables with nulls, NaN, duplicates and boundary values, for asking other tools about."""

import random
from datetime import datetime, timedelta

NAN = float("nan")
TYPES = {
    **dict.fromkeys(("id", "whole"), "int64"),
    **dict.fromkeys(("n", "m", "x", "rising"), "double"),
    **dict.fromkeys(("code", "kind", "day", "doc", "two words"), "string"),
    "at": "timestamp[ns]",
}
_POOLS = {
    "whole": [0, 1, 2, 3, 10],
    "n": [1.0, 2.0, 2.0, 3.0, None],
    "m": [1.0, 2.0, 3.0, None],
    "x": [-1.0, 0.0, 0.5, 5.0, 7.25, 10.0, 100.0, NAN, None],
    "code": ["ab", "xaby", "AB", "zz", "", "a_b", None],
    "kind": ["a", "a", "b", None],
    "day": ["2026-01-05", "2026-02-30", "2026-01-05 10:30:00", "5 March 2026", "10:30", None],
    "doc": ['{"a": 1}', '{"a": "1", "b": [1, 2]}', '{"a": null}', "[1, 2.5]", "3", None],
    "two words": ["yes", "no", None],
}


def _table(seed, size, *, is_clean=False):
    """A clean one draws from the first two values of each column, and has no duplicate id."""
    draw = random.Random(seed)
    table = {
        name: [draw.choice(pool[:2] if is_clean else pool) for _ in range(size)]
        for name, pool in _POOLS.items()
    }
    table["id"] = [i if is_clean else draw.randint(0, 2 * size) for i in range(size)]
    table["rising"] = [
        float(i) if is_clean else draw.choice([i, i, i, i - 1, i - 3, None, NAN])
        for i in range(size)
    ]
    table["at"] = [datetime(2026, 1, 1) + timedelta(hours=draw.randint(0, 99)) for _ in range(size)]
    return {name: table[name] for name in TYPES}


TABLES = {
    "clean": _table(1, 6, is_clean=True),
    "ten": _table(2, 10),
    "twenty": _table(3, 20),
    "one": _table(4, 1),
    "nulls": _table(5, 3) | {name: [None] * 3 for name in TYPES if name not in ("id", "whole")},
    "empty": _table(6, 0),
}


def arrow(name):
    import pyarrow as pa

    return pa.table({n: pa.array(v, pa.type_for_alias(TYPES[n])) for n, v in TABLES[name].items()})
