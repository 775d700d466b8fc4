"""The run config of `incql.toml` that a command's arguments ask for."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click
from click.core import ParameterSource

from incql.cli.flags import Flags, given
from incql.cli.reader_flags import CONFIGURED
from incql.ir.errors import DeclarationError
from incql.report.format_names import FORMATS

if TYPE_CHECKING:
    from incql.storage.configs import RunConfig


# A command that can do without a variable puts a list under this key, which gets their errors.
UNSET = "unset variables"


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
    from incql.storage.installation import nearest_installation, read_run_config

    if file is None and (file := nearest_installation()) is None:
        raise DeclarationError(
            "give a SUITE: there is no incql.toml in this folder or above it", code="input.missing"
        )
    return file, read_run_config(run_config_name(flags), file, flags.get(UNSET))


def _fill_from_project(flags: Flags) -> None:
    """The project's connections and `strict` hold for a command that uses no run config, too."""
    here = Path.cwd()
    # The store of rules takes a while to import.
    if not any((folder / "incql.toml").is_file() for folder in (here, *here.parents)):
        return
    from incql.storage import installation

    if file := installation.nearest_installation():
        flags["connections"] = {**installation.installed_connections(file), **flags["connections"]}
        if "suite" in flags and "strict" in flags and flags["strict"] is None:
            flags["strict"] = installation.installed_strict(file)


def _fill_format(flags: Flags, stated: str) -> None:
    if stated not in FORMATS:
        raise DeclarationError(f"a run config's `format` is one of {', '.join(FORMATS)}")
    source = click.get_current_context().get_parameter_source("output_format")
    if "report_paths" in flags and source is ParameterSource.DEFAULT:
        flags["output_format"] = stated


def fill_from_run_config(flags: Flags) -> None:
    """Set the options and outputs that the command has, and that the user did not give."""
    config = run_config_of(flags)[1] if "suite" in flags else None
    connections = config.options.get("connections", {}) if config else {}
    flags["connections"] = {**connections, **flags.get("connections", {})}
    if config is None:
        _fill_from_project(flags)
        return
    stated = {
        **config.options,
        "accepted": config.accepted,
        "quarantined": config.quarantined,
        "violations": config.violations,
        "report_paths": config.output,
    }
    flags.update({n: v for n, v in stated.items() if n in flags and not given(flags, [n])})
    flags["params"] = {**config.params, **flags.get("params", {})}
    flags[CONFIGURED] = config.reader_options
    if config.format is not None:
        _fill_format(flags, config.format)
