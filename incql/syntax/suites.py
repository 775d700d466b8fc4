"""The scripts that a path names."""

from __future__ import annotations

import os
from pathlib import Path

from incql.ir.errors import SourceError
from incql.syntax.text import Script


def scripts_at(path: str | os.PathLike[str]) -> list[Script]:
    """One script, or every `.incql` file under a folder, in the order of their paths."""
    folder = Path(path)
    if not folder.is_dir():
        return [Script.read(folder)]
    files = sorted(
        file
        for file in folder.rglob("*.incql")
        if file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    )
    if not files:
        raise SourceError(f"the folder {folder} holds no .incql script", code="source.not_found")
    return [Script.read(file) for file in files]
