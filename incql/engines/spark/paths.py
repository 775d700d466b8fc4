"""Paths as Spark takes and reports them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from incql.ir.errors import UnsupportedError

# A cluster may be set to skip what it cannot read, which would pass rows that were never checked.
STRICTLY = {"ignoreCorruptFiles": False, "ignoreMissingFiles": False}


def spark_path(local: str) -> str:
    """Spark reads a path as a glob, and one with no scheme on the cluster's own file system."""
    return "file://" + re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", os.path.abspath(local))


def files_read(frame: Any, local: Sequence[str]) -> dict[str, str]:
    """For each of the frame's files, in order: its URI, and the name that addresses show."""
    found = {unquote(re.sub("^file:/+", "/", uri)): uri for uri in frame.inputFiles()}
    if not local:
        return {found[name]: name for name in sorted(found)}
    for path in local:
        if os.path.abspath(path) not in found:
            raise UnsupportedError(
                f"Spark skips {path}, as it does any file whose name starts with _ or a dot",
                code="engine.unsupported",
            )
    return {found[os.path.abspath(path)]: path for path in local}
