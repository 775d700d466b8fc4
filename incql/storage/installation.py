"""`incql.toml`: the run configs of an installation."""

from __future__ import annotations

import os
import tomllib
from pathlib import Path
from typing import Any

import attrs

from incql.importers.documents import text_of
from incql.ir.errors import DeclarationError
from incql.ir.locations import Location
from incql.ir.names import did_you_mean
from incql.readers.options import READER_OPTIONS, checked_options
from incql.runtime.options import OPTIONS, Options
from incql.runtime.plugins import plugins_beside
from incql.storage.configs import DEFAULT_RUN_CONFIG, RunConfig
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
_SQLITE = "sqlite:///"


def nearest_installation(start: Path | None = None) -> str | None:
    """The closest `incql.toml` in or above a folder, by default the working one."""
    start = start or Path.cwd()
    for folder in (start, *start.parents):
        if (folder / INSTALLATION_FILE).is_file():
            return os.path.relpath(folder / INSTALLATION_FILE)
    return None


def _beside(folder: str, location: str) -> str:
    """A path is relative to the file that holds it."""
    if location.startswith(_SQLITE):
        return _SQLITE + os.path.join(folder, location.removeprefix(_SQLITE))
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
        for each in value.values() if key == "relations" else [value]:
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
    names = table.pop("plugins", [])
    names = [names] if isinstance(names, str) else names
    if not isinstance(names, list) or not all(isinstance(each, str) and each for each in names):
        raise InvalidConfigError(f"{file}: `plugins` takes a list of Python files or modules")
    return plugins_beside(os.path.dirname(file), names)


def installed_plugins(file: str) -> tuple[str, ...]:
    """Those at the top of the file, and those of its default run config."""
    document = _document(file)
    entries = document.get("run_configs")
    entry = entries.get(DEFAULT_RUN_CONFIG) if isinstance(entries, dict) else None
    own = _taken_plugins(entry, file) if isinstance(entry, dict) else ()
    return _taken_plugins(document, file) + own


def load_run_config(
    name: str = DEFAULT_RUN_CONFIG, path: str | os.PathLike[str] = INSTALLATION_FILE
) -> RunConfig:
    """A run config of an `incql.toml`, with its paths made relative to the working folder."""
    file = os.fspath(path)
    document = _document(file)
    plugins = _taken_plugins(document, file)
    entries = document.pop("run_configs", {})
    # Options above the first table hold for every run config.
    shared = {key: document.pop(key) for key in (*_OPTIONS, *_READER_OPTIONS) if key in document}
    if document or not isinstance(entries, dict) or not all(map(_is_table, entries.values())):
        found = f", not `{next(iter(document))}`" if document else ""
        raise InvalidConfigError(f"{file} holds only tables such as [run_configs.default]{found}")
    if name not in entries:
        raise no_such_run_config(file, name, list(entries))
    entry, folder = shared | entries[name], os.path.dirname(file)
    plugins += _taken_plugins(entry, file)
    place = f"the run config `{name}` of {file}"
    options = {key: entry.pop(key) for key in _OPTIONS if key in entry}
    reader_options = {key: entry.pop(key) for key in _READER_OPTIONS if key in entry}
    try:
        Options(**options)
        checked_options(reader_options)
    except (DeclarationError, TypeError) as error:
        raise InvalidConfigError(f"{place}: {error}") from None
    _refuse_faults(entry, place)
    paths = [key for key in ("input", "accepted", "quarantined") if key in entry]
    if not is_table_location(entry["checks_location"]) and "lakebase_instance_name" not in entry:
        paths.append("checks_location")
    entry |= {key: _beside(folder, entry[key]) for key in paths}
    entry["relations"] = {k: _beside(folder, v) for k, v in entry.get("relations", {}).items()}
    options |= {
        k: _beside(folder, v)
        for k, v in options.items()
        if OPTIONS[k].value in ("FILE", "LOCATION")
    }
    return RunConfig(
        name=name, plugins=plugins, options=options, reader_options=reader_options, **entry
    )


def _is_table(value: object) -> bool:
    return isinstance(value, dict)
