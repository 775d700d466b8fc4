"""The outcome of a condition that reads other rows, where tied rows come in a given order."""

from dataclasses import dataclass

from incql.ir.expressions import Column, rewriter
from incql.ir.windows import OrderedCall
from tests.support.oracle.values import NAN, STRAY, Value, identity, in_row, over_rows

_AGGREGATES = (
    *("sum", "mean", "min", "max", "median", "count", "count_distinct"),
    *("quantile", "mode", "variance"),
)
_ORDERED = ("previous", "following", "row_number", "running_sum")


def _taints(values):
    return frozenset().union(*(value.read for value in values if value.known is None))


@dataclass
class _Rows:
    """Each row in scope by its number. `ties` ranks the numbers."""

    rows: dict
    ties: list
    nan_allowed: bool
    is_step: bool = False

    def group(self, number, fields):
        def key(row):
            return [identity(row[field.name]) for field in fields]

        return [n for n, row in self.rows.items() if key(row) == key(self.rows[number])]

    def left_out(self, call, number):
        """The row's own NaN or stray, if an aggregate skips one."""
        if call.function not in _AGGREGATES or call.function.startswith("count"):
            return frozenset()
        return _taints([in_row(call.arguments[0], self.rows[number])]) - (
            {NAN} if self.nan_allowed else set()
        )

    def value(self, call, number, fields):
        group = self.group(number, fields)
        if call.function in _AGGREGATES:
            unknown = frozenset().union(*(self.left_out(call, n) for n in group))
            if unknown and self.is_step:
                return Value(None, unknown)
            return over_rows(call, [self.rows[n] for n in group])
        asked = OrderedCall.of(call)
        keys = {n: [in_row(key.value, self.rows[n]) for key in asked.order] for n in group}
        if _taints(keys[number]):
            return Value(None, _taints(keys[number]))
        order = [n for n in group if not _taints(keys[n])]
        order.sort(key=self.ties.index if asked.order else None)
        for place, key in reversed(list(enumerate(asked.order))):
            nulls = [n for n in order if keys[n][place].is_null]
            order = [n for n in order if n not in nulls]
            order.sort(key=lambda n, place=place: keys[n][place].known, reverse=key.descending)
            order += nulls
        at = order.index(number)
        if asked.function == "row_number":
            return Value(at + 1)
        values = [in_row(asked.value, self.rows[n]) for n in order]
        if asked.function == "running_sum":
            so_far = values[: at + 1]
            known = [each.known for each in so_far if each.known is not None]
            return Value(sum(known) if known and not _taints(so_far) else None, _taints(so_far))
        at += asked.rows if asked.function == "following" else -asked.rows
        return values[at] if 0 <= at < len(values) else Value(None)


def _outcome(condition, scope, number, groups):
    row, left_out = dict(scope.rows[number]), set()

    def as_cell(call, fields=groups):
        if getattr(call, "function", None) == "over":
            inner, *stated = call.arguments
            return rewriter(lambda node: as_cell(node, stated))(inner)
        if getattr(call, "function", None) not in (*_AGGREGATES, *_ORDERED):
            return None
        left_out.update(scope.left_out(call, number))
        row[name := f"window {len(row)}"] = scope.value(call, number, fields)
        return Column(name)

    outcome = in_row(rewriter(as_cell)(condition), row)
    return Value(None, outcome.read | left_out) if left_out else outcome


def violating_rows(assertion, rows, ties):
    """The numbers of the rows that violate a `satisfies` with windows. Its WHERE meets no NaN."""
    chosen = assertion.filter
    inside = {n: r for n, r in enumerate(rows) if chosen is None or in_row(chosen.node, r).known}
    scope = _Rows(inside, ties, assertion.nan_allowed)
    groups = [each.node for each in assertion.group_by]

    def violates(value):
        if value.known is not None or STRAY in value.read:
            return not value.known
        return not (assertion.nan_allowed if NAN in value.read else assertion.null_allowed)

    condition = assertion.expression.node
    return [n for n in inside if violates(_outcome(condition, scope, n, groups))]


def step_values(expression, rows):
    """What `with_column` gives each row, where no rows tie."""
    scope = _Rows(dict(enumerate(rows)), list(range(len(rows))), nan_allowed=False, is_step=True)
    return [_outcome(expression.node, scope, number, []) for number in scope.rows]
