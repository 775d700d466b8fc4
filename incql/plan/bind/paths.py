"""The parts of lists, structs and JSON.

A JSON value is bound as its text, in a type that says what more is known of it. A JSON file
states its arrays' types. Any other JSON value is text that converts where it is used.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from attrs import evolve

from incql.ir import conversions, types
from incql.ir.build import NULL, all_of, call, is_null, is_present, when
from incql.ir.errors import PlanError, without_hint
from incql.ir.expressions import Call, Cast, Expr
from incql.ir.names import ColumnNames
from incql.ir.paths import SPELLED_NUMBER, json_steps
from incql.ir.printing import print_expression, shortened
from incql.ir.tables import TableColumn
from incql.ir.types import DataType, Field, Kind
from incql.plan.bind.bound import Bound, Taint, constant, derived, merged, of_column, stray_taint
from incql.plan.bind.coercion import as_integer, as_string, convert_text, text_of, wrong_type

_FROM_TEXT = 'for JSON in text, write json_value(.text, "$.key"); for parts, split(.text, ",")'


def _labelled(parent: Bound, step: str) -> str | None:
    return parent.column and parent.column + step


def _stored(value: Expr, of: DataType, label: str | None) -> Bound:
    value = Cast(value, of) if of.is_uuid or of.levels else value
    return evolve(of_column(TableColumn(label or "", of, value)), column=label)


def _within(parent: Bound, part: Bound) -> Bound:
    """What left a whole unknown leaves its parts so."""
    lost = derived(NULL, types.NULL_TYPE, parent)
    return evolve(part, nans=merged(lost.nans, part.nans), strays=merged(lost.strays, part.strays))


def _parsed(value: Bound) -> Expr:
    """The engine's own JSON value. It is null for a text that is no JSON."""
    match value.value:
        case Call("json_text", (parsed,)):
            return parsed
    is_valid = value.type.is_list or value.type.kind is Kind.OTHER
    return call("as_json" if is_valid else "parse_json", value.value)


def _of_json(parsed: Expr, of: DataType, label: str | None) -> Bound:
    text = Bound(call("json_text", parsed), types.TEXT, column=label)
    if of.is_json:
        return evolve(text, type=of)
    if of.kind is Kind.TEXT:
        return text
    if of.kind is Kind.DECIMAL:
        return evolve(convert_text(text, of, "UTC"), written=text.value)
    value = conversions.from_text(text.value, of)
    return evolve(
        _stored(value, of, label),
        written=text.value,
        strays=(stray_taint(text.value, value, label, of),),
    )


def field_of(struct: Bound, field: Field, label: str | None) -> Bound:
    if struct.type.is_json:
        return _of_json(call("json_member", _parsed(struct), field.name), field.type, label)
    return _stored(call("field", struct.value, field.name), field.type, label)


def has_members(of: DataType) -> bool:
    return of.kind is Kind.STRUCT or of.is_json or of.is_list


def member(whole: Bound, name: str) -> Bound:
    """A field of a struct, or the value of a JSON object's key."""
    of = whole.trusted().type
    if of.kind is Kind.NULL:
        return evolve(whole, column=_labelled(whole, f".{name}"))
    if of.is_list:
        raise PlanError(
            f"`{whole.column or 'the value'}` is a list, which has no field `{name}`",
            code="type.mismatch",
            hint=f"write [].{name} for that of each element, or [0].{name} for the first",
        )
    if of.is_any_json:
        field = Field(name, types.JSON)
    elif of.kind is Kind.STRUCT or of.is_json:
        by_name = {each.name: each for each in of.fields or of.members}
        field = by_name[ColumnNames(by_name).require(name)]
    else:
        raise _no_parts(whole, "a struct or JSON")
    return _within(whole, field_of(whole, field, _labelled(whole, f".{field.name}")))


def dotted_member(whole: Bound, path: str) -> Bound:
    """The field of that whole name, else the one that its parts name in turn."""
    names = ColumnNames(each.name for each in whole.type.fields or whole.type.members)
    if names.find(path) is None:
        for dot in reversed([i for i, character in enumerate(path) if character == "."]):
            if whole.type.is_any_json or names.find(path[:dot]) is not None:
                parent = dotted_member(whole, path[:dot])
                if has_members(parent.type):
                    return dotted_member(parent, path[dot + 1 :])
    return member(whole, path)


def _no_parts(value: Bound, wanted: str) -> PlanError:
    is_text = value.type.kind is Kind.TEXT
    error = wrong_type(value, wanted)
    return PlanError(without_hint(error), code=error.code, hint=_FROM_TEXT if is_text else None)


class Items:
    """A list as the engine holds it. `whole` has its taints: JSON that is no list is a stray."""

    def __init__(self, value: Bound) -> None:
        of, self._value = value.trusted().type, value
        self.whole = value
        if of.is_json:
            items = call("json_items", _parsed(value))
            no_list = all_of(is_present(value.value), is_null(items))
            stray = Taint(no_list, value.column, value.value, "a list")
            self.whole = evolve(value, value=items, strays=merged(value.strays, [stray]))
        elif of.kind is Kind.NULL:
            self.whole = evolve(value, value=call("split", Cast(NULL, types.TEXT), ","))
        elif not of.is_list:
            raise _no_parts(value, "a list")
        self.value = self.whole.value

    @property
    def strays(self) -> tuple[Taint, ...]:
        """The cells that stand where the list should be."""
        return merged(taint.only(is_null(self.value)) for taint in self.whole.faults())

    @property
    def held_type(self) -> DataType | None:
        """That of an element as the engine holds it."""
        return types.PARSED_JSON if self._value.type.is_json else self._value.type.element

    def element(self, held: Expr, step: str) -> Bound:
        """`step` is what an address shows of it after the list's name, such as `[0]`."""
        of, label = self._value.type, _labelled(self._value, step)
        if of.is_json:
            return _of_json(held, of.element or types.JSON, label)
        if of.element is None or of.element.kind is Kind.NULL:
            return Bound(NULL, types.NULL_TYPE, column=label)
        if of.element.native == SPELLED_NUMBER:
            text = Bound(held, types.TEXT, column=label)
            return evolve(convert_text(text, types.FLOAT64, "UTC"), written=held)
        return _stored(held, of.element, label)


def element_at(value: Bound, index: Bound, *, shown: str) -> Bound:
    items, index = Items(value), as_integer(index)
    element = items.element(call("element_at", items.value, index.value), f"[{shown}]")
    return _within(items.whole, _within(index, element))


def json_value(text: Bound, path: Bound) -> Bound:
    if text.type.kind is Kind.OTHER and text.type.is_json:
        value = evolve(text, type=types.JSON, value=call("json_text", _parsed(text)))
    else:
        text = text if text.type.is_json else _as_json_text(text)
        parsed = _parsed(text)
        stray = Taint(
            all_of(is_present(text.value), is_null(parsed)), text.column, text.value, "JSON"
        )
        value = _within(text, _of_json(parsed, types.JSON, text.column))
        value = evolve(value, strays=merged(value.strays, [stray]))
    for step in json_steps(str(path.constant)):
        if isinstance(step, str):
            value = member(value, step)
        else:
            # As in a JSON path, an index of anything but a list finds nothing.
            value = evolve(element_at(value, constant(step), shown=str(step)), strays=value.strays)
    return value


def _as_json_text(value: Bound) -> Bound:
    if not value.type.is_list and value.type.kind is not Kind.STRUCT:
        return as_string(value)
    raise PlanError(
        without_hint(wrong_type(value, "JSON text")),
        code="type.mismatch",
        hint="its parts need no json_value(): write .name.key, or .name[0]",
    )


def split(text: Bound, delimiter: Bound) -> Bound:
    if not delimiter.constant:
        raise PlanError("split() needs a delimiter that is not empty")
    text = as_string(text)
    parts = derived(call("split", text.value, delimiter.value), types.list_of(types.TEXT), text)
    return evolve(parts, column=text.column)


def _or_by_size(
    value: Bound, of_size: Callable[[Expr], Expr], of_text: Callable[[Expr], Expr], of: DataType
) -> Bound:
    """JSON of no stated type may be a list in one row, and text in the next."""
    answer = of_size(call("list_length", Items(value).value))
    if not value.type.is_list:
        is_text = value.type.kind is Kind.TEXT
        text = value.value if is_text else call("json_text", _parsed(value))
        answer = call("coalesce", answer, of_text(text))
    return derived(answer, of, value)


def may_be_list(value: Bound) -> bool:
    return value.type.is_list or value.type.is_any_json


def length(value: Bound) -> Bound:
    """The elements of a list, or the characters of any other value's text."""
    if may_be_list(value):
        return _or_by_size(value, lambda size: size, lambda t: call("length", t), types.INTEGER)
    text = text_of(value)
    return derived(call("length", text.value), types.INTEGER, text)


def is_empty(value: Bound) -> Bound:
    def is_blank(text: Expr) -> Expr:
        return call("eq", conversions.trimmed(text), "")

    return _or_by_size(value, lambda size: call("eq", size, 0), is_blank, types.BOOLEAN)


def bind_part(node: Call, operands: Sequence[Bound]) -> Bound | None:
    """The value of a call that looks into a list, a struct or JSON; None for any other call."""
    match node.function:
        case "each":
            raise PlanError(
                f"`{shortened(print_expression(node))}` stands for many elements, "
                "and this place takes one value of a row",
                code="plan.elements",
                hint="take an aggregate of them, such as max() or count_if(), "
                "or explode() the list first",
            )
        case "member":
            return member(operands[0], str(operands[1].constant))
        case "element_at":
            return element_at(*operands, shown=shortened(print_expression(node.arguments[1])))
        case "json_value":
            return json_value(*operands)
        case "split":
            return split(*operands)
        case "size":
            return length(*operands)
        case "length" if may_be_list(operands[0]):
            return length(*operands)
        case "is_blank" if may_be_list(operands[0]):
            return is_empty(*operands)
    return None


def as_json_number(value: Bound) -> Bound:
    """JSON of no stated type as a number, where it spells one as JSON does; else null."""
    text = when(conversions.matches(value.value, conversions.JSON_NUMBER), value.value)
    return evolve(convert_text(Bound(text, types.TEXT), types.FLOAT64, "UTC"), strays=(), nans=())
