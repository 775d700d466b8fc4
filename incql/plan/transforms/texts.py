"""Steps that rewrite text. They read a cell of a text file as it was written."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable
from functools import cache

from attrs import evolve

from incql.ir import conversions, patterns, steps, types
from incql.ir.build import NULL, all_of, any_of, call, case, concatenated, is_null, when
from incql.ir.expressions import Cast, Column, Expr, Literal
from incql.plan.bind.bound import Bound, derived, nan_taint, stray_taint, tainted
from incql.plan.bind.coercion import as_number, as_string, text_of
from incql.plan.bind.relations import BoundRelation, RelationBinder, bind_node, setting_columns
from incql.plan.bind.scalars import bind_function
from incql.plan.transforms.columns import refuse_taken, without_columns

_EMPTY = Literal("")
_ACCENTS = "".join(map(chr, range(0x300, 0x370)))
# Unicode has no accented Latin, Greek or Cyrillic letter from here on.
_END_OF_ACCENTED = 0x2200


@cache
def _unaccented_letters(end: int) -> dict[str, str]:
    parts = {c: unicodedata.normalize("NFD", c) for c in map(chr, range(0xC0, end)) if c.isalpha()}
    return {c: p[0] for c, p in parts.items() if len(p) > 1 and not p[1:].strip(_ACCENTS)}


def _remove_accents(text: Expr) -> Expr:
    def translated(end: int, removed: str) -> Expr:
        letters = _unaccented_letters(end)
        return call("translate", text, "".join(letters) + removed, "".join(letters.values()))

    # A translation costs as much as its table is long, so most text takes a short cut.
    return case(
        (conversions.matches(text, patterns.portable("[ -~]*")), text),
        (conversions.matches(text, patterns.portable("[ -\u00ff]*")), translated(0x100, "")),
        otherwise=translated(_END_OF_ACCENTED, _ACCENTS),
    )


def _collapse_whitespace(text: Expr) -> Expr:
    return call("replace_matches", text, patterns.portable(f"[{conversions.WHITESPACE}]+"), " ")


_OPERATIONS: dict[str, Callable[[Expr], Expr]] = {
    "trim": conversions.trimmed,
    "collapse_whitespace": _collapse_whitespace,
    "lower": lambda text: call("lower", text),
    "upper": lambda text: call("upper", text),
    "remove_accents": _remove_accents,
}


def _text_column(source: BoundRelation, field: Column) -> tuple[str, Bound]:
    name = source.columns.names.require(field.name)
    return name, as_string(source.columns.by_name[name])


def respelled(column: Bound, change: Callable[[Expr], Expr], timezone: str) -> Bound:
    """A column of text after a change of its spaces or letters, which no value depends on.

    One that was typed from text keeps its type, and a stray cell that now converts is a value.
    """
    text = as_string(column)
    written = change(text.value)
    if column.written is None:
        return evolve(derived(written, types.TEXT, text), column=column.column)
    if not column.strays:
        return evolve(column, written=written, scanned=None)
    value = call("coalesce", column.value, conversions.from_text(written, column.type, timezone))
    stray = stray_taint(written, value, column.column, column.type)
    strays = (evolve(column.strays[0], when=stray.when, cell=written),)
    nans = (nan_taint(value, column.column),) if column.is_float else ()
    return evolve(column, value=value, written=written, strays=strays, nans=nans)


@bind_node.register
def _clean(plan: steps.Clean, binder: RelationBinder) -> BoundRelation:
    relation = binder.bind(plan.input)
    for operation in plan.operations:
        columns, change = relation.columns, _OPERATIONS[operation]
        names = (columns.names.require(field.name) for field in plan.fields)
        cleaned = {n: respelled(columns.by_name[n], change, binder.clock.timezone) for n in names}
        relation = setting_columns(relation, cleaned, binder)
    return relation


def _in_any_case(text: str) -> str:
    """The pattern of a plain text, whatever the case of its letters."""

    def pattern(character: str) -> str:
        upper = character.upper()
        forms = {character, character.lower(), upper, upper.lower()}
        letters = sorted(form for form in forms if len(form) == 1)
        return f"[{''.join(letters)}]" if len(letters) > 1 else patterns.escape(character)

    return patterns.portable("".join(map(pattern, text)))


def _replaced(text: Expr, plan: steps.Replace) -> Expr:
    find, new = plan.find, plan.replacement
    if plan.match_mode == "contains":
        if plan.case_sensitive:
            return call("replace", text, find, new)
        return call("replace_matches", text, _in_any_case(find), new)
    changed: Expr
    if plan.match_mode == "exact":
        part, changed = text, Literal(new)
    elif plan.match_mode == "starts_with":
        part = call("substring", text, 1, len(find))
        changed = call("concat", new, call("substring", text, len(find) + 1))
    else:
        before = call("greatest", call("subtract", call("length", text), len(find)), 0)
        part = call("substring", text, call("add", before, 1))
        changed = call("concat", call("substring", text, 1, before), new)
    if plan.case_sensitive:
        return when(call("eq", part, find), changed, text)
    return when(call("eq", call("lower", part), call("lower", find)), changed, text)


@bind_node.register
def _replace(plan: steps.Replace, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    name, text = _text_column(source, plan.field)
    replaced = derived(_replaced(text.value, plan), types.TEXT, text)
    relation, before = (
        setting_columns(source, {name: replaced}, binder),
        source.columns.by_name[name],
    )
    if before.written is None or before.doubt or not before.type.is_number:
        return relation
    # As text, 9 would be larger than 1000.
    after = relation.columns.by_name[name]
    is_unchanged = Bound(call("same", after.value, before.written), types.BOOLEAN)
    choice = [is_unchanged, before, as_number(after)]
    numbers = bind_function("if_else", choice, binder.clock)
    return setting_columns(relation, {name: evolve(numbers, written=after.value)}, binder)


def _parts(text: Expr, delimiter: str, count: int) -> list[Expr]:
    """The first parts of a text, then the rest of it."""
    parts: list[Expr] = [call("split_part", text, delimiter, n) for n in range(1, count)]
    if not parts:
        return [text]
    skipped = (call("length", part) for part in parts)
    parts.append(call("substring", text, call("add", *skipped, len(parts) * len(delimiter) + 1)))
    without = call("replace", text, delimiter, "")
    in_delimiters = call("subtract", call("length", text), call("length", without))
    return [
        when(call("ge", in_delimiters, index * len(delimiter)), part) if index else part
        for index, part in enumerate(parts)
    ]


@bind_node.register
def _split(plan: steps.Split, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    name, text = _text_column(source, plan.field)
    refuse_taken(source, plan.outputs, [] if plan.keep_source else [name], "split")
    parts = _parts(text.value, plan.delimiter, len(plan.outputs))
    values = {
        output: derived(conversions.trimmed(part) if plan.trim_parts else part, types.TEXT, text)
        for output, part in zip(plan.outputs, parts, strict=True)
    }
    relation = setting_columns(source, values, binder)
    return relation if plan.keep_source or name in values else without_columns(relation, [name])


def _joined(texts: list[Expr], separator: str, *, skip_empty: bool) -> Expr:
    if not skip_empty:
        pieces = [p for text in texts for p in (Literal(separator), call("coalesce", text, ""))]
        return concatenated([piece for piece in pieces[1:] if piece != _EMPTY])
    led = (
        when(call("ne", conversions.trimmed(text), ""), call("concat", separator, text), _EMPTY)
        for text in texts
    )
    return call("substring", concatenated(list(led)), len(separator) + 1)


@bind_node.register
def _concat(plan: steps.Concat, binder: RelationBinder) -> BoundRelation:
    source = binder.bind(plan.input)
    rows, names = binder.rows(source), source.columns.names
    parts = [rows.bind(part) for part in plan.parts]
    if not plan.overwrites:
        refuse_taken(source, [plan.output], [part.column for part in parts], "concat")
    texts = [text_of(part) for part in parts]
    has_no_text = any_of(
        all_of(*(is_null(text.value) for text in texts)),
        # What was computed from a stray cell is unknown, and must not pass for empty text.
        *(all_of(is_null(text.value), tainted(text.faults())) for text in texts),
    )
    joined = _joined([t.value for t in texts], plan.separator, skip_empty=plan.skip_empty)
    value = derived(when(has_no_text, Cast(NULL, types.TEXT), joined), types.TEXT, *texts)
    output = (plan.overwrites and names.find(plan.output)) or plan.output
    return setting_columns(source, {output: value}, binder)
