"""`incql.toml`: the run configs of an installation."""

from __future__ import annotations

import os
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

from incql.engines.registry import DUCKDB_URL, duckdb_path
from incql.frame.step_arguments import listed
from incql.importers.documents import text_of
from incql.ir.errors import DeclarationError, IncqlError
from incql.ir.locations import Location
from incql.ir.names import did_you_mean
from incql.readers.options import READER_OPTIONS, checked_options
from incql.runtime.options import OPTIONS, Options
from incql.runtime.plugins import plugins_beside
from incql.runtime.table_names import names_a_table, of_a_connection
from incql.storage.configs import DEFAULT_RUN_CONFIG, RunConfig
from incql.storage.environment import filled, filled_database, typed
from incql.storage.errors import InvalidConfigError
from incql.storage.files import read_file
from incql.storage.locations import INSTALLATION_FILE, is_table_location
from incql.storage.rows import no_such_run_config

_KEYS = [
    name
    for name in attrs.fields_dict(RunConfig)
    if name not in ("name", "options", "reader_options")
]
_OPTIONS = [name for name, option in OPTIONS.items() if option.help]
_READER_OPTIONS = [name for name, option in READER_OPTIONS.items() if option.has_flag]
_SHARED = ("output", "format", "violations")
_FILE_URLS = ("sqlite:///", DUCKDB_URL)


def nearest_installation(start: Path | None = None) -> str | None:
    """The closest `incql.toml` in or above a folder, by default the working one."""
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        if (folder / INSTALLATION_FILE).is_file():
            return os.path.relpath(folder / INSTALLATION_FILE)
    return None


def _beside(folder: str, location: str) -> str:
    """A path is relative to the file that holds it."""
    for start in filter(location.startswith, _FILE_URLS):
        path = location.removeprefix(start)
        return start + (path if path.startswith("file:") else os.path.join(folder, path))
    is_local = Location(location).is_local
    return os.path.join(folder, location) if is_local else location


def _refuse_faults(entry: dict[str, Any], place: str) -> None:
    for key, value in entry.items():
        if key not in _KEYS:
            known = [*_KEYS, *_OPTIONS, *_READER_OPTIONS]
            hint = did_you_mean(key, known) or f"the keys are {', '.join(known)}"
            raise InvalidConfigError(f"{place} has the unknown key `{key}`", hint=hint)
        if key == "relations" and not isinstance(value, dict):
            raise InvalidConfigError(f"{place}: `relations` must map names to locations")
        several = {"params": (), "output": listed(value)}.get(key, [value])
        for each in value.values() if key == "relations" else several:
            if not (isinstance(each, str) and each) and (key, type(each)) != ("lakebase_port", int):
                raise InvalidConfigError(f"{place}: `{key}` takes text that is not empty")
    if "checks_location" not in entry:
        raise InvalidConfigError(f"{place} needs a `checks_location`")


def _document(file: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(read_file(file), file))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InvalidConfigError(f"{file} is not TOML: {error}") from None


def _taken_plugins(table: dict[str, Any], file: str) -> tuple[str, ...]:
    names: list[Any] = listed(filled(table.pop("plugins", []), f"{file}: `plugins`"))
    if not all(isinstance(each, str) and each for each in names):
        raise InvalidConfigError(f"{file}: `plugins` takes a list of Python files or modules")
    return plugins_beside(os.path.dirname(file), names)


def installed_plugins(file: str) -> tuple[str, ...]:
    """Those at the top of the file, and those of its default run config."""
    document = _document(file)
    return _taken_plugins(document, file) + _taken_plugins(_default_entry(document), file)


def _default_entry(document: dict[str, Any]) -> dict[str, Any]:
    entries = document.get("run_configs")
    entry = entries.get(DEFAULT_RUN_CONFIG) if isinstance(entries, dict) else None
    return entry if isinstance(entry, dict) else {}


def _taken_table(table: dict[str, Any], key: str, file: str) -> dict[str, Any]:
    found = table.pop(key, {})
    if not isinstance(found, dict):
        raise InvalidConfigError(f"{file}: `{key}` must map names to values")
    return found


def _database_beside(folder: str, engine: Any) -> Any:
    is_file = isinstance(engine, str) and (duckdb_path(engine) or engine.startswith(_FILE_URLS))
    return _beside(folder, engine) if is_file else engine


def _taken_connections(table: dict[str, Any], file: str) -> dict[str, Any]:
    """One whose variable is not set has that error in its place, for the checks that need it."""
    connections: dict[str, Any] = {}
    for name, url in _taken_table(table, "connections", file).items():
        if not (isinstance(url, str) and url):
            raise InvalidConfigError(f"{file}: the connection `{name}` takes a URL or a path")
        try:
            connections[name] = _database_beside(os.path.dirname(file), filled_database(url, file))
        except InvalidConfigError as error:
            connections[name] = error
    return connections


def installed_connections(file: str) -> dict[str, Any]:
    """Those at the top of the file. One that names none is not read, and so has no faults."""
    return _taken_connections(_document(file), file) if b"connections" in read_file(file) else {}


def installed_strict(file: str) -> bool | None:
    """That of the default run config, or else that at the top of the file."""
    document = _document(file) if b"strict" in read_file(file) else {}
    if (stated := (document | _default_entry(document)).get("strict")) is None:
        return None
    try:
        return Options(**_with_variables({"strict": stated}, file, None)).strict
    except (DeclarationError, TypeError) as error:
        raise InvalidConfigError(f"{file}: {error}") from None


def _with_variables(
    entry: dict[str, Any], place: str, unset: list[IncqlError] | None
) -> dict[str, Any]:
    found = {}
    for key, value in entry.items():
        fill = filled_database if key == "engine" else filled
        try:
            found[key] = fill(value, f"`{key}` of {place}")
        except InvalidConfigError as error:
            if unset is None or key == "checks_location":
                raise
            unset.append(error)
            found |= {key: error} if key == "engine" else {}
            continue
        option = OPTIONS.get(key) or READER_OPTIONS.get(key)
        if option is not None and found[key] != value:
            is_number, is_switch = option.value in ("N", "YEAR"), option.value is None
            found[key] = typed(found[key], is_number=is_number, is_switch=is_switch)
    return found


def _paths_beside(folder: str, entry: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """The entry's locations, from the working folder. The name of a table is no path."""
    connections = options.get("connections", {})

    def data(location: str) -> str:
        # An engine that cannot be used is reported where a session starts.
        with suppress(IncqlError):
            is_its_table = names_a_table(location, options.get("engine"), folder)
            if of_a_connection(location, connections) or is_its_table:
                return location
        return _beside(folder, location)

    paths: list[str] = [key for key in ("accepted", "quarantined") if key in entry]
    if not is_table_location(entry["checks_location"]) and "lakebase_instance_name" not in entry:
        paths.append("checks_location")
    if "violations" in entry and not of_a_connection(entry["violations"], connections):
        paths.append("violations")
    return {
        **{key: _beside(folder, entry[key]) for key in paths},
        **({"input": data(entry["input"])} if "input" in entry else {}),
        "relations": {name: data(each) for name, each in entry.get("relations", {}).items()},
        "output": tuple(_beside(folder, str(each)) for each in listed(entry.get("output", []))),
    }


def load_run_config(
    name: str = DEFAULT_RUN_CONFIG, path: str | os.PathLike[str] = INSTALLATION_FILE
) -> RunConfig:
    """A run config of an `incql.toml`, with its paths made relative to the working folder."""
    return read_run_config(name, os.fspath(path))


def run_config_names(file: str) -> list[str]:
    entries = _document(file).get("run_configs", {})
    return list(entries) if isinstance(entries, dict) else [DEFAULT_RUN_CONFIG]


def read_run_config(
    name: str,
    file: str,
    unset: list[IncqlError] | None = None,
    *,
    database: IncqlError | None = None,
) -> RunConfig:
    """With `unset`, a key whose variable is not set is left out, and its error is added there.

    `database` stands for the engine and each connection, for a caller that may use none.
    """
    document = _document(file)
    plugins, connections = _taken_plugins(document, file), _taken_connections(document, file)
    entries, params = document.pop("run_configs", {}), _taken_table(document, "params", file)
    # Options above the first table hold for every run config.
    keys = (*_OPTIONS, *_READER_OPTIONS, *_SHARED)
    shared = {key: document.pop(key) for key in keys if key in document}
    if document or not isinstance(entries, dict) or not all(map(_is_table, entries.values())):
        found = f", not `{next(iter(document))}`" if document else ""
        raise InvalidConfigError(f"{file} holds only tables such as [run_configs.default]{found}")
    if name not in entries:
        raise no_such_run_config(file, name, list(entries))
    entry, folder = shared | entries[name], os.path.dirname(file)
    plugins += _taken_plugins(entry, file)
    connections |= _taken_connections(entry, file)
    entry["params"] = params | _taken_table(entry, "params", file)
    place = f"the run config `{name}` of {file}"
    entry = _with_variables(entry, place, unset)
    options = {key: entry.pop(key) for key in _OPTIONS if key in entry}
    options |= {"connections": connections} if connections else {}
    if database is not None:
        options |= {"connections": dict.fromkeys(connections, database)}
        options |= {"engine": database} if options.get("engine", "duckdb") != "duckdb" else {}
    reader_options = {key: entry.pop(key) for key in _READER_OPTIONS if key in entry}
    try:
        Options(**options)
        checked_options(reader_options)
    except (DeclarationError, TypeError) as error:
        raise InvalidConfigError(f"{place}: {error}") from None
    _refuse_faults(entry, place)
    entry |= _paths_beside(folder, entry, options)
    options |= {
        k: _beside(folder, v)
        for k, v in options.items()
        if OPTIONS[k].value in ("FILE", "LOCATION")
    }
    if "engine" in options:
        options["engine"] = _database_beside(folder, options["engine"])
    return RunConfig(
        name=name, plugins=plugins, options=options, reader_options=reader_options, **entry
    )


def _is_table(value: object) -> bool:
    return isinstance(value, dict)
