"""The arguments and flags that name a suite, its data, and the checks to run."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from incql.cli.flags import Flags, split_pairs
from incql.cli.option_flags import flags_for
from incql.cli.run_config import run_config_name, run_config_of
from incql.cli.session_flags import relation_of
from incql.ir.errors import DeclarationError
from incql.ir.locations import Location
from incql.runtime.options import GivenTo

if TYPE_CHECKING:
    from incql.checks.assertion import QualityAssertion
    from incql.frame.lazy import LazyFrame
    from incql.importers.rule_file import RuleFile
    from incql.session.scripts import Suite
    from incql.session.session import Session
    from incql.storage.configs import RunConfig
    from incql.syntax.text import Script

plugin_flag = partial(
    click.option,
    "--plugin",
    "plugins",
    metavar="FILE_OR_MODULE",
    multiple=True,
    help="Load the kinds of check that this Python code defines.",
)
# What names a suite and its data, for `inputs_of`.
INPUT_FLAGS = (
    click.argument("suite", required=False),
    click.argument("data", required=False),
    click.option(
        "--suite",
        "more_suites",
        metavar="SCRIPT",
        multiple=True,
        help="A script or folder to run with the others, in one report.",
    ),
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
    plugin_flag(),
)
SUITE_FLAGS = (*INPUT_FLAGS, *flags_for(GivenTo.CHECKS))
_DOCUMENTS = (".yml", ".yaml", ".json")


def _is_script(location: str) -> bool:
    """Whether it is a local script or folder of them. It imports nothing, to start fast."""
    if os.path.isdir(location):
        return not os.path.isdir(os.path.join(location, "_delta_log"))
    if Location(location).is_url or location.startswith(("/Workspace/", "/Volumes/")):
        return os.path.isfile(location) and location.endswith(".incql")
    if location.lower().endswith((*_DOCUMENTS, ".toml", ".delta", ".db", ".sqlite")):
        return False
    is_catalogue_table = location.count(".") >= 2 and not os.path.dirname(location)
    return location.endswith(".incql") or os.path.exists(location) or not is_catalogue_table


class SuiteInputs(NamedTuple):
    """What `INPUT_FLAGS` name. `scripts` is None where the suite is a stored rule set."""

    scripts: Sequence[Script] | None
    relations: dict[str, LazyFrame]
    installation: str | None
    run_config: RunConfig | None

    def location(self, flags: Flags) -> str:
        return str(flags["suite"] if self.run_config is None else self.run_config.checks_location)

    def rule_file(self, flags: Flags) -> RuleFile | None:
        """The suite, where it is a local file of another tool."""
        path = self.location(flags)
        if not (path.lower().endswith(_DOCUMENTS) and os.path.isfile(path)):
            return None
        from incql.importers.formats import read_rule_file

        found = read_rule_file(path, flags["params"])
        if found is not None and flags["fingerprint"] is not None:
            raise DeclarationError(f"{path} is no stored rule set, so it has no fingerprint")
        return found

    def stored_rules(self, session: Session, flags: Flags) -> list[QualityAssertion]:
        from incql.storage.by_location import read_rules, read_run_config_rules

        for name in flags["params"]:
            raise DeclarationError(
                f"a stored rule set has no parameters, so nothing uses `{name}`",
                code="input.unused",
            )
        location, fingerprint = self.location(flags), flags["fingerprint"]
        spark = spark_for(session, location)
        if self.run_config is None:
            return read_rules(location, run_config_name(flags), fingerprint, spark).assertions
        return read_run_config_rules(self.run_config, fingerprint, spark).assertions


def inputs_of(session: Session, flags: Flags) -> SuiteInputs:
    """A run config fills the data that the user did not give."""
    from incql.runtime.plugins import load_plugins
    from incql.session.locations import locations_in
    from incql.syntax.program import DATA
    from incql.syntax.suites import scripts_at

    installation, config = run_config_of(flags)
    location, locations = flags["suite"], {}
    load_plugins(flags["plugins"])
    if config is not None:
        load_plugins(config.plugins, os.path.dirname(installation or ""))
        location = config.checks_location
        locations = locations_in(config)
    locations |= flags["named_data"] | ({} if flags["data"] is None else {DATA: flags["data"]})
    relations = {name: relation_of(session, each, flags) for name, each in locations.items()}
    asks_for_version = flags["fingerprint"] is not None or (
        config is None and run_config_name(flags) != "default"
    )
    scripts = scripts_at(location) if _is_script(location) and not asks_for_version else None
    if flags["more_suites"]:
        others = (each for each in (location, *flags["more_suites"]) if not _is_script(each))
        if (other := next(others, location if scripts is None else None)) is not None:
            raise DeclarationError(f"only scripts run together with --suite, and {other} is none")
        more = (script for each in flags["more_suites"] for script in scripts_at(each))
        scripts = list({os.path.realpath(s.name): s for s in (*(scripts or ()), *more)}.values())
    return SuiteInputs(scripts, relations, installation, config)


def suite_of(session: Session, flags: Flags) -> Suite:
    from incql.session.scripts import Suite
    from incql.syntax.text import Script

    scripts, relations, installation, _ = inputs = inputs_of(session, flags)
    files = [] if installation is None else [installation]
    if scripts is not None:
        suite = Suite(session, scripts, relations, flags["params"])
    elif (rule_file := inputs.rule_file(flags)) is not None:
        from incql.session.importing import ImportedSuite

        suite = ImportedSuite(session, rule_file, relations, flags["params"])
        files.append(rule_file.path)
    else:
        from incql.importers.faults import UnsupportedRulesError
        from incql.storage.by_location import local_paths

        try:
            assertions = inputs.stored_rules(session, flags)
        except UnsupportedRulesError as error:
            assertions = error.assertions
        suite = Suite.of_assertions(session, assertions, relations)
        files += local_paths(inputs.location(flags))
    # They are inputs too, which no output may replace.
    suite.program.scripts.update({file: Script(file, "") for file in files})
    return suite


def spark_for(session: Session, location: str) -> Any:
    """The session's Spark, where the engine is Spark and the location a table of its catalogue."""
    from incql.session.session import runner_of
    from incql.storage.locations import is_table_location

    if not is_table_location(location):
        return None
    with runner_of(session).run() as run:
        return run.engine.native_session()
