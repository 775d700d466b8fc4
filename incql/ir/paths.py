"""Paths into lists, structs and JSON, as a user's expression has them.

`.items[].price` is `member(each(.items), "price")`, and `.items[0]` is `element_at(.items, 0)`.
"""

from __future__ import annotations

import json
import re

from incql.ir.errors import DeclarationError
from incql.ir.expressions import Call, Column, Expr, Literal, calls, walk
from incql.ir.functions import Trait

STEPS = ("each", "element_at", "member")
# The `native` type of a list's elements that an engine holds as the texts of numbers.
SPELLED_NUMBER = "number as text"
# A key, an index, or None for each element.
JsonStep = str | int | None
_JSON_STEP = re.compile(
    r"""\.(?P<name>[^.\["'*\s][^.\[\s]*)"""
    r"""|\."(?P<quoted>(?:[^"\\]|\\.)*)"|\["(?P<listed>(?:[^"\\]|\\.)*)"\]|\['(?P<plain>[^']*)'\]"""
    r"""|\[(?P<index>-?[0-9]{1,9})\]|\[\*?\]"""
)


def is_each(node: Expr) -> bool:
    return isinstance(node, Call) and node.function == "each"


def is_path(node: Expr) -> bool:
    """Whether it is a column, or a part of one."""
    while isinstance(node, Call) and node.function in (*STEPS, "json_value", "split"):
        node = node.arguments[0]
    return isinstance(node, Column)


def takes_dotted_field(node: Expr) -> bool:
    """Whether a script may write `.name` after this call, as it may after a column."""
    return isinstance(node, Call) and node.function in (*STEPS, "json_value")


def member(value: Expr, name: str) -> Expr:
    """A column's name takes its fields with dots, since a column may have the whole name."""
    if isinstance(value, Column):
        return Column(f"{value.name}.{name}")
    return Call("member", (value, Literal(name)))


def _settles_elements(node: Expr) -> bool:
    return calls(node, Trait.ENCLOSES) or calls(node, Trait.WINDOW)


def elements_in(*roots: Expr) -> list[Expr]:
    """The `[]` that no aggregate takes up. That of an inner list comes before its outer one's."""
    return list(dict.fromkeys(filter(is_each, walk(*roots, stop=_settles_elements))))


def json_steps(path: str) -> list[JsonStep]:
    """The steps of a path such as `$.items[0]."unit price"`."""
    steps: list[JsonStep] = []
    at = 1
    while path.startswith("$") and (step := _JSON_STEP.match(path, at)):
        escaped = step["quoted"] if step["listed"] is None else step["listed"]
        try:
            key = step["name"] or step["plain"] if escaped is None else json.loads(f'"{escaped}"')
        except ValueError:
            break
        steps.append(key if step["index"] is None else int(step["index"]))
        at = step.end()
    if not path.startswith("$") or at < len(path):
        raise DeclarationError(
            f"`{path}` is no JSON path",
            hint='it starts with $, and takes .key, ."a key", [0] and [*], as in "$.items[0].sku"',
        )
    return steps


def json_path(text: Expr, path: str) -> Expr:
    """From its first `[*]` on, the path is one of ours, so that it stands for each element."""
    steps = json_steps(path)
    if None not in steps:
        return Call("json_value", (text, Literal(path)))
    first = steps.index(None)
    spelled = (f"[{json.dumps(step, ensure_ascii=False)}]" for step in steps[:first])
    value: Expr = Call("json_value", (text, Literal("$" + "".join(spelled))))
    for step in steps[first:]:
        name = "each" if step is None else "member" if isinstance(step, str) else "element_at"
        value = Call(name, (value,) if step is None else (value, Literal(step)))
    return value
