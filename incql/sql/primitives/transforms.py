"""The primitives of transforms and classifiers."""

from incql.sql.nodes import Builder, Node, cast, function, invoke, string


def _replace_matches(text: Node, pattern: Node, replacement: Node) -> Node:
    plain = invoke("replace", replacement, string("\\"), string("\\\\"))
    return invoke("regexp_replace", text, pattern, plain, string("g"))


PRIMITIVES: dict[str, Builder] = {
    # (text, pattern, replacement): the text with every match replaced. The pattern is a constant,
    # as `ir.patterns.portable` writes it, that never matches empty text. The replacement is a
    # constant and plain text: neither `\1` nor `$1` means anything in it.
    "replace_matches": _replace_matches,
    # (text, delimiter, n): part n, from 1, of the text cut at each plain delimiter, which is
    # never empty. Past the last part it is empty text. Part -1 is the last.
    "split_part": function("split_part"),
    # (text, old, new): each character of `old` becomes the one at its place in `new`, or is
    # removed where `new` is too short to have one. Both are constants.
    "translate": function("translate"),
    # An integer from 0 to 255 as an unsigned byte, or else as the smallest type that holds it.
    "to_byte": lambda code: cast(code, "UTINYINT"),
}
