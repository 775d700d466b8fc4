"""YAML in which a scalar keeps the meaning it was written with, and a map knows its lines."""

from __future__ import annotations

import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NoReturn

import yaml

from incql.importers.faults import invalid
from incql.importers.placed import Numeral, PlacedList, PlacedMap
from incql.ir.limits import MAX_NESTING, MAX_SCRIPT_BYTES

_CORE = "tag:yaml.org,2002:"
_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
    ".inf": Decimal("inf"),
    "-.inf": Decimal("-inf"),
    ".nan": Decimal("nan"),
}
_NUMBER = re.compile(r"-?(?:0|[1-9][0-9]{0,400})(\.(?:0|[0-9]*[1-9]))?")
_NUMERAL = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,3})?")
_HARMLESS_TAGS = (None, "!", *(_CORE + name for name in ("str", "map", "seq")))


def _scalar(event: Any) -> object:
    text: str = event.value
    if event.style or event.tag:
        return text
    if text in _CONSTANTS:
        return _CONSTANTS[text]
    if number := _NUMBER.fullmatch(text):
        return Decimal(text) if number[1] else int(text)
    return Numeral(text) if _NUMERAL.fullmatch(text) else text


class _Builder:
    """Builds values from the parser's events, so no tag can construct an object."""

    def __init__(self, text: str, source: str) -> None:
        self._events: Iterator[Any] = yaml.parse(
            text, getattr(yaml, "CBaseLoader", yaml.BaseLoader)
        )
        self._source = source
        self._anchors: dict[str, tuple[object, int]] = {}
        self._size = 0  # In characters, with aliases expanded.

    def _refuse(self, event: Any, message: str) -> NoReturn:
        raise invalid(message, self._source, event.start_mark.line + 1)

    def document(self) -> object:
        documents = []
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), 0)
                documents += [] if value is None else [value]
                if len(documents) > 1:
                    self._refuse(event, "a rule file holds one YAML document, and this is a second")
        return documents[0] if documents else []

    def _value(self, event: Any, depth: int) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                self._refuse(event, f"the alias *{event.anchor} names no finished anchor")
            aliased, size = self._anchors[str(event.anchor)]
            self._size += size
            if self._size > MAX_SCRIPT_BYTES:
                limit = f"{MAX_SCRIPT_BYTES // 1_000_000} MB at most, with its aliases expanded"
                self._refuse(event, f"a rule file may have {limit}")
            return aliased
        if event.tag not in _HARMLESS_TAGS:
            self._refuse(event, f"the tag {event.tag.replace(_CORE, '!!')} is not allowed")
        if depth > MAX_NESTING:
            self._refuse(event, f"lists and maps may nest {MAX_NESTING} levels deep at most")
        before = self._size
        self._size += 2
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
            self._size += len(event.value)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._list(depth)
        else:
            value = self._map(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - before
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _list(self, depth: int) -> PlacedList:
        made = PlacedList()
        for item in self._members():
            made.lines.append(item.start_mark.line + 1)
            made.append(self._value(item, depth + 1))
        return made

    def _map(self, start: Any, depth: int) -> PlacedMap:
        made, merged = PlacedMap(start.start_mark.line + 1), []
        for key in self._members():
            if not isinstance(key, yaml.ScalarEvent):
                self._refuse(key, "a key must be text")
            if key.value in made.key_lines:
                first = made.key_lines[key.value]
                self._refuse(key, f"the key `{key.value}` is given twice, first on line {first}")
            made.key_lines[key.value] = key.start_mark.line + 1  # type: ignore[union-attr]
            self._size += len(key.value)
            value = self._value(next(self._events), depth + 1)
            if key.value == "<<" and not key.style:
                merged = value if isinstance(value, list) else [value]
                if not all(isinstance(each, dict) for each in merged):
                    self._refuse(key, "`<<` merges a map, or a list of maps")
            else:
                made[key.value] = value
        for other in merged:
            made.update({name: value for name, value in other.items() if name not in made})
        return made


def parse_yaml(text: str, source: str) -> object:
    try:
        return _Builder(text, source).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        reason = " ".join(filter(None, (error.problem, error.context)))
        line = mark.line + 1 if mark else None
    except yaml.reader.ReaderError as error:
        reason, line = error.reason, text.encode().count(b"\n", 0, error.position) + 1
    raise invalid(f"this is not YAML: {reason}", source, line)


class _Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
    def ignore_aliases(self, data: object) -> bool:
        return True


def _text_node(dumper: Any, text: str) -> Any:
    # YAML 1.1 leaves `09` and `1e3` bare, and only this style has escapes.
    style = '"' if _NUMERAL.fullmatch(text) or not text.isprintable() else None
    return dumper.represent_scalar(_CORE + "str", text, style=style)


def _float_node(dumper: Any, number: float) -> Any:
    digits = f"{Decimal(repr(number)):f}"
    return dumper.represent_scalar(_CORE + "float", digits if "." in digits else f"{digits}.0")


_Dumper.add_representer(str, _text_node)
_Dumper.add_representer(float, _float_node)


def print_yaml(value: object) -> str:
    text: str = yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)
    return text
