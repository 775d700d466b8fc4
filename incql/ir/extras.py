"""Importing an optional dependency on first use."""

from __future__ import annotations

import importlib
from typing import Any

from incql.ir.errors import IncqlError


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise IncqlError(
            f'{purpose} needs {error.name}; install it with: pip install "incql[{extra}]"',
            code="extra.missing",
        ) from error
