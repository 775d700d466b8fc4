"""The errors of a query, in the same words on every engine."""

from __future__ import annotations

from incql.ir.errors import EngineError, IncqlError
from incql.ir.printing import shortened


def one_line(text: object) -> str:
    return shortened(" ".join(str(text).split()), 400)


def query_failed(title: str, detail: str) -> EngineError:
    return EngineError(f"{title} could not run the query", detail=detail)


def overflow(detail: str) -> EngineError:
    return EngineError("a number overflows its type", detail=detail)


def has_known_cause(error: IncqlError) -> bool:
    """Such as a timeout or a full disk. Any other failure of a scan may be its file's fault."""
    return error.code != EngineError.code
