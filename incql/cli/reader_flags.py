"""The flags that say how to read the files that the command line names."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from incql.cli.flags import Flags

if TYPE_CHECKING:
    from incql.frame.lazy import LazyFrame
    from incql.session.session import Session

READER_FLAGS: tuple[Any, ...] = ()


def file_of(session: Session, location: str, flags: Flags) -> LazyFrame:
    return session.read(location)
