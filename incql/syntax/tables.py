"""The parser's tables: shipped as JSON beside the grammar, since building them is slow.

After a change to the grammar, `python -m incql.syntax.tables` writes them again.
"""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import lark
from lark import Lark, Token
from lark.grammar import Rule
from lark.lexer import TerminalDef

_PACKAGE = Path(__file__).parent.parent


class _KeepDots:
    """Tells Lark to lex `DOT`, which no rule names, since the post-lexer retags each one."""

    always_accept = ("DOT",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


def _grammar_file() -> Path:
    # A wheel holds the grammar inside the package; a checkout has it beside the package.
    places = (folder / "grammar" / "incql.lark" for folder in (_PACKAGE, _PACKAGE.parent))
    return next(place for place in places if place.is_file())


def tables_file() -> Path:
    return _grammar_file().with_suffix(".tables.json")


def grammar_text() -> str:
    return _grammar_file().read_text(encoding="utf-8")


def origin() -> dict[str, str]:
    """What tables must have been built from, to be of use."""
    digest = hashlib.sha256(grammar_text().encode()).hexdigest()
    return {"grammar_sha256": digest, "lark": lark.__version__}


def build_parser(*, strict: bool = False) -> Lark:
    return Lark(
        grammar_text(),
        start="script",
        parser="lalr",
        lexer="basic",
        postlex=_KeepDots(),
        strict=strict,
    )


def _with_number_keys(pairs: list[tuple[str, Any]]) -> dict[object, Any]:
    return {int(key) if key.isdecimal() else key: value for key, value in pairs}


def load_parser(file: Path) -> Lark | None:
    """None where the tables are missing, damaged, or of another grammar or Lark."""
    try:
        saved = json.loads(file.read_bytes(), object_pairs_hook=_with_number_keys)
        # Lark unpickles a file, but takes a dict as it is.
        return Lark.load(dict(saved["tables"])) if saved["origin"] == origin() else None
    except (OSError, ValueError, LookupError, TypeError):
        return None


def save_parser(file: Path) -> None:
    data, memo = build_parser().memo_serialize([TerminalDef, Rule])
    data["options"] = {**data["options"], "postlex": None}
    saved = {"origin": origin(), "tables": {"data": data, "memo": memo}}
    file.write_text(json.dumps(saved, separators=(",", ":")) + "\n", encoding="utf-8")


if __name__ == "__main__":
    save_parser(tables_file())
