"""The first files of a project: a suggested suite, and the run config that names it."""

from __future__ import annotations

import re
from pathlib import PurePath

from incql.ir.errors import DeclarationError
from incql.ir.printing import quote
from incql.outputs.files import refuse_existing, write_new
from incql.session.session import Session
from incql.storage.configs import DEFAULT_RUN_CONFIG
from incql.storage.locations import INSTALLATION_FILE


def _suite_name(data: str) -> str:
    """After the file, or for a glob after its folder."""
    stems = (part.partition(".")[0] for part in reversed(PurePath(data).parts))
    names = (re.sub(r"\W+", "_", stem).strip("_") for stem in stems)
    return f"{next(filter(None, names), 'quality')}.incql"


def start_project(session: Session, data: str) -> tuple[str, str]:
    """Write both files in the working folder, or neither, and give their names."""
    if data == "-":
        raise DeclarationError("init needs a path that later runs can read, not standard input")
    paths = (_suite_name(data), INSTALLATION_FILE)
    refuse_existing(paths)
    suite = session.suggest(session.read(data))
    # The script for a folder of tables reads them itself.
    given = f"input = {quote(data)}\n" if suite.startswith("quality {") else ""
    # A script's string is a TOML string too.
    settings = (
        f"[run_configs.{DEFAULT_RUN_CONFIG}]\n"
        f"{given}checks_location = {quote(paths[0])}\n"
        "strict = true\n"
    )
    write_new(dict(zip(paths, (suite, settings), strict=True)))
    return paths
