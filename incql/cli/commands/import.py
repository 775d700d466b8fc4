"""`incql import`."""

from __future__ import annotations

import os

import click

from incql.cli.console import say, show
from incql.cli.flags import DEBUG_FLAG, split_pairs


@click.command("import")
@click.argument("file")
@click.option("--output", metavar="FOLDER", help="Write a script for each table here.")
@click.option(
    "--param",
    "params",
    metavar="NAME=VALUE",
    multiple=True,
    callback=split_pairs,
    help="Set one of the tool's variables.",
)
@DEBUG_FLAG
def command(file: str, output: str | None, params: dict[str, str]) -> int:
    """Turn another tool's rules into scripts.

    FILE is of dbt, Great Expectations, Soda, Frictionless or DQX, or a data contract. With no
    --output, one script is printed. A rule that cannot run becomes a comment. No file is replaced.
    """
    from incql.importers.scripts import one_script, scripts_for
    from incql.ir.printing import counted
    from incql.outputs.files import write_new
    from incql.session.importing import imported

    rules = imported(file, params)
    if output is None:
        show(one_script(rules))
    else:
        write_new(scripts_for(rules, os.path.normpath(output)))
    refused = [rule for rule in rules.rules if rule.refusal]
    for rule in refused:
        say(f"{rule.file}:{rule.line or 1}: {rule.checks[0].name} is not imported: {rule.refusal}")
    total = counted(len(rules.rules), "rule")
    say(f"imported {len(rules.rules) - len(refused):,} of {total}" + f" to {output}" * bool(output))
    return 0
