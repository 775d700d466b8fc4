"""Importing an optional dependency on first use."""

from __future__ import annotations

import importlib
from typing import Any

from incql.ir.errors import IncqlError


def _packages_of(extra: str) -> str:
    """They install the same way, whether IncQL came from a clone, a wheel or a git URL."""
    from importlib.metadata import requires

    listed = (each.partition(";") for each in requires("incql") or ())
    return " ".join(f'"{package.strip()}"' for package, _, when in listed if f"'{extra}'" in when)


def import_extra(module: str, extra: str, purpose: str) -> Any:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise IncqlError(
            f"{purpose} needs {error.name}, from the extra `{extra}`; "
            f"install it with: pip install {_packages_of(extra)}",
            code="extra.missing",
        ) from error
