"""The entry point, and the one place where errors become exit codes."""

from __future__ import annotations

import importlib
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

import click

import incql.cli.commands as commands
from incql import __version__
from incql.cli.console import error_text, say
from incql.cli.flags import DEBUG_FLAG

ERRORED, INTERRUPTED = 2, 130


def _complete_with_files(command: click.Command) -> None:
    """A location need not be a file, so it is text until a shell asks what may follow."""
    for parameter in command.params:
        is_location = isinstance(parameter, click.Argument) or parameter.metavar in ("FILE", "PATH")
        if is_location and parameter.type is click.STRING:
            parameter.type = click.Path(readable=False)


class _Commands(click.Group):
    """Finds the commands in `incql.cli.commands`, and imports only the one that runs."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(module.name for module in pkgutil.iter_modules(commands.__path__))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{commands.__name__}.{cmd_name}").command
        if ctx.resilient_parsing:
            _complete_with_files(command)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if (
            not ctx.resilient_parsing
            and not args[0].startswith("-")
            and args[0] not in self.list_commands(ctx)
        ):
            from incql.ir.names import did_you_mean

            hint = (
                did_you_mean(args[0], self.list_commands(ctx))
                or "; to run a suite, write `incql check SUITE`"
            )
            ctx.fail(f"there is no command `{args[0]}`{hint}")
        return super().resolve_command(ctx, args)


@click.group(
    "incql",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="incql %(version)s")
@DEBUG_FLAG
def incql() -> None:
    """Check data against quality rules, and say where it breaks them.

    \b
      echo 'quality { unique(.id) }' > rules.incql
      incql check rules.incql orders.csv

    The exit code is 0 if the gate passed, 1 if it failed, and 2 if something could not run.
    """


def run(arguments: Sequence[str]) -> int:
    try:
        code = incql.main(list(arguments), prog_name="incql", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        return ERRORED
    except (KeyboardInterrupt, click.Abort):
        click.echo("incql: interrupted", err=True)
        return INTERRUPTED
    except Exception as error:  # No traceback reaches a user who did not ask for one.
        if "--debug" in arguments:
            import traceback

            traceback.print_exc()
        else:
            say(error_text(error))
        return ERRORED
    return code if isinstance(code, int) else 0


def main() -> NoReturn:
    # Unwind as for Ctrl-C, so that temporary files are removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
