"""The relation that a text on the command line or in `incql.toml` names."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from incql.engines.registry import is_engine_url
from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.locations import Location
from incql.ir.sources import FileSource
from incql.readers.files import files_of, is_delta_table
from incql.readers.formats import named_format
from incql.readers.options import FORMAT_OPTIONS
from incql.runtime.table_names import names_a_table, of_a_connection
from incql.session.session import Session, runner_of

if TYPE_CHECKING:
    from incql.storage.configs import RunConfig


def locations_in(config: RunConfig) -> dict[str, str]:
    """Those of a run config's relations, by the names that a script has for them."""
    from incql.syntax.program import DATA

    return {**config.relations, **({DATA: config.input} if config.input else {})}


def table_at(session: Session, location: str) -> LazyFrame | None:
    """None if the text names files."""
    options = runner_of(session).options
    if is_engine_url(location):
        raise DeclarationError("give an engine's URL to --engine, and a table's name as the data")
    if table := of_a_connection(location, options.connections):
        return session.table(table.name, connection=table.connection)
    return session.table(location) if names_a_table(location, options.engine) else None


def options_taken_by(location: str) -> tuple[str, ...] | None:
    """The options of the format that its name shows; None if only reading it can tell."""
    try:
        name = location if Location(location).is_url else files_of(FileSource(location))[0]
    except IncqlError:
        return None
    return FORMAT_OPTIONS.get("delta" if is_delta_table(location) else named_format(name) or "")


def usable_options(configured: Mapping[str, Any], location: str) -> dict[str, Any]:
    """A run config's reader option holds for each file that can use it, whatever the others are."""
    usable = options_taken_by(location) if configured else None
    return {name: v for name, v in configured.items() if usable is None or name in usable}
