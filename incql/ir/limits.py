"""The sizes past which input is refused."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

MAX_SCRIPT_BYTES = 10_000_000
MAX_NESTING = 100
MAX_ASSERTIONS = 10_000
MAX_COLUMNS = 10_000
MAX_LINE_BYTES = 64 * 1024 * 1024
# Terms of one expression, counting a shared part as often as SQL must repeat it.
MAX_EXPRESSION_TERMS = 1_000_000

_FRAMES_PER_LEVEL = 100


@contextmanager
def room_for_nesting() -> Iterator[None]:
    """Let Python recurse as deep as `MAX_NESTING` levels of binding and rendering need."""
    before = sys.getrecursionlimit()
    needed = MAX_NESTING * _FRAMES_PER_LEVEL
    if before >= needed:
        yield
        return
    sys.setrecursionlimit(needed)
    try:
        yield
    finally:
        sys.setrecursionlimit(before)
