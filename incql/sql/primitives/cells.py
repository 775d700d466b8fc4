"""The primitives that type the cells of text files."""

from sqlglot import exp

from incql.sql.nodes import Builder, Node, function


def _struct(*names_and_values: Node) -> Node:
    pairs = zip(names_and_values[::2], names_and_values[1::2], strict=True)
    return exp.Struct(expressions=[exp.PropertyEQ(this=n, expression=v) for n, v in pairs])


PRIMITIVES: dict[str, Builder] = {
    "pad_left": function("lpad"),
    # What the numbered group of a constant pattern matched, or empty text.
    "regexp_group": function("regexp_extract"),
    # Constant names and their values in turn.
    "struct_of": _struct,
}
