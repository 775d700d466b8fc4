"""The file of known violations: a line that states the format, then a sorted line for each."""

from __future__ import annotations

import json
from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from incql.ir.errors import SourceError
from incql.outputs.files import replacing
from incql.readers.decoding import UndecodableError, text_of

FORMAT_VERSION = 1
_FORMAT = "known_violations"
Cells = Mapping[str, str | None]
_encoded = json.JSONEncoder(ensure_ascii=False, sort_keys=True).encode


class Owner(NamedTuple):
    """The check that an entry belongs to."""

    relation: str
    check: str


# Several rows can have the same key and value, and each has an entry of its own.
Entries = dict[Owner, Counter[str]]


def entry_of(key: Cells, value: Cells) -> str:
    """The end of a violation's line."""
    return f'"key": {_encoded(key)}, "value": {_encoded(value)}}}'


def _visible(line: str) -> str:
    """The same JSON, with nothing that an editor hides, or takes for the end of a line."""
    if line.isprintable():
        return line
    return "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in line)


def _invalid(path: str, line: int, fault: str, hint: str | None = None) -> SourceError:
    return SourceError(f"{path}:{line}: {fault}", code="known.invalid", hint=hint)


def _refuse_other_format(path: str, number: int, line: str) -> None:
    try:
        version = json.loads(line)[_FORMAT]
    except (ValueError, KeyError, TypeError, RecursionError):
        raise _invalid(path, number, "this is no file of known violations") from None
    if version != FORMAT_VERSION:
        fault = f"the format is version {version}, and this IncQL reads {FORMAT_VERSION}"
        raise _invalid(path, number, fault, "upgrade IncQL")


def _text(path: str) -> str:
    try:
        return text_of(Path(path).read_bytes())
    except UndecodableError as error:
        raise _invalid(path, error.line, "this is not text", "save the file as UTF-8") from None


def read_entries(path: str) -> Entries:
    if not Path(path).is_file():
        raise SourceError(
            f"there is no file {path}", code="known.invalid", hint="make it with --update-known"
        )
    entries: Entries = defaultdict(Counter)
    numbered = enumerate(_text(path).split("\n"), 1)
    lines = ((number, line) for number, line in numbered if line.strip())
    if first := next(lines, None):
        _refuse_other_format(path, *first)
    for number, line in lines:
        try:
            found = json.loads(line)
            owner = Owner(found["relation"], found["check"])
            entries[owner][entry_of(found["key"], found["value"])] += 1
            is_valid = type(owner.relation) is type(owner.check) is str
        except (ValueError, KeyError, TypeError, RecursionError):
            is_valid = False
        if not is_valid:
            is_conflict = line.startswith(("<<<<<<<", "=======", ">>>>>>>"))
            fault = "a merge is not resolved" if is_conflict else "the line is no known violation"
            raise _invalid(path, number, fault, "mend or remove the line")
    return entries


def write_entries(path: str, entries: Entries) -> None:
    lines: list[str] = []
    for (relation, check), own in entries.items():
        start = f'{{"relation": {_encoded(relation)}, "check": {_encoded(check)}, '
        lines += (_visible(start + entry) for entry in own.elements())
    lines.sort()
    with replacing([path]) as [draft], draft.open("w", encoding="utf-8", newline="") as file:
        file.writelines(f"{line}\n" for line in (_encoded({_FORMAT: FORMAT_VERSION}), *lines))
