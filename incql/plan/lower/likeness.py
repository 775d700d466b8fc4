"""How two texts that print alike differ."""

from __future__ import annotations

import unicodedata
from functools import lru_cache

# Letters of other scripts that look like Latin ones, and marks that look like those of ASCII.
_LOOKALIKES = str.maketrans(
    "\u0410\u0412\u0415\u041a\u041c\u041d\u041e\u0420\u0421\u0422\u0425"
    "\u0430\u0435\u043e\u0440\u0441\u0443\u0445\u0456\u0458\u0455"
    "\u0391\u0392\u0395\u0396\u0397\u0399\u039a\u039c\u039d\u039f\u03a1\u03a4\u03a5\u03a7\u03bf"
    "\u2010\u2012\u2013\u2212\u2018\u2019\u201c\u201d",
    "ABEKMHOPCTXaeopcyxijsABEZHIKMNOPTYXo----''\"\"",
)
_MOST_NAMED = 3
LOOKS_THE_SAME = " (the value looks the same, but "


def _is_plain(text: str) -> bool:
    return text.isascii() and text.isprintable() and " " not in text


def _as_printed(text: str) -> str:
    if _is_plain(text):
        return text
    spaced = " ".join(unicodedata.normalize("NFKC", text).split())
    seen = (each for each in spaced if unicodedata.category(each) not in ("Cc", "Cf"))
    return "".join(seen).strip().translate(_LOOKALIKES)


@lru_cache(maxsize=16)
def _all_printed(texts: tuple[str, ...]) -> tuple[str, ...]:
    return texts if _is_plain("".join(texts)) else tuple(map(_as_printed, texts))


def _named(characters: str) -> str:
    names = [f"U+{ord(c):04X} {unicodedata.name(c, '')}".strip() for c in characters[:_MOST_NAMED]]
    return ", ".join(names) + ", …" * (len(characters) > _MOST_NAMED)


def _shared_start(first: str, second: str) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (a, b) in pairs if a != b), min(len(first), len(second)))


def hidden_difference(observed: str, wanted: tuple[str, ...]) -> str:
    """Words for the end of `expected`; empty unless one that is wanted only looks the same."""
    printed = _as_printed(observed) if wanted else ""
    forms = _all_printed(wanted)
    if printed not in forms or observed in wanted:
        return ""
    alike = wanted[forms.index(printed)]
    start = _shared_start(observed, alike)
    rests = observed[start:], alike[start:]
    end = _shared_start(*(rest[::-1] for rest in rests))
    has, lacks = (_named(rest[: len(rest) - end]) for rest in rests)
    how = f"has {has} for {lacks}" if has and lacks else f"has {has}" if has else f"lacks {lacks}"
    return f"{LOOKS_THE_SAME}{how} at character {start + 1})"
