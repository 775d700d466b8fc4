"""The flag that asks for all the failing rows."""

import click

VIOLATION_FLAGS = (
    click.option(
        "--violations",
        metavar="FILE",
        help="Write every failing row: as .csv or .parquet, as .xlsx for a person to fix, "
        "or to CONNECTION:TABLE.",
    ),
)
