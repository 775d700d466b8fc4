"""The sizes past which input is refused."""

import sys
import threading

MAX_SCRIPT_BYTES = 10_000_000
MAX_NESTING = 100
MAX_ASSERTIONS = 10_000
MAX_COLUMNS = 10_000
MAX_LINE_BYTES = 64 * 1024 * 1024
# Terms of one expression, counting a part each time that it is used.
MAX_EXPRESSION_TERMS = 1_000_000

_FRAMES_NEEDED = 100 * MAX_NESTING


class _RoomForNesting:
    """Lets Python recurse as deep as `MAX_NESTING` levels of binding and rendering need.

    The limit is the whole process's, so it goes back only when the last thread has left.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = self._before = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._before = sys.getrecursionlimit()
            self._users += 1
            sys.setrecursionlimit(max(sys.getrecursionlimit(), _FRAMES_NEEDED))

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users and sys.getrecursionlimit() == _FRAMES_NEEDED:
                sys.setrecursionlimit(self._before)


ROOM_FOR_NESTING = _RoomForNesting()
