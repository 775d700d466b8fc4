"""`LazyFrame`: a plan for a relation, which reads nothing until a session runs it."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from functools import reduce
from typing import Literal, get_args

from attrs import evolve, field, frozen

from incql.frame.column import (
    ColumnExpr,
    FieldLike,
    FieldsLike,
    as_field,
    as_fields,
    call_function,
    column_name,
    kind_of,
    output_name,
    value_node,
)
from incql.frame.in_memory import in_memory_table
from incql.frame.step_arguments import Arguments, listed, per_row
from incql.ir.display import Displayed
from incql.ir.errors import DeclarationError
from incql.ir.expressions import Column, Expr, has_aggregate, is_condition
from incql.ir.paths import elements_in
from incql.ir.printing import print_expression
from incql.ir.relations import (
    Aggregate,
    Filter,
    Limit,
    Outputs,
    Project,
    Relation,
    Scan,
    Sort,
    nodes,
    sources_in,
)
from incql.ir.sources import FileSource, InMemoryTable
from incql.ir.types import TYPE_NAMES, TypeName

Cleaning = Literal["trim", "collapse_whitespace", "lower", "upper", "remove_accents"]
MatchMode = Literal["contains", "exact", "starts_with", "ends_with"]
Cardinality = Literal["many_to_many", "many_to_one", "one_to_many", "one_to_one"]
OnError = Literal["fail", "null", "keep", "default"]
Absence = Literal["null_or_empty", "null", "empty"]
Direction = Literal["asc", "desc"]
JoinType = Literal["inner", "left", "right", "full", "semi", "anti"]
Strategy = Literal["auto", "hash", "sorted"]
_METRICS = {"count": "count", "sum": "sum", "avg": "mean"}


@frozen
class LazyFrame(Displayed):
    plan: Relation
    name: str | None = field(default=None, eq=False)

    @property
    def label(self) -> str:
        """What reports call it: its name, else the path of its first source."""
        if self.name is not None:
            return self.name
        return next(node.source.label for node in nodes(self.plan) if isinstance(node, Scan))

    def named(self, name: str) -> LazyFrame:
        """The same relation, under the name that reports show."""
        return evolve(self, name=column_name(name))

    def filter(self, condition: ColumnExpr | str) -> LazyFrame:
        """The rows where the condition is true."""
        return self._then(Filter(self.plan, row_condition(condition, "filter()")))

    def select(self, *fields: FieldsLike, **named: object) -> LazyFrame:
        """These columns or expressions alone, in this order."""
        if isinstance(named.get("fields"), list | tuple):
            fields += as_fields(named.pop("fields"))
        outputs = named_outputs(fields, named, "select()")
        if any(has_aggregate(value) for _, value in outputs):
            return self._then(Aggregate(self.plan, (), outputs))
        return self._then(Project(self.plan, outputs))

    def with_column(self, name: str, value: object) -> LazyFrame:
        """Add a column, or replace the one of this name."""
        output = (column_name(name), per_row(value_node(value), "with_column()"))
        return self._then(Project(self.plan, (output,), keep=True))

    def group_by(self, *fields: FieldsLike) -> GroupedFrame:
        """Group rows for `agg`. Null is a group."""
        keys = named_outputs(fields, {}, "group_by()") if as_fields(fields) else ()
        for _, key in keys:
            per_row(key, "group_by()")
        return GroupedFrame(self, keys)

    def rename(self, mapping: Mapping[str, str]) -> LazyFrame:
        """Give columns new names, all at once. Two columns of one name are an error."""
        from incql.ir import steps

        given = Arguments("rename")
        if not isinstance(mapping, Mapping):
            raise given.refusal("mapping", f"must map old names to new, not {kind_of(mapping)}")
        old = [given.column("mapping", name) for name in mapping]
        new = given.new_names("mapping", [given.new_name("mapping", n) for n in mapping.values()])
        return self._then(steps.Rename(self.plan, tuple(zip(old, new, strict=True))))

    def drop(self, *fields: FieldsLike) -> LazyFrame:
        """Every column but these."""
        from incql.ir import steps

        return self._then(steps.Drop(self.plan, Arguments("drop").columns("fields", fields)))

    def derive(
        self, field: FieldLike, template: str, params: Mapping[str, object] | None = None
    ) -> LazyFrame:
        """Add or replace a text column, filling `${field}` and `${param.name}` in a template."""
        from incql.ir import steps

        given = Arguments("derive")
        if params is not None and not isinstance(params, Mapping):
            raise given.refusal("params", f"must be a map, not {kind_of(params)}")
        parts = given.template(template, {} if params is None else params)
        output = given.new_name("field", field)
        return self._then(steps.Concat(self.plan, parts, output, overwrites=True))

    def convert(
        self,
        field: FieldLike,
        type: TypeName,
        output: FieldLike | None = None,
        on_error: OnError = "fail",
        default: object = None,
    ) -> LazyFrame:
        """Convert a column strictly. `on_error` is "fail", "null", "keep" or "default"."""
        from incql.ir import steps

        given = Arguments("convert")
        on_error = given.choice("on_error", on_error, *get_args(OnError))
        if (on_error == "default") != (default is not None):
            raise given.refusal("default", 'and on_error="default" go together')
        step = steps.Convert(
            self.plan,
            given.column("field", field),
            given.choice("type", type, *TYPE_NAMES),
            None if output is None else given.column("output", output).name or None,
            on_error,
            None if default is None else per_row(value_node(default), "convert()"),
        )
        return self._then(step)

    def clean(self, fields: FieldsLike, operations: Cleaning | Sequence[Cleaning]) -> LazyFrame:
        """Apply trim, collapse_whitespace, lower, upper and remove_accents, in the order given."""
        from incql.ir import steps

        given = Arguments("clean")
        chosen = tuple(
            given.choice("operations", each, *get_args(Cleaning)) for each in listed(operations)
        )
        if not chosen:
            raise given.refusal("operations", "needs at least one operation")
        return self._then(steps.Clean(self.plan, given.columns("fields", fields), chosen))

    def replace(
        self,
        field: FieldLike,
        find: str,
        replacement: str | None,
        match_mode: MatchMode = "contains",
        case_sensitive: bool = True,
    ) -> LazyFrame:
        """Replace plain text: wherever it occurs, as the whole value, or at its start or end."""
        from incql.ir import steps

        given = Arguments("replace")
        is_exact = given.choice("match_mode", match_mode, *get_args(MatchMode)) == "exact"
        step = steps.Replace(
            self.plan,
            given.column("field", field),
            given.text("find", find, may_be_empty=is_exact),
            None if replacement is None and is_exact else given.text("replacement", replacement),
            str(match_mode),
            given.flag("case_sensitive", case_sensitive),
        )
        return self._then(step)

    def split(
        self,
        field: FieldLike,
        delimiter: str,
        output_fields: FieldsLike,
        keep_source: bool = True,
        trim_parts: bool = False,
    ) -> LazyFrame:
        """Cut text into columns. The last takes the rest, and a part that is not there is null."""
        from incql.ir import steps

        given = Arguments("split")
        step = steps.Split(
            self.plan,
            given.column("field", field),
            given.text("delimiter", delimiter, may_be_empty=False),
            given.new_names("output_fields", output_fields),
            given.flag("keep_source", keep_source),
            given.flag("trim_parts", trim_parts),
        )
        return self._then(step)

    def explode(
        self,
        field: FieldLike,
        output: FieldLike | None = None,
        index: FieldLike | None = None,
        keep_empty: bool = False,
    ) -> LazyFrame:
        """A row for each element of a list, which takes the list's place or the name `output`.

        `index` names a column for its index. With `keep_empty`, a row with no element stays.
        """
        from incql.ir import steps

        given, value = Arguments("explode"), as_field(field)
        if output is None and not isinstance(value.node, Column):
            raise given.refusal("output", f"is needed to name the elements of `{value}`")
        names = given.new_names(
            "index", [n for n in (value if output is None else output, index) if n is not None]
        )
        each = per_row((value if elements_in(value.node) else value.each()).node, "explode()")
        place = None if index is None else names[1]
        return self._then(
            steps.Explode(self.plan, each, names[0], place, given.flag("keep_empty", keep_empty))
        )

    def concat(
        self, fields: FieldsLike, output: FieldLike, separator: str = "", skip_empty: bool = False
    ) -> LazyFrame:
        """Join fields as text. A null is empty text, unless every field is null."""
        from incql.ir import steps

        given = Arguments("concat")
        step = steps.Concat(
            self.plan,
            given.expressions("fields", fields),
            given.new_name("output", output),
            given.text("separator", separator),
            given.flag("skip_empty", skip_empty),
        )
        return self._then(step)

    def defaults(
        self, field: FieldsLike, value: object, when: Absence = "null_or_empty"
    ) -> LazyFrame:
        """Put a value in the cells that are "null", "empty" (blank text) or "null_or_empty"."""
        from incql.ir import steps

        given = Arguments("defaults")
        if value is None:
            raise given.refusal("value", "cannot be None")
        step = steps.Defaults(
            self.plan,
            given.columns("field", field),
            per_row(value_node(value), "defaults()"),
            given.choice("when", when, *get_args(Absence)),
        )
        return self._then(step)

    def sort(
        self, field: FieldsLike, direction: Direction | Sequence[Direction] = "asc"
    ) -> LazyFrame:
        """Order the rows by one field or several. Ties keep their order, and nulls come last."""
        return self._then(Sort(self.plan, Arguments("sort").order("field", field, direction)))

    def limit(self, count: int, offset: int = 0) -> LazyFrame:
        """At most `count` rows, after the first `offset`."""
        given = Arguments("limit")
        return self._then(
            Limit(self.plan, given.count("count", count), given.count("offset", offset))
        )

    def dedupe(
        self,
        fields: FieldsLike | None = None,
        order_by: FieldsLike | None = None,
        direction: Direction | Sequence[Direction] = "asc",
    ) -> LazyFrame:
        """The first row of each key, and every row with a null key part.

        With no fields, the first of each set of equal rows.
        """
        from incql.ir import steps

        given = Arguments("dedupe")
        if order_by is None and direction != "asc":
            raise given.refusal("direction", "needs `order_by`")
        keys = () if fields is None else given.expressions("fields", fields)
        order = () if order_by is None else given.order("order_by", order_by, direction)
        return self._then(steps.Dedupe(self.plan, keys, order))

    def aggregate(
        self,
        group_by: FieldsLike = (),
        metric: Literal["count", "sum", "avg"] = "count",
        field: FieldLike | None = None,
        output: FieldLike | None = None,
    ) -> LazyFrame:
        """One row for each group, with a "count", "sum" or "avg". `group_by().agg()` does more."""
        given = Arguments("aggregate")
        given.choice("metric", metric, *_METRICS)
        if field is None and metric != "count":
            raise given.refusal("field", f"is needed for the metric {metric}")
        read = [] if field is None else [as_field(field)]
        default_name = "_".join([metric, *map(output_name, read)])
        name = default_name if output is None else given.new_name("output", output)
        return self.group_by(group_by).agg(call_function(_METRICS[metric], *read).alias(name))

    def join(
        self,
        right: object,
        left_key: FieldsLike | None = None,
        right_key: FieldsLike | None = None,
        join_type: JoinType = "inner",
        *,
        conditions: Sequence[object] | None = None,
        key_type: Literal["auto", TypeName] = "auto",
        strategy: Strategy = "auto",
        case_sensitive: bool = True,
        trim_strings: bool = False,
        nulls_equal: bool = False,
        right_prefix: str = "right_",
        validate: Cardinality = "many_to_many",
    ) -> LazyFrame:
        """Pair rows whose keys are equal. A right column whose name is taken gets the prefix.

        A "semi" join keeps the left rows that have a match, each once, and an "anti" join those
        that have none. Neither adds a column.
        `validate` refuses a key that repeats on a side that it calls "one". `strategy` is a
        hint that never changes the result, and the engine is free to ignore it.
        """
        from incql.ir import steps

        given = Arguments("join")
        given.choice("strategy", strategy, *get_args(Strategy))
        step = steps.KeyJoin(
            self.plan,
            as_frame(right).plan,
            given.choice("join_type", join_type, *get_args(JoinType)),
            given.key_pairs(left_key, right_key, conditions),
            given.choice("key_type", key_type, "auto", *TYPE_NAMES),
            given.flag("case_sensitive", case_sensitive),
            given.flag("trim_strings", trim_strings),
            given.flag("nulls_equal", nulls_equal),
            given.text("right_prefix", right_prefix),
            given.choice("validate", validate, *get_args(Cardinality)),
        )
        return self._then(step)

    def union(self, *others: object) -> LazyFrame:
        """These rows, then those of the others, duplicates included. Columns match by name."""
        from incql.ir import steps

        plans = [as_frame(other).plan for each in others for other in listed(each)]
        if not plans:
            raise DeclarationError("union() needs at least one other relation")
        return self._then(reduce(steps.Union, plans, self.plan))

    def _then(self, plan: Relation) -> LazyFrame:
        return evolve(self, plan=plan)


@frozen
class GroupedFrame:
    frame: LazyFrame
    keys: Outputs

    def agg(self, *aggregates: FieldsLike, **named: object) -> LazyFrame:
        """One row for each group: its keys, then these aggregates."""
        outputs = named_outputs(aggregates, named, "agg()")
        _refuse_repeats((*self.keys, *outputs), "agg()")
        return evolve(self.frame, plan=Aggregate(self.frame.plan, self.keys, outputs))


def as_frame(data: object) -> LazyFrame:
    """A LazyFrame, a path, a table or column of another library, or Python's own collections."""
    if isinstance(data, LazyFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return LazyFrame(Scan(FileSource(os.fspath(data))))
    return LazyFrame(Scan(in_memory_table(data)))


def label_in_ids(frame: LazyFrame) -> str:
    """Ids know a table that was handed in by its fingerprint, where reports say kind and shape."""
    label = frame.label
    for source in sources_in([frame.plan])[:1]:
        if isinstance(source, InMemoryTable) and label.startswith(source.label):
            return source.text + label.removeprefix(source.label)
    return label


def is_relation(value: object) -> bool:
    """Whether it is a table of some library. A string is not, though a path can name one."""
    marks = ("__arrow_c_stream__", "scanner", "collect_schema")
    return isinstance(value, LazyFrame | os.PathLike) or any(
        hasattr(type(value), mark) for mark in marks
    )


def row_condition(condition: object, place: str) -> Expr:
    node = value_node(condition) if isinstance(condition, bool) else as_field(condition).node
    if is_condition(node) is False:
        raise DeclarationError(f"{place} needs a condition, and `{print_expression(node)}` is none")
    return per_row(node, place)


def named_outputs(fields: object, named: dict[str, object], place: str) -> Outputs:
    outputs = [(output_name(value), value.node) for value in as_fields(fields)]
    for name, value in named.items():
        outputs.append(
            (name, as_field(value).node if isinstance(value, str) else value_node(value))
        )
    if not outputs:
        raise DeclarationError(f"{place} needs at least one column")
    _refuse_repeats(tuple(outputs), place)
    return tuple(outputs)


def _refuse_repeats(outputs: Outputs, place: str) -> None:
    seen: set[str] = set()
    for name, _ in outputs:
        if name in seen:
            raise DeclarationError(f"{place} would make two columns named `{name}`; use alias()")
        seen.add(name)
