"""The flag that asks for all the failing rows."""

import click

VIOLATION_FLAGS = (
    click.option(
        "--violations",
        metavar="FILE",
        help="Write every failing row, with its check and address, as .csv or .parquet.",
    ),
)
