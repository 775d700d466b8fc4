"""The first files of a project: suggested suites, and the run config that names them."""

from __future__ import annotations

import json
import re
from functools import partial
from pathlib import PurePath

from incql.explore.suggest.suite import blocks_for, profiled, use_all_rows
from incql.explore.suggest.tables import reading_line, script_names, tables_of
from incql.ir.catalog import CatalogTable
from incql.ir.errors import DeclarationError, IncqlError, SourceError
from incql.ir.locations import Location
from incql.ir.printing import quote
from incql.outputs.files import refuse_existing, write_new
from incql.session.session import Session, runner_of
from incql.storage.configs import DEFAULT_RUN_CONFIG
from incql.storage.locations import INSTALLATION_FILE
from incql.syntax.formatting import formatted
from incql.syntax.interpreter import declared_assertions
from incql.syntax.text import Script

ENGINE_VARIABLE = "INCQL_ENGINE"
_TABLES, _CHECKS = "tables.incql", "checks"


def _suite_name(data: str) -> str:
    """After the file, or for a glob after its folder."""
    stems = (part.partition(".")[0] for part in reversed(PurePath(data).parts))
    names = (re.sub(r"\W+", "_", stem).strip("_") for stem in stems)
    return f"{next(filter(None, names), 'quality')}.incql"


def start_project(session: Session, data: str) -> tuple[str, str]:
    """Write both files in the working folder, or neither, and give their names."""
    if data == "-":
        raise DeclarationError("init needs a path that later runs can read, not standard input")
    paths = (_suite_name(data), INSTALLATION_FILE)
    refuse_existing(paths)
    suite = session.suggest(session.read(data))
    # The script for a folder of tables reads them itself.
    given = f"input = {quote(data)}\n" if suite.startswith("quality {") else ""
    # A script's string is a TOML string too.
    settings = (
        f"[run_configs.{DEFAULT_RUN_CONFIG}]\n"
        f"{given}checks_location = {quote(paths[0])}\n"
        "strict = true\n"
    )
    write_new(dict(zip(paths, (suite, settings), strict=True)))
    return paths


def _schema_scripts(session: Session, schema: str | None) -> tuple[dict[str, str], list[str]]:
    """The scripts by their paths, and why each table that has none could not be read."""
    parse, runner, left_out = partial(declared_assertions, session), runner_of(session), []
    with runner.run() as run:
        use_all_rows(run)
        found, tables = tables_of(run, None if schema is None else CatalogTable(schema)), {}
        for name, frame in script_names(found).items():
            try:
                tables[name] = profiled(run, name, frame)
            except IncqlError as error:
                left_out.append(f"{frame.label}: {run.scrubbed(error)}")
        if not tables:
            where = runner.choice.title + (f", in `{schema}`," if schema else "")
            raise SourceError(
                f"{where} has no table that can be read",
                code="source.not_found",
                detail=next(iter(left_out), None),
            )
        blocks = blocks_for(run, tables, parse)
    scripts = {_TABLES: "".join(f"{reading_line(n, t.frame, '.')}\n" for n, t in tables.items())}
    for name, block in blocks.items():
        text = f'import "../{_TABLES}"\n\n{block}'
        scripts[f"{_CHECKS}/{name}.incql"] = formatted(Script.of_text(text))
    return scripts, left_out


def start_database_project(
    session: Session, engine: str, schema: str | None
) -> tuple[list[str], list[str]]:
    """The same for the tables of a schema. It also gives why any table was left out."""
    refuse_existing([_TABLES, _CHECKS, INSTALLATION_FILE])
    files, left_out = _schema_scripts(session, schema)
    # A password goes in no file.
    stated = f"${{env.{ENGINE_VARIABLE}}}" if Location(engine).passwords else engine
    files[INSTALLATION_FILE] = (
        f"[run_configs.{DEFAULT_RUN_CONFIG}]\n"
        f"engine = {json.dumps(stated, ensure_ascii=False)}\n"
        f"checks_location = {quote(_CHECKS)}\n"
        "strict = true\n"
    )
    write_new(files)
    return list(files), left_out
