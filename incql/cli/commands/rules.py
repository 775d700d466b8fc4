"""`incql rules`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

from incql.cli.console import show
from incql.cli.flags import DEBUG_FLAG, Flags, with_flags
from incql.cli.option_flags import flag_of
from incql.cli.session_flags import session_of
from incql.cli.suite_flags import plugin_flag, spark_for
from incql.runtime.options import OPTIONS

if TYPE_CHECKING:
    from incql.storage.rule_sets import RuleSet

_SESSION = "incql.session"


def _load_plugins(_: click.Context, __: click.Parameter, names: Iterable[str]) -> None:
    from incql.runtime.plugins import load_plugins

    load_plugins(names)


_STORE_FLAGS = (
    plugin_flag(callback=_load_plugins, expose_value=False),
    click.option(
        "--run-config",
        metavar="NAME",
        default="default",
        help="The run config, in a table or an incql.toml.",
    ),
    click.option(
        "--engine", metavar="ENGINE", help="spark or an sc:// URL, for catalog.schema.table."
    ),
    flag_of(OPTIONS["master"]),
    DEBUG_FLAG,
)
_FINGERPRINT = click.option("--fingerprint", metavar="HASH", help="Read this set, not the latest.")
_COPY_FLAGS = (
    click.argument("source"),
    click.argument("target"),
    click.option(
        "--mode",
        type=click.Choice(["append", "overwrite"]),
        default="append",
        help="`overwrite` replaces a file's rules, or a run config's history. Default: append.",
    ),
    _FINGERPRINT,
    click.option(
        "--from-run-config", metavar="NAME", help="The run config of SOURCE, if it is another."
    ),
)


@click.group("rules")
def command() -> None:
    """Save, show, compare and convert rule sets.

    A location is a .yml, .yaml, .json or .incql file, a sqlite:/// or postgresql:// URL, the
    folder of a Delta table, a /Workspace or /Volumes path, or an incql.toml.
    """


def _show_lines(lines: Iterable[str]) -> None:
    from incql.report.wording import log_text

    show(log_text(lines))


def _run_configs(name: str, *locations: str) -> list[str]:
    """The name is for the tables. Where there are only files, they get it and refuse it."""
    from incql.storage.locations import is_file_location

    are_files = list(map(is_file_location, locations))
    return ["default" if is_file and not all(are_files) else name for is_file in are_files]


def _spark(location: str, flags: Flags) -> Any:
    """The Spark session for a catalogue table, which lasts until the command ends."""
    if flags["engine"] is None:
        return None
    context = click.get_current_context()
    if _SESSION not in context.meta:
        context.meta[_SESSION] = context.with_resource(session_of(flags))
    return spark_for(context.meta[_SESSION], location)


def _read(location: str, run_config: str, fingerprint: str | None, flags: Flags) -> RuleSet:
    from incql.storage.by_location import read_rules

    return read_rules(location, run_config, fingerprint, _spark(location, flags))


def _copy(flags: Flags, *, in_own_form: bool) -> None:
    from incql.outputs.files import refuse_overlap
    from incql.storage.by_location import write_rules
    from incql.storage.locations import is_file_location
    from incql.storage.rule_sets import RuleSet

    if is_file_location(flags["target"]):
        refuse_overlap([flags["target"]], [flags["source"]])
    source, target = _run_configs(flags["run_config"], flags["source"], flags["target"])
    if flags["from_run_config"] is not None:
        source, target = flags["from_run_config"], flags["run_config"]
    rules = _read(flags["source"], source, flags["fingerprint"], flags)
    if in_own_form:
        rules = RuleSet.of_assertions(rules.assertions)
    spark = _spark(flags["target"], flags)
    _show_lines([write_rules(rules, flags["target"], target, flags["mode"], spark)])


@command.command("save")
@with_flags(_COPY_FLAGS, _STORE_FLAGS)
def save(**flags: Any) -> None:
    """Save the rules of SOURCE in TARGET, as written.

    It prints their fingerprint. To roll back, give one table as both, with the --fingerprint of an
    earlier set.
    """
    _copy(flags, in_own_form=False)


@command.command("convert")
@with_flags(_COPY_FLAGS, _STORE_FLAGS)
def convert(**flags: Any) -> None:
    """Save the rules in IncQL's own form, DQX's too."""
    _copy(flags, in_own_form=True)


@command.command("show")
@click.argument("location")
@click.option(
    "--format",
    "extension",
    type=click.Choice(["yaml", "json", "incql"]),
    default="yaml",
    help="Default: yaml.",
)
@with_flags([_FINGERPRINT], _STORE_FLAGS)
def show_rules(location: str, extension: str, fingerprint: str | None, **flags: Any) -> None:
    """Print a rule set, or every fault that it has."""
    from incql.storage.formats import printed_for_terminal

    rules = _read(location, flags["run_config"], fingerprint, flags)
    show(printed_for_terminal(rules, extension))


@command.command("history")
@click.argument("location")
@with_flags(_STORE_FLAGS)
def history(location: str, **flags: Any) -> None:
    """List the saved sets, the latest first."""
    from incql.ir.printing import counted
    from incql.storage.by_location import checks_history

    lines = []
    for version in checks_history(location, flags["run_config"], spark=_spark(location, flags)):
        moment = f"{version.created_at:%Y-%m-%dT%H:%M:%SZ}" if version.created_at else "undated"
        count = counted(version.rule_count, "rule")
        lines.append(f"{version.rule_set_fingerprint}  {moment}  {count}")
    _show_lines([f"{lines[0]}  current", *lines[1:]])


def _before_latest(location: str, flags: Flags) -> RuleSet:
    from incql.storage.by_location import read_previous_rules

    return read_previous_rules(location, flags["run_config"], _spark(location, flags))


@command.command("diff")
@click.argument("old")
@click.argument("new", required=False)
@click.option("--from", "earlier", metavar="HASH", help="The set of OLD with this fingerprint.")
@click.option("--to", "later", metavar="HASH", help="The set of NEW with this fingerprint.")
@with_flags(_STORE_FLAGS)
def diff(old: str, new: str | None, earlier: str | None, later: str | None, **flags: Any) -> int:
    """Compare two rule sets.

    With OLD alone, they are that table's last two. The exit code is 0 if they are the same, and
    1 if they differ.
    """
    from incql.storage.differences import differences

    old_name, new_name = _run_configs(flags["run_config"], old, new or old)
    if new is None and earlier is None:
        if later is not None:
            raise click.UsageError("with one location, --to needs --from")
        before = _before_latest(old, flags)
    else:
        before = _read(old, old_name, earlier, flags)
    lines = differences(before.assertions, _read(new or old, new_name, later, flags).assertions)
    _show_lines(lines or ["no differences"])
    return int(bool(lines))
