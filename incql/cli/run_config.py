"""The run config of `incql.toml` that a command's arguments ask for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from incql.cli.flags import Flags, given
from incql.cli.reader_flags import CONFIGURED
from incql.ir.errors import DeclarationError

if TYPE_CHECKING:
    from incql.storage.configs import RunConfig


def run_config_name(flags: Flags) -> str:
    return "default" if flags["run_config"] is None else str(flags["run_config"])


def _settle_suites(flags: Flags) -> None:
    """Beside `--suite`, a lone argument is the data, unless it is a script or holds some."""
    more, first = flags.get("more_suites"), flags["suite"]
    if not more or first in more or flags["data"] is not None:
        return
    if first is None or not (first.endswith(".incql") or any(Path(first).rglob("*.incql"))):
        flags.update(suite=more[0], data=first)


def run_config_of(flags: Flags) -> tuple[str, RunConfig] | tuple[None, None]:
    """The installation's file and run config, where SUITE is that file or is left out."""
    _settle_suites(flags)
    file = flags["suite"]
    if file is not None and not file.lower().endswith(".toml"):
        return None, None
    from incql.storage.installation import load_run_config, nearest_installation

    if file is None and (file := nearest_installation()) is None:
        raise DeclarationError(
            "give a SUITE: there is no incql.toml in this folder or above it", code="input.missing"
        )
    return file, load_run_config(run_config_name(flags), file)


def fill_from_run_config(flags: Flags) -> None:
    """Set the options and outputs that the command has, and that the user did not give."""
    config = run_config_of(flags)[1] if "suite" in flags else None
    if config is not None:
        stated = {**config.options, "accepted": config.accepted, "quarantined": config.quarantined}
        flags.update({n: v for n, v in stated.items() if n in flags and not given(flags, [n])})
        flags[CONFIGURED] = config.reader_options
