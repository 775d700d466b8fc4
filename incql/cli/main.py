"""The entry point, and the one place where errors become exit codes."""

from __future__ import annotations

import atexit
import gc
import importlib
import io
import pkgutil
import signal
import sys
from collections.abc import Sequence
from typing import Any, NoReturn

import click

import incql.cli.commands as commands
from incql import __version__
from incql.cli.console import ARGUMENTS, error_text, say, without_passwords
from incql.cli.flags import DEBUG_FLAG

ERRORED, INTERRUPTED = 2, 130
# The order of the help. A command that is not named here comes last.
_TOPICS = {
    "Start": ("init", "suggest", "import"),
    "Check": ("check", "run", "report", "explain"),
    "Look": ("inspect", "profile", "duplicates", "leakage", "drift", "history"),
    "Keep": ("lint", "fmt", "lsp", "rules"),
}
_HELP = """\
Usage: incql COMMAND [ARGS]...
Check data against quality rules, and say where it breaks them:
  echo 'quality {{ unique(.id) }}' > rules.incql
  incql check rules.incql orders.csv
{commands}
Exit code: 0 if the gate passed, 1 if it failed, 2 if something could not run.
Also: incql COMMAND --help, --version, and --debug for an error's traceback.
"""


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

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """It fits 80 columns by 24 lines."""
        named = {name for names in _TOPICS.values() for name in names}
        others = tuple(name for name in self.list_commands(ctx) if name not in named)
        lines = []
        for topic, names in (_TOPICS | {"Other": others}).items():
            for name in names:
                command = self.get_command(ctx, name)
                assert command is not None
                summary = command.get_short_help_str(200).partition(":")[0].rstrip(".")
                lines.append(f"{topic if name == names[0] else '':7}{name:12}{summary}")
        formatter.write(_HELP.format(commands="\n".join(lines)))

    def invoke(self, ctx: click.Context) -> Any:
        words = list(ctx.args)
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            from incql.cli.report_flags import report_bad_arguments

            if command := self.get_command(ctx, ctx.invoked_subcommand or ""):
                report_bad_arguments(command, words, error)
            raise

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
                or "to run a suite, write `incql check SUITE`"
            )
            ctx.fail(f"there is no command `{args[0]}`; {hint}")
        return super().resolve_command(ctx, args)


@click.group(
    "incql",
    cls=_Commands,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__, message="incql %(version)s")
@DEBUG_FLAG
def incql() -> None:
    """Check data against quality rules."""


def run(arguments: Sequence[str]) -> int:
    ARGUMENTS.set(arguments)
    try:
        code = incql.main(list(arguments), prog_name="incql", standalone_mode=False)
    except click.ClickException as error:
        error.show(said := io.StringIO())
        click.echo(without_passwords(said.getvalue()), err=True, nl=False)
        return ERRORED
    except (KeyboardInterrupt, click.Abort):
        click.echo("incql: interrupted", err=True)
        return INTERRUPTED
    except Exception as error:  # No traceback reaches a user who did not ask for one.
        if "--debug" in arguments:
            import traceback

            click.echo(without_passwords(traceback.format_exc()), err=True, nl=False)
        else:
            say(error_text(error))
        return ERRORED
    return code if isinstance(code, int) else 0


def main() -> NoReturn:
    # Start-up makes many objects that all live on, so collecting them is wasted, at exit too.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    # Unwind as for Ctrl-C, so that temporary files are removed.
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and `nohup` asks for it to be ignored.
        if (number := getattr(signal, name, None)) and signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, signal.default_int_handler)
    # A report that is piped into a file must be what `--output` would write.
    for stream, encoding in ((sys.stdout, "utf-8"), (sys.stderr, None)):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    sys.exit(run(sys.argv[1:]))
