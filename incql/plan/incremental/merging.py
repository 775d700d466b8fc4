"""An aggregate as the merge of its states over files."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import frozen

from incql.ir.build import TRUE, call
from incql.ir.expressions import Call, Cast, Column, Expr, calls, rewriter
from incql.ir.functions import FUNCTIONS, Trait
from incql.ir.relations import Aggregate, Join, Outputs, Project, Relation
from incql.ir.types import FLOAT64, Kind
from incql.plan.incremental.signatures import Signature, Signer, UnrepeatableError, combined
from incql.plan.incremental.splitting import Split
from incql.plan.metrics import Metric, States, metrics_in

_REDACTED = "its state would hold values, which are redacted"


@frozen(eq=False)
class Tally:
    """Aggregates of a relation that splits, of which each file has a state.

    With `keys` they have one state together. Otherwise each has its own, which outlives an edit
    of the others.
    """

    rows: Relation
    split: Split
    keys: Sequence[Expr]
    parts: Sequence[Call]
    # By signature, the places of the parts that a state holds, after the keys.
    states: Mapping[Signature, Sequence[int]]


def is_plain(value: Expr) -> bool:
    """Whether its text gives it back."""
    of = value.type
    return of is None or of.kind not in (Kind.STRUCT, Kind.OTHER)


def _mean_from_sum(value: Expr) -> Expr | None:
    """A file's mean is rounded where its sum may be exact, so means would merge a digit off."""
    if not (isinstance(value, Call) and value.function == "mean"):
        return None
    top, rows = (Cast(Call(each, value.arguments), FLOAT64) for each in ("sum", "count"))
    return call("divide", top, call("nullif", rows, 0.0))


def tally_of(
    rows: Relation, split: Split, signer: Signer, parts: Sequence[Call], keys: Sequence[Expr] = ()
) -> Tally:
    signed = signer.relation(rows)
    own = [combined(signed.rows, signed.value(part)) for part in parts]
    if not keys:
        # Parts that differ only in a column's name are one state.
        places: dict[Signature, list[int]] = {}
        for place, each in enumerate(own):
            places.setdefault(each, []).append(place)
        return Tally(rows, split, (), parts, places)
    order = sorted(range(len(parts)), key=own.__getitem__)
    whole = combined("by", *map(signed.value, keys), *(own[place] for place in order))
    return Tally(rows, split, keys, parts, {whole: order})


class Merging:
    """The outputs of an aggregate that merge, and why any other does not."""

    def __init__(self, node: Aggregate, split: Split, signer: Signer, *, redact: bool) -> None:
        self._node, self._signer, self._redact = node, signer, redact
        found = {name: self._obstacle(value) for name, value in node.outputs}
        self.obstacles = list(dict.fromkeys(filter(None, found.values())))
        summed = rewriter(_mean_from_sum)
        self._merged: Outputs = tuple((n, summed(v)) for n, v in node.outputs if not found[n])
        self._rest: Outputs = tuple(each for each in node.outputs if found[each[0]])
        groups = tuple((name, Column(name, key.type)) for name, key in node.keys)
        self._states = States(metrics_in(node.input, (v for _, v in self._merged), groups))
        self.tally: Tally | None = None
        if self._states.metrics and not (node.keys and self._rest):
            keys = [key for _, key in node.keys]
            self.tally = tally_of(node.input, split, signer, list(self._states.columns), keys)

    def _obstacle(self, value: Expr) -> str | None:
        node, keys = self._node, [key for _, key in self._node.keys]
        if not all(map(is_plain, keys)):
            return "its groups are nested values"
        try:
            signed = self._signer.relation(node.input)
            for metric in metrics_in(node.input, [value]):
                if said := self._own_obstacle(metric):
                    return said
                read = combined(signed.rows, *map(signed.value, (*keys, metric.aggregate)))
                if read.reads_clock:
                    return "it reads the clock"
        except UnrepeatableError as error:
            return str(error)
        return None

    def _own_obstacle(self, metric: Metric) -> str | None:
        aggregate = metric.aggregate
        if FUNCTIONS[aggregate.function].merge is None or not is_plain(aggregate):
            return f"its {aggregate.function} does not merge"
        holds_values = self._node.keys or not calls(aggregate, Trait.COUNTS)
        return _REDACTED if self._redact and holds_values else None

    @property
    def columns(self) -> list[str]:
        """Those of the table of states: the keys, then the tally's parts."""
        keys = (name for name, _ in self._node.keys)
        return [*keys, *(column.name for column in self._states.columns.values())]

    def result(self, states: Relation) -> Relation:
        """What the aggregate gives. The outputs that do not merge still read all its rows."""
        node = self._node
        keys = tuple((name, Column(name, key.type)) for name, key in node.keys)
        finished = tuple((name, self._states.finished(value)) for name, value in self._merged)
        merged = Project(self._states.merged(states), (*keys, *finished))
        if not self._rest:
            return merged
        both = Join(merged, Aggregate(node.input, (), self._rest), "inner", TRUE)
        return Project(both, tuple((name, Column(name, v.type)) for name, v in node.outputs))
