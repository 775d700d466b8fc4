"""A command's help, with its flags by topic. The common ones come first, and fit a screen."""

from __future__ import annotations

import click

from incql.cli.console import ARGUMENTS

_COMMON, _READING = "Common", "Reading the files of the command line"
# A flag that is not named here is a common one of its command.
_TOPICS = {
    "Choosing the rules": "suite run-config fingerprint plugin exclude skip-unsupported",
    "The gate and the reports": "fail-on key max-reports whole-rows redact notify notify-format",
    "Known violations": "known update-known prune-known",
    "The history": "history period incremental",
    _READING: "",
    "Databases and time": "connection master now timezone",
    "Limits": "max-rows max-fetch timeout threads memory-limit",
    "Finding a fault": "no-optimize debug",
}
_TOPIC_OF = {f"--{flag}": topic for topic, flags in _TOPICS.items() for flag in flags.split()}
READER_PREFIX = "read_"


class FlagsByTopic(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """`-h` stops after the common flags."""
        rows: dict[str, list[tuple[str, str]]] = {topic: [] for topic in (_COMMON, *_TOPICS)}
        for flag in self.params:
            if isinstance(flag, click.Option) and (row := flag.get_help_record(ctx)):
                is_reader = (flag.name or "").startswith(READER_PREFIX)
                rows[_READING if is_reader else _TOPIC_OF.get(flag.opts[0], _COMMON)].append(row)
        is_short = "-h" in ARGUMENTS.get()
        for topic in [_COMMON] if is_short else filter(rows.__getitem__, rows):
            with formatter.section(topic):
                formatter.write_dl(rows[topic], col_max=24)
        if is_short:
            formatter.write(f"More: {ctx.command_path} --help\n")
