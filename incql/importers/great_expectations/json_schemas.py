"""A JSON Schema as a query in DuckDB's SQL, since no function of ours tells `1` from `"1"`."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from decimal import Decimal

from incql.checks.arguments import choice, count, text
from incql.frame.column import value_list
from incql.importers.entries import Entry, no_counterpart
from incql.importers.scalars import as_names, as_number
from incql.ir.patterns import portable
from incql.sql.rewriting import identifier_text, string_text

_TYPES = {
    "object": "'OBJECT'",
    "array": "'ARRAY'",
    "string": "'VARCHAR'",
    "boolean": "'BOOLEAN'",
    "null": "'NULL'",
    "number": "'BIGINT', 'UBIGINT', 'DOUBLE'",
}
# By keyword: the type that it is about, and the comparison of that type's measure.
_BOUNDS = {
    "minimum": ("number", ">="),
    "maximum": ("number", "<="),
    "exclusiveMinimum": ("number", ">"),
    "exclusiveMaximum": ("number", "<"),
    "minLength": ("string", ">="),
    "maxLength": ("string", "<="),
    "minItems": ("array", ">="),
    "maxItems": ("array", "<="),
}
_MEASURES = {
    "number": "TRY_CAST(json_extract_string({}, '$') AS DOUBLE)",
    "string": "length(json_extract_string({}, '$'))",
    "array": "json_array_length({})",
}
_NOTES = ("$schema", "$id", "$comment", "title", "description", "default", "examples", "format")


def query_of_schema(column: str, schema: Entry) -> str:
    """All columns, and `fits_json_schema`, which is null where the value is."""
    cell = identifier_text(column, "duckdb", is_exact=True)
    fits = f"CASE WHEN json_valid({cell}) THEN {_fits(cell, schema, 0)} ELSE json_valid({cell}) END"
    return f"SELECT *, {fits} AS fits_json_schema FROM this"


def _quoted(value: str) -> str:
    return string_text(value, "duckdb")


def _joined(terms: Iterable[str], joint: str, empty: str) -> str:
    return f"({f' {joint} '.join(terms) or empty})"


def _is(value: str, kind: str) -> str:
    if kind == "integer":
        return f"({_is(value, 'number')} AND {_MEASURES['number'].format(value)} % 1 = 0)"
    return f"json_type({value}) IN ({_TYPES[kind]})"


def _equals(value: str, other: object) -> str:
    if other is None:
        return _is(value, "null")
    if isinstance(other, str | bool):
        kind = "string" if isinstance(other, str) else "boolean"
        spelled = _quoted(other if isinstance(other, str) else str(other).lower())
        return f"({_is(value, kind)} AND json_extract_string({value}, '$') = {spelled})"
    if not isinstance(other, int | Decimal):
        raise no_counterpart("a list or a map in the `enum` of a JSON Schema")
    return f"({_is(value, 'number')} AND {_MEASURES['number'].format(value)} = {other})"


def _member(value: str, name: str) -> str:
    return f"json_extract({value}, {_quoted('/' + name.replace('~', '~0').replace('/', '~1'))})"


def _fits(value: str, schema: Entry, depth: int) -> str:
    terms = list(_general_terms(value, schema, depth))
    terms += (f"(NOT {_is(value, k)} OR {term})" for k, term in _typed_terms(value, schema, depth))
    schema.refuse_unread(*_NOTES)
    return _joined(terms, "AND", "true")


def _general_terms(value: str, schema: Entry, depth: int) -> Iterator[str]:
    def kinds(given: object) -> list[str]:
        return list(map(choice(*_TYPES, "integer"), given if isinstance(given, list) else [given]))

    if "type" in schema:
        yield _joined((_is(value, kind) for kind in schema.get("type", kinds)), "OR", "false")
    if "enum" in schema:
        yield _joined((_equals(value, v) for v in schema.get("enum", value_list)), "OR", "false")
    if "const" in schema.value:
        yield _equals(value, schema.get("const"))
    yield from (_fits(value, each, depth) for each in schema.children("allOf"))
    if "anyOf" in schema:
        yield _joined((_fits(value, s, depth) for s in schema.children("anyOf")), "OR", "false")
    if "not" in schema:
        yield f"NOT {_fits(value, schema.child('not'), depth)}"


def _typed_terms(value: str, schema: Entry, depth: int) -> Iterator[tuple[str, str]]:
    """Each holds only for the values of one type."""
    for key, (kind, sign) in _BOUNDS.items():
        if (bound := schema.get(key, as_number if kind == "number" else count)) is not None:
            yield kind, f"{_MEASURES[kind].format(value)} {sign} {bound}"
    if "pattern" in schema:
        pattern = _quoted(portable(schema.get("pattern", text)))
        yield "string", f"regexp_matches(json_extract_string({value}, '$'), {pattern})"
    for name in schema.get("required", as_names, []):
        yield "object", f"{_member(value, name)} IS NOT NULL"
    for name in (properties := schema.child("properties")):
        member = _member(value, name)
        yield "object", f"{member} IS NULL OR {_fits(member, properties.child(name), depth)}"
    if (others := schema.get("additionalProperties", default=True)) is False:
        known = ", ".join(map(_quoted, properties))
        yield "object", f"list_has_all([{known}], json_keys({value}))"
    elif others is not True:
        raise no_counterpart("a schema for `additionalProperties`")
    if "items" in schema:
        item = f"item_{depth}"
        fails = f"lambda {item}: NOT {_fits(item, schema.child('items'), depth + 1)}"
        yield "array", f"len(list_filter(json_extract({value}, '$[*]'), {fails})) = 0"
