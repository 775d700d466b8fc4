"""The arguments and flags that name a suite, its data, and the checks to run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import click

from incql.cli.flags import Flags, given, split_commas, split_pairs
from incql.cli.session_flags import relation_of
from incql.ir.errors import DeclarationError

if TYPE_CHECKING:
    from incql.checks.assertion import QualityAssertion
    from incql.frame.lazy import LazyFrame
    from incql.session.checking import RunOptions
    from incql.session.scripts import Suite
    from incql.session.session import Session
    from incql.storage.configs import RunConfig
    from incql.syntax.text import Script

# What names a suite and its data, for `inputs_of`.
INPUT_FLAGS = (
    click.argument("suite", required=False),
    click.argument("data", required=False),
    click.option(
        "--run-config",
        metavar="NAME",
        help="The run config of a table of rules; with no SUITE, that of incql.toml.",
    ),
    click.option("--fingerprint", metavar="HASH", help="Use this rule set, not the latest."),
    click.option(
        "--data",
        "named_data",
        metavar="NAME=PATH",
        multiple=True,
        callback=split_pairs,
        help="Bind or replace a named relation.",
    ),
    click.option(
        "--param",
        "params",
        metavar="NAME=VALUE",
        multiple=True,
        callback=split_pairs,
        help="Set a parameter.",
    ),
)
SUITE_FLAGS = (
    *INPUT_FLAGS,
    click.option(
        "--select", metavar="NAME", multiple=True, help="Run only the checks with this name or tag."
    ),
    click.option(
        "--exclude", metavar="NAME", multiple=True, help="Skip the checks with this name or tag."
    ),
    click.option(
        "--key",
        metavar="COLUMN,…",
        multiple=True,
        callback=split_commas,
        help="Put these columns on each address.",
    ),
    click.option(
        "--max-rows", type=int, metavar="N", help="Check only the first rows, and say so."
    ),
)


def _is_script(location: str) -> bool:
    """Whether it is a local script or folder of them. It imports nothing, to start fast."""
    if os.path.isdir(location):
        return not os.path.isdir(os.path.join(location, "_delta_log"))
    if "://" in location or location.startswith(("/Workspace/", "/Volumes/")):
        return os.path.isfile(location) and location.endswith(".incql")
    if location.lower().endswith((".yml", ".yaml", ".json", ".toml", ".delta", ".db", ".sqlite")):
        return False
    is_catalogue_table = location.count(".") >= 2 and not os.path.dirname(location)
    return location.endswith(".incql") or os.path.exists(location) or not is_catalogue_table


def _run_config_of(flags: Flags) -> tuple[str, RunConfig] | tuple[None, None]:
    """The installation's file and run config, where SUITE is that file or is left out."""
    file = flags["suite"]
    if file is not None and not file.lower().endswith(".toml"):
        return None, None
    from incql.storage.installation import load_run_config, nearest_installation

    if file is None and (file := nearest_installation()) is None:
        raise DeclarationError(
            "give a SUITE: there is no incql.toml in this folder or above it", code="input.missing"
        )
    return file, load_run_config(_run_config_name(flags), file)


def _run_config_name(flags: Flags) -> str:
    return "default" if flags["run_config"] is None else str(flags["run_config"])


class SuiteInputs(NamedTuple):
    """What `INPUT_FLAGS` name. `scripts` is None where the suite is a stored rule set."""

    scripts: Sequence[Script] | None
    relations: dict[str, LazyFrame]
    installation: str | None
    run_config: RunConfig | None

    def stored_rules(self, session: Session, flags: Flags) -> list[QualityAssertion]:
        return _stored_rules(session, flags, self.run_config)[0]


def inputs_of(session: Session, flags: Flags) -> SuiteInputs:
    """A run config fills the data that the user did not give."""
    from incql.syntax.program import DATA
    from incql.syntax.suites import scripts_at

    installation, config = _run_config_of(flags)
    location, locations = flags["suite"], {}
    if config is not None:
        location = config.checks_location
        locations = {**config.relations, **({DATA: config.input} if config.input else {})}
    locations |= flags["named_data"] | ({} if flags["data"] is None else {DATA: flags["data"]})
    relations = {name: relation_of(session, each, flags) for name, each in locations.items()}
    asks_for_version = flags["fingerprint"] is not None or (
        config is None and _run_config_name(flags) != "default"
    )
    scripts = scripts_at(location) if _is_script(location) and not asks_for_version else None
    return SuiteInputs(scripts, relations, installation, config)


def suite_of(session: Session, flags: Flags) -> Suite:
    """A run config also fills the outputs in `flags` that the user did not give."""
    from incql.session.scripts import Suite
    from incql.syntax.text import Script

    scripts, relations, installation, run_config = inputs_of(session, flags)
    for part in ("accepted", "quarantined"):
        if run_config is not None and part in flags and flags[part] is None:
            cast("dict[str, object]", flags)[part] = getattr(run_config, part)
    files = [] if installation is None else [installation]
    if scripts is not None:
        suite = Suite(session, scripts, relations, flags["params"])
    else:
        assertions, stored_in = _stored_rules(session, flags, run_config)
        suite = Suite.of_assertions(session, assertions, relations)
        files += stored_in
    # They are inputs too, which no output may replace.
    suite.program.scripts.update({file: Script(file, "") for file in files})
    return suite


def _stored_rules(
    session: Session, flags: Flags, run_config: RunConfig | None
) -> tuple[list[QualityAssertion], list[str]]:
    """The assertions, and the local file or folder that holds them."""
    from attrs import evolve

    from incql.storage.everyday import local_paths
    from incql.storage.factory import ChecksStorageHandlerFactory

    if flags["params"]:
        raise DeclarationError(
            f"a stored rule set has no parameters, so nothing uses `{next(iter(flags['params']))}`",
            code="input.unused",
        )
    location = flags["suite"] if run_config is None else run_config.checks_location
    factory = ChecksStorageHandlerFactory(spark=spark_for(session, location))
    if run_config is None:
        store, config = factory.create_for_location(location, _run_config_name(flags))
    else:
        store, config = factory.create_for_run_config(run_config)
    rules = store._read(evolve(config, rule_set_fingerprint=flags["fingerprint"]))
    return rules.assertions, local_paths(config.location)


def spark_for(session: Session, location: str) -> Any:
    """The session's Spark, where the engine is Spark and the location a table of its catalogue."""
    from incql.engines.protocol import HasNativeFrames
    from incql.storage.locations import is_table_location

    if not is_table_location(location):
        return None
    with session._run() as run:
        if not isinstance(run.engine, HasNativeFrames):
            return None
        return run.engine.to_native("SELECT 1 AS one", ["one"]).sparkSession


def run_options_of(flags: Flags) -> RunOptions:
    return cast("RunOptions", given(flags, ("select", "exclude", "key", "max_rows")))
