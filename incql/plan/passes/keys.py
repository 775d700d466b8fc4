"""Passes that find repeated keys without grouping every row.

They apply to groups that are then filtered by a condition which no group of one row meets.
They find a few suspect keys cheaply, and only the rows of those are grouped.
"""

from __future__ import annotations

import math
from functools import reduce

from attrs import evolve

from incql.ir.build import FALSE, TRUE, all_of, any_of, call, count_where, is_null, negated
from incql.ir.expressions import Call, Cast, Column, Expr, Literal, Window, rewriter, walk
from incql.ir.relations import Aggregate, Append, Filter, Join, Limit, Project, Relation, unchanged
from incql.ir.types import INTEGER, TEXT
from incql.plan.passes.base import Pass, Probe, has_many_rows, scan_under_filters

# With more suspects than this share of the rows, grouping them all is as fast.
_SUSPECT_SHARE = 0.01
_MAX_ORDERED_PARTS = 16
_KEYS_PER_BUCKET = 64
# A key space this many times the rows still fills each bucket with a few rows.
_MAX_SPARSENESS = 24
_ROWS_PER_PART, _MOST_PARTS = 1_000_000, 16
_FINGERPRINTS = 2**63
_COUNT = call("count")


def _needs_two_rows(condition: Expr) -> bool:
    match condition:
        case Call("not", (Call("le", (Call("count" | "count_distinct"), Literal(1))),)):
            return True
        case Call("gt", (Call("count" | "count_distinct"), Literal(1))):
            return True
        case Call("not", (Call("and", terms),)):
            return all(_needs_two_rows(negated(term)) for term in terms)
    return False


def _repeated_keys(node: Relation, probe: Probe) -> tuple[Aggregate, Relation, int] | None:
    """The grouping under the filter, its scan, and the most suspects worth having."""
    if not isinstance(node, Filter) or not isinstance(groups := node.input, Aggregate):
        return None
    outputs = dict(groups.outputs)
    condition = rewriter(lambda e: outputs.get(e.name) if isinstance(e, Column) else None)(
        node.condition
    )
    scan = scan_under_filters(groups.input)
    if (
        scan is None
        or not groups.keys
        or not _needs_two_rows(condition)
        or not has_many_rows(scan, probe)
    ):
        return None
    return groups, scan, math.ceil(probe.row_count(scan) * _SUSPECT_SHARE)


def _reads_only_count(groups: Aggregate) -> bool:
    plain = (
        rewriter(lambda e: TRUE if e == _COUNT else None)(value) for _, value in groups.outputs
    )
    return all(
        isinstance(e, Literal) or (isinstance(e, Call) and e.function in ("not", "le", "gt"))
        for e in walk(*plain)
    )


def _equal_neighbours(node: Relation, probe: Probe) -> Relation | None:
    found = _repeated_keys(node, probe)
    if found is None or not probe.reads_in_order_cheaply():
        return None
    groups, _, most = found
    if len(groups.keys) > _MAX_ORDERED_PARTS:
        return None
    before = [(probe.fresh_name(), Window(call("lag", value))) for _, value in groups.keys]
    pairs = [
        (Column(name), Column(lagged))
        for (name, _), (lagged, _) in zip(groups.keys, before, strict=True)
    ]
    fails_to_rise: Expr = call("le", *pairs[-1])
    for pair in reversed(pairs[:-1]):
        fails_to_rise = any_of(call("lt", *pair), all_of(call("eq", *pair), fails_to_rise))
    # A null part has no place in the order, so it counts as a row out of it.
    is_suspect = any_of(fails_to_rise, *(is_null(key) for key, _ in pairs))
    neighbours = Project(groups.input, (*groups.keys, *before))
    suspects, count = probe.keep(Limit(Filter(neighbours, is_suspect), most + 1))
    is_repeat = all_of(*(call("eq", key, previous) for key, previous in pairs))
    if count > most or probe.fetch_one(
        Aggregate(suspects, (), (("repeats", count_where(is_repeat)),))
    ) != (count,):
        return None
    keys = unchanged(dict(groups.keys))
    if _reads_only_count(groups):
        # Each row of a group but its first is a suspect.
        size = call("add", _COUNT, 1)
        outputs = tuple(
            (n, rewriter(lambda e: size if e == _COUNT else None)(v)) for n, v in groups.outputs
        )
        return node.with_inputs(lambda _: Aggregate(suspects, keys, outputs))
    names = [probe.fresh_name() for _ in keys]
    distinct = Aggregate(suspects, tuple(zip(names, (v for _, v in keys), strict=True)), ())
    match = all_of(
        *(call("eq", v, Column(n)) for (_, v), n in zip(groups.keys, names, strict=True))
    )
    return _regrouped(node, groups, Join(groups.input, distinct, "inner", match), probe)


def _regrouped(node: Relation, groups: Aggregate, rows: Relation, probe: Probe) -> Relation:
    """The same groups from fewer rows, kept so that counts and addresses share them."""
    return probe.keep(node.with_inputs(lambda _: evolve(groups, input=rows)))[0]


def _suspect_buckets(node: Relation, probe: Probe) -> Relation | None:
    found = _repeated_keys(node, probe)
    if found is None:
        return None
    groups, scan, most = found
    # The key as one number, which distinct keys never share.
    packed: Expr | None = None
    space = 1
    for _, part in groups.keys:
        extent = probe.integer_range(scan, part.name) if isinstance(part, Column) else None
        if extent is None:
            return None
        width = extent[1] - extent[0] + 1
        space *= width
        if space > _MAX_SPARSENESS * probe.row_count(scan):
            return None
        digit = call("subtract", Cast(part, INTEGER), Literal(extent[0], is_data=True))
        if packed is not None:
            digit = call("add", call("multiply", packed, Literal(width, is_data=True)), digit)
        packed = digit
    assert packed is not None
    bucket, name, repeats = (
        call("whole_divide", packed, _KEYS_PER_BUCKET),
        probe.fresh_name(),
        probe.fresh_name(),
    )
    # A key with a null part sets no bit, so its bucket, the null one, is a suspect.
    has_repeat = call("gt", _COUNT, call("coalesce", call("distinct_bits", packed), 0))
    buckets = Aggregate(groups.input, ((name, bucket),), ((repeats, has_repeat),))
    suspects, count = probe.keep(
        Limit(Filter(buckets, Column(repeats)), most + 1), dense_groups=True
    )
    if count > most:
        return None
    rows = (
        Join(groups.input, suspects, "inner", call("same", bucket, Column(name)))
        if count
        else Filter(groups.input, FALSE)
    )
    return _regrouped(node, groups, rows, probe)


def _suspect_fingerprints(node: Relation, probe: Probe) -> Relation | None:
    found = _repeated_keys(node, probe)
    if found is None:
        return None
    groups, scan, most = found
    keys = [value for _, value in groups.keys]
    parts = min(math.ceil(probe.row_count(scan) / _ROWS_PER_PART), _MOST_PARTS)
    has_text = any(key.type == TEXT for key in keys)
    if parts < 2 or not has_text or probe.may_have_collation(scan):
        return None
    fingerprint, name, size = call("fingerprint", *keys), probe.fresh_name(), probe.fresh_name()
    every, _ = probe.keep(Project(groups.input, ((name, fingerprint),)))
    suspects: list[Relation] = []
    # One part at a time, so that only its groups are in memory.
    for part in range(parts):
        low, high = (_FINGERPRINTS * end // parts for end in (part, part + 1))
        own = Filter(
            every, all_of(call("ge", Column(name), low), call("le", Column(name), high - 1))
        )
        counted = Aggregate(own, ((name, Column(name)),), ((size, _COUNT),))
        kept, count = probe.keep(Filter(counted, call("gt", Column(size), 1)))
        if count > math.ceil(most / parts):
            return None
        suspects += [kept] if count else []
    rows = (
        Join(groups.input, reduce(Append, suspects), "inner", call("eq", fingerprint, Column(name)))
        if suspects
        else Filter(groups.input, FALSE)
    )
    return _regrouped(node, groups, rows, probe)


def _kept_groups(node: Relation, probe: Probe) -> Relation | None:
    return None if _repeated_keys(node, probe) is None else probe.keep(node)[0]


EQUAL_NEIGHBOURS = Pass(
    "equal_neighbours",
    "one pass proves that the rows are in key order, so equal keys are neighbours",
    _equal_neighbours,
)
SUSPECT_BUCKETS = Pass(
    "suspect_buckets",
    "the key is of integers that fill their range densely, so a bit can stand for each",
    _suspect_buckets,
)
SUSPECT_FINGERPRINTS = Pass(
    "suspect_fingerprints",
    "the key has text, and few rows share its hash, which is smaller to group",
    _suspect_fingerprints,
)
KEPT_GROUPS = Pass(
    "kept_groups",
    "repeated keys had to be found by grouping, which the counts and the addresses then share",
    _kept_groups,
)
