"""A whole check's answer: its status, its counts and the rows of its addresses."""

import datetime as dt
from collections import Counter, defaultdict
from fractions import Fraction

from attrs import evolve

from incql import row_count
from tests.support.oracle.rows import AMONG_ROWS, OF_A_ROW, are_close, cells
from tests.support.oracle.values import (
    NAN,
    STRAY,
    aggregated_values,
    computed,
    identity,
    in_row,
    of_cell,
    over_rows,
)
from tests.support.random_tables import COLUMNS, NOW, Stray

_SHOW_OTHER_NULLS = ("not_null", "not_empty", "is_absent", "not_nan", "no_rows")


def answer(assertion, table, other=None, *, from_text=False):
    """A dict of `status`, some metrics, and `rows` where the check's addresses are rows."""
    if assertion.shape == "schema":
        found = _of_schema(assertion, table.rows, from_text)
    elif assertion.kind == "cross_relation_rows_equal":
        found = _of_same_rows(assertion, table.rows, other.rows)
    elif assertion.scope == "cross_relation":
        found = _of_pair(assertion, table.rows, other.rows)
    elif assertion.shape == "aggregate":
        found = _of_aggregate(assertion, table.rows) | {"row_count": len(table.rows)}
    else:
        found = _of_rows(assertion, table.rows, other) | {"row_count": len(table.rows)}
    passed = found.pop("passed")
    if assertion.warning_limit and not passed:
        loosely = answer(evolve(assertion, warning_limit=None), table, other, from_text=from_text)
        found["only_warns"] = loosely["status"] == "passed"
    if passed and "rows" in found:
        found["rows"] = []
    return {"status": "passed" if passed else "failed", **found}


def as_answered(observation, expected):
    """The observation in the form of `answer`."""
    rows = [violation.row for violation in observation.violations if violation.row is not None]
    if observation.assertion.kind == "determines":
        rows.sort()  # Its odd rows come first, which has tests of its own.
    own = {"status": observation.status.value, "rows": rows, "only_warns": observation.only_warns}
    return {name: own[name] if name in own else observation.metric(name) for name in expected}


def _is_fault(assertion, value):
    if value.known is not None:
        return False
    if STRAY in value.read:
        return True
    return not (assertion.nan_allowed if NAN in value.read else assertion.null_allowed)


def _groups(assertion, rows):
    """For each group, its rows in scope by their number, and those of which WHERE cannot tell."""
    groups = defaultdict(lambda: ({}, []))
    for number, row in enumerate(rows):
        group = cells(assertion.group_by, row)
        if assertion.filter is not None:
            test = in_row(assertion.filter.node, row)
            if test.read and _is_fault(assertion, test):
                groups[group][1].append(number)
            if not test.known:
                continue
        is_blanked = assertion.empty_allowed and row["s"] is not None and not row["s"].strip()
        groups[group][0][number] = row | {"s": None} if is_blanked else row
    return list(groups.values())


def _whole(assertion, rows):
    return next(iter(_groups(assertion, rows)), ({}, []))


def _tolerates(assertion, violations, checked):
    stated = [each for each in (assertion.tolerance, assertion.warning_limit) if each]
    return (
        all(_is_within(each, violations, checked) for each in stated) if stated else not violations
    )


def _is_within(limits, violations, checked):
    few = limits.rows is None or violations <= limits.rows
    return few and (limits.percent is None or violations * 100 <= limits.percent * checked)


def _of_rows(assertion, rows, other):
    kind, arguments = str(assertion.kind), dict(assertion.arguments)
    total, addresses = Counter(), []
    groups = _groups(assertion, rows)
    for inside, doubtful in groups:
        if kind in OF_A_ROW:
            outcomes = [OF_A_ROW[kind](row, **arguments) for row in inside.values()]
        else:
            outcomes = AMONG_ROWS[kind](list(inside.values()), other and other.rows, **arguments)
        judged = dict(zip(inside, outcomes, strict=True))
        bad = doubtful + [
            n for n, v in judged.items() if v.known is False or _is_fault(assertion, v)
        ]
        checked = len(bad) + sum(outcome.known is True for outcome in outcomes)
        if kind == "no_rows":
            # It checks the rows out of scope too.
            group = cells(assertion.group_by, rows[bad[0]])
            checked = sum(cells(assertion.group_by, row) == group for row in rows)
        fails = not _tolerates(assertion, len(bad), checked)
        addresses += bad if fails else []
        total.update(
            violation_count=len(bad),
            checked_count=checked,
            failing_group_count=int(fails),
            null_count=sum(outcome.is_null for outcome in outcomes),
            nan_count=sum(v.known is None and v.read == {NAN} for v in outcomes),
        )
    names = ["violation_count", "checked_count"]
    if kind in (*OF_A_ROW, "monotonic", "no_gaps") and kind not in _SHOW_OTHER_NULLS:
        names += ["null_count", "nan_count"]
    found = {name: total[name] for name in names}
    if kind == "no_rows":
        found["checked_count"] = len(rows)
        groups = {cells(assertion.group_by, row) for row in rows}
    if assertion.group_by:
        found |= {"group_count": len(groups), "failing_group_count": total["failing_group_count"]}
    return found | {"passed": not total["failing_group_count"], "rows": sorted(addresses)}


def _faults(assertion, values, inside):
    return [
        number
        for number, row in inside.items()
        if any(_is_fault(assertion, in_row(value, row)) for value in values)
    ]


def _holds(assertion, rows):
    """Whether the aggregate condition is true of the rows, and the values that it uses."""
    given = dict(assertion.arguments)
    if assertion.kind == "satisfies":
        node = given["condition"].node
        return over_rows(node, rows).known is True, aggregated_values(node)
    if assertion.kind == "between":
        value = over_rows(given["field"].node, rows).known
        is_inside = value is not None and given["min"] <= value <= given["max"]
        return is_inside, aggregated_values(given["field"].node)
    if assertion.kind == "covers":
        present = {in_row(given["field"].node, row).known for row in rows}
        return present >= {of_cell(each).known for each in given["values"]}, [given["field"].node]
    if assertion.kind == "null_rate":
        nulls = sum(cells([given["field"]], row) == (None,) for row in rows)
        return nulls <= Fraction(given["max_rate"]) * len(rows), []
    if assertion.kind == "fresh":
        latest = over_rows(given["field"].max().node, rows)
        age = computed(lambda day: NOW - dt.datetime.combine(day, dt.time(), dt.UTC), latest).known
        return age is not None and age <= given["max_age"], [given["field"].node]
    most = len(rows) if given["max_count"] is None else given["max_count"]
    return given["min_count"] <= len(rows) <= most, []


def _of_aggregate(assertion, rows):
    grouped = bool(assertion.group_by)
    groups = _groups(assertion, rows) if grouped else [_whole(assertion, rows)]
    failing, addresses = [], []
    for inside, doubtful in groups:
        holds, values = _holds(assertion, list(inside.values()))
        faults = doubtful + _faults(assertion, values, inside)
        addresses += faults
        if faults or not holds:
            failing.append(len(inside) + len(doubtful))
    if not grouped:
        if assertion.kind == "null_rate" and not holds:
            name = assertion.expression.node.name
            addresses += [number for number, row in inside.items() if row[name] is None]
        return {"passed": not failing, "rows": sorted(addresses)}
    checked = sum(len(inside) + len(doubtful) for inside, doubtful in groups)
    has_groups = bool(groups) or assertion.kind == "group_row_count"
    return {
        "passed": has_groups and _tolerates(assertion, sum(failing), checked),
        "rows": sorted(addresses),
        "group_count": len(groups),
        "failing_group_count": len(failing),
        "violation_count": sum(failing),
        "checked_count": checked,
    }


def _of_pair(assertion, left, right):
    given = dict(assertion.arguments)
    node = given.get("left_aggregate", row_count()).node
    if assertion.group_by:
        return _of_paired_groups(assertion, node, left, right)
    observed, faults = [], []
    for rows in (left, right):
        inside, doubtful = _whole(assertion, rows)
        observed.append(over_rows(node, list(inside.values())))
        faults += sorted(doubtful + _faults(assertion, aggregated_values(node), inside))
    close = computed(
        lambda a, b: are_close(a, b, given.get("absolute"), given.get("relative")), *observed
    )
    return {
        "passed": close.known is True and not faults,
        "rows": faults,
        "left_row_count": len(left),
        "right_row_count": len(right),
    }


def _of_paired_groups(assertion, node, left, right):
    whole, sizes, failing = evolve(assertion, group_by=()), [], []
    for key in {cells(assertion.group_by, row) for row in (*left, *right)}:
        sides = [[r for r in rows if cells(assertion.group_by, r) == key] for rows in (left, right)]
        counts = [sum(map(len, _whole(whole, rows))) for rows in sides]
        sizes += [sum(counts)] * any(counts)
        if any(counts) and not (all(counts) and _of_pair(whole, *sides)["passed"]):
            failing.append(sum(counts))
    return {
        "passed": bool(sizes) and _tolerates(assertion, sum(failing), sum(sizes)),
        "group_count": len(sizes),
        "failing_group_count": len(failing),
        "violation_count": sum(failing),
    }


def _of_same_rows(assertion, left, right):
    (ours, our_doubts), (theirs, their_doubts) = _whole(assertion, left), _whole(assertion, right)
    a, b = (
        Counter(tuple(identity(row[name]) for name in COLUMNS) for row in side.values())
        for side in (ours, theirs)
    )
    key = dict(assertion.arguments)["key"]
    lost, gained = (
        Counter(cells(key, dict(zip(COLUMNS, row, strict=True))) if key else row for row in only)
        for only in ((a - b).elements(), (b - a).elements())
    )
    counts = {
        "missing_row_count": (lost - gained).total(),
        "changed_row_count": (lost & gained).total(),
        "extra_row_count": (gained - lost).total(),
    }
    doubts = len(our_doubts) + len(their_doubts)
    violations = sum(counts.values()) + doubts
    checked = len(ours) + counts["extra_row_count"] + doubts
    passed = _tolerates(assertion, violations, checked)
    return counts | {"violation_count": violations, "passed": passed}


def _of_schema(assertion, rows, from_text):
    given, actual = dict(assertion.arguments), list(COLUMNS)
    if assertion.kind == "has_columns":
        names = list(given["names"])
        passed = set(names) <= set(actual) and (not given["exact"] or len(names) == len(actual))
        return {
            "passed": passed and (not given["ordered"] or names == sorted(names, key=actual.index))
        }
    own = {"n": "integer", "k": "integer", "x": "number", "s": "string", "d": "date"}

    def fits(name, wanted):
        if name not in own:
            return False
        column = [row[name] for row in rows if row[name] is not None]
        has_no_type = from_text and not column
        return has_no_type or (own[name] == wanted and Stray not in map(type, column))

    faults = sum(not fits(name, wanted) for name, wanted in given["types"])
    return {"passed": not faults, "violation_count": faults}
