"""The rows that share a key, by the definition that `unique` has."""

from __future__ import annotations

from collections.abc import Mapping

from incql.checks import arguments
from incql.checks.catalogue.keys import on_grid
from incql.explore.measuring import argument, bind_fields, measure
from incql.explore.records import DuplicateGroup, DuplicateReport
from incql.frame.lazy import LazyFrame
from incql.ir.build import NO_POSITION, call, count_where, total
from incql.ir.errors import DeclarationError
from incql.ir.expressions import SortKey, Window
from incql.ir.relations import Aggregate, Filter, filtered, first_rows
from incql.ir.tables import Place
from incql.plan.bind.bound import Bound
from incql.plan.bind.keys import Key, key_of
from incql.plan.bind.precision import refusing_rows
from incql.plan.bind.relations import BoundRelation, NewColumns
from incql.runtime.run import Run
from incql.runtime.stages import relation_of

# A key part takes up to three entries of a select list, which some engines limit.
MAX_KEY_PARTS = 500


def find_duplicates(run: Run, frame: LazyFrame, key: object, decimals: object) -> DuplicateReport:
    places = argument("decimals", arguments.optional(arguments.decimal_places), decimals)
    fields = argument("key", arguments.key_fields, key)
    if len(fields) > MAX_KEY_PARTS:
        raise DeclarationError(
            f"`key` has {len(fields):,} fields, and the limit is {MAX_KEY_PARTS}", status=441
        )
    relation = relation_of(run, frame, fields)
    parts = bind_fields(run, relation, on_grid(fields, places))
    whole_key = key_of(*parts.values())
    groups = _Groups(run, relation, whole_key, parts)
    run.progress("counting the keys")
    tallies = {"all": call("count"), "null": count_where(whole_key.is_null)}
    rows = measure(run, relation.node, tallies | refusing_rows(whole_key.undecided))
    n = {name: int(value or 0) for name, value in groups.counts().items()}
    listed = groups.first(run.options.max_reports) if n["repeated"] else []
    repeat = groups.first_repeat() if n["repeated"] else Place()
    return DuplicateReport(
        relation=run.shown(frame.label),
        key=list(parts),
        decimals=places,
        n_rows=rows["all"],
        n_groups=n["groups"],
        n_duplicate_groups=n["repeated"],
        n_duplicate_rows=n["keyed"] - n["groups"],
        largest_group_size=n["largest"],
        n_null_key_rows=rows["null"],
        n_unreadable_key_rows=rows["all"] - rows["null"] - n["keyed"],
        first_duplicate_row=repeat.row,
        first_duplicate_file=repeat.file,
        first_duplicate_line=repeat.line,
        groups=listed,
        reports_truncated=n["repeated"] > len(listed),
        redacted=run.options.redact,
        diagnostics=list(relation.diagnostics),
    )


class _Groups:
    def __init__(
        self, run: Run, relation: BoundRelation, key: Key, parts: Mapping[str, Bound]
    ) -> None:
        self._run, self._relation, self._parts = run, relation, parts
        self._keyed = filtered(relation.node, key.is_known())
        self._identity = tuple(dict.fromkeys(key.columns))
        keys, outputs = NewColumns(run.binder), NewColumns(run.binder)
        self._keys = [keys.add(part) for part in self._identity]
        self._size = outputs.add(call("count"))
        self._first = relation.position and outputs.add(call("min", relation.position))
        self._texts = [outputs.add(call("min", part.text())) for part in parts.values()]
        self._node = Aggregate(self._keyed, keys.outputs, outputs.outputs)
        self._is_repeated = call("gt", self._size, 1)

    def counts(self) -> dict[str, int | None]:
        wanted = {
            "groups": call("count"),
            "keyed": total(self._size),
            "repeated": count_where(self._is_repeated),
            "largest": call("max", self._size),
        }
        return measure(self._run, self._node, wanted)

    def first(self, limit: int) -> list[DuplicateGroup]:
        """The groups of several rows, by their first row; with no order of rows, by their key."""
        redact = self._run.options.redact
        order = [SortKey(part) for part in ([self._first] if self._first else self._keys)]
        columns = [self._first or NO_POSITION, self._size, *(() if redact else self._texts)]
        repeated = Filter(self._node, self._is_repeated)
        rows = self._run.fetch(first_rows(repeated, order, limit, columns)) if limit else []
        positions = [row[0] for row in rows]
        places = self._relation.locate(positions) if self._first else [Place()] * len(rows)
        return [
            DuplicateGroup(
                size=size,
                key=None if redact else dict(zip(self._parts, texts, strict=True)),
                row=place.row,
                file=place.file,
                line=place.line,
            )
            for (_, size, *texts), place in zip(rows, places, strict=True)
        ]

    def first_repeat(self) -> Place:
        position = self._relation.position
        if position is None:
            return Place()
        new = NewColumns(self._run.binder)
        rank = new.add(Window(call("row_number"), self._identity, (SortKey(position),)))
        seconds = Filter(new.beside(self._keyed), call("eq", rank, 2))
        found = measure(self._run, seconds, {"first": call("min", position)})
        return self._relation.locate([found["first"]])[0]
