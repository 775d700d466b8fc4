"""Finding an Iceberg table, in a catalogue or by its path, and one snapshot of it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from attrs import frozen
from pyiceberg.exceptions import NoSuchNamespaceError, NoSuchTableError
from pyiceberg.io.pyarrow import PyArrowFileIO
from pyiceberg.serializers import FromInputFile

from incql.ir.catalog import CatalogTable
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import IncqlError, SourceError
from incql.ir.locations import Location
from incql.ir.names import did_you_mean
from incql.ir.sources import FileSource, IcebergTable
from incql.readers.files import ICEBERG_METADATA, some_of
from incql.readers.s3 import Bucket, iceberg_properties

_HINT_FILE = "version-hint.text"
_VERSION = re.compile(r"v?([0-9]+)[-.]")
_NAME_ONE = "give the table's name with catalog=, or the path of its current .metadata.json"


@frozen(eq=False)
class Snapshot:
    """A table at one time. `state` is pyiceberg's snapshot, and None before the first write."""

    metadata: Any
    io: Any
    state: Any
    schema: Any
    notes: tuple[ExecutionDiagnostic, ...]


@contextmanager
def reading_iceberg(label: str, settings: Any = None) -> Iterator[None]:
    """`settings` are a catalogue's, whose secrets an error may quote."""
    try:
        yield
    except IncqlError:
        raise
    except Exception as error:  # Neither the library nor its catalogues have a root for errors.
        said = str(error)
        for key, value in dict(settings or {}).items():
            said = Location(f"{key.replace('credential', 'secret')}={value}").hidden_in(said)
        raise SourceError(f"{label} cannot be read as an Iceberg table", detail=said) from None


def _of_catalog(source: IcebergTable) -> Any:
    from pyiceberg.catalog import load_catalog
    from pyiceberg.utils.config import Config

    catalog, name = source.opened, source.catalog
    settings: Any = catalog.properties if catalog else Config().get_catalog_config(name)
    if not (catalog or settings):
        raise SourceError(
            f"no Iceberg catalog is named `{name}`",
            code="connection.unknown",
            hint=f"define it in .pyiceberg.yaml, or set PYICEBERG_CATALOG__{name.upper()}__URI",
        )
    with reading_iceberg(source.label, settings):
        # By default, opening a SQL catalogue would create its tables.
        used = catalog or load_catalog(name, **{**settings, "init_catalog_tables": "false"})
        try:
            return used.load_table(tuple(CatalogTable(source.name).parts))
        except (NoSuchTableError, NoSuchNamespaceError):
            said = f"the Iceberg catalog `{name}` has no table `{source.name}`"
            raise SourceError(said, code="source.not_found") from None
        finally:
            if catalog is None:
                used.close()


def _newest(names: list[str], source: FileSource) -> str:
    """Two first versions tell of a table that was made anew, and two last ones of a lost commit."""
    versions: dict[int, list[str]] = {}
    for name in names:
        if name.endswith(ICEBERG_METADATA) and (numbered := _VERSION.match(name)):
            versions.setdefault(int(numbered[1]), []).append(name)
    if not versions:
        said = f"there is no Iceberg table at {source.label}"
        raise SourceError(said, code="source.not_found", hint=_NAME_ONE)
    for rivals in (versions[max(versions)], versions[min(versions)]):
        if rivals[1:]:
            said = f"{source.label} has one version twice: {some_of(sorted(rivals))}"
            raise SourceError(said, code="source.ambiguous", hint=_NAME_ONE)
    return versions[max(versions)][0]


def _current_file(source: FileSource, io: Any, notes: list[ExecutionDiagnostic]) -> str:
    path = source.path.removeprefix("file://")
    # The library would take a relative path that has a colon for a URL.
    is_s3 = Location(path).is_s3
    path = path if is_s3 else os.path.abspath(path)
    if path.endswith(ICEBERG_METADATA):
        return path
    folder = f"{path.rstrip('/')}/metadata"
    if is_s3:
        names = Bucket(FileSource(folder)).names()
    else:
        names = os.listdir(folder) if os.path.isdir(folder) else []
    if _HINT_FILE in names:
        with io.new_input(f"{folder}/{_HINT_FILE}").open() as file:
            hinted = file.read().decode().strip()
        if not hinted.isdigit():
            return f"{folder}/{hinted.removesuffix(ICEBERG_METADATA)}{ICEBERG_METADATA}"
        # Here a numbered file is a commit. The hint is written after it, and so may lag behind.
        return f"{folder}/{_newest([name for name in names if name.startswith('v')], source)}"
    newest = _newest(names, source)
    said = (
        f"{source.label}: only its catalog knows the current version, "
        f"so the newest was read, {newest}; {_NAME_ONE}"
    )
    notes.append(warning("source.doubtful_version", said))
    return f"{folder}/{newest}"


def _chosen(metadata: Any, asked: int | str | None, label: str) -> tuple[Any, Any]:
    """The snapshot and its schema. That of a branch is the table's current one."""
    if asked is None:
        return metadata.current_snapshot(), metadata.schema()
    ref = metadata.refs.get(asked)
    state = metadata.snapshot_by_id(ref.snapshot_id if ref else asked)
    if state is None:
        known = [*metadata.refs, *(str(each.snapshot_id) for each in metadata.snapshots[::-1])]
        raise SourceError(
            f"{label} has no snapshot, branch or tag `{asked}`",
            code="source.not_found",
            hint=did_you_mean(str(asked), metadata.refs) or f"it has {some_of(known) or 'none'}",
        )
    is_current = state.schema_id is None or (ref and ref.snapshot_ref_type == "branch")
    return state, metadata.schema() if is_current else metadata.schema_by_id(state.schema_id)


def snapshot_of(source: FileSource | IcebergTable) -> Snapshot:
    notes: list[ExecutionDiagnostic] = []
    with reading_iceberg(source.label):
        if isinstance(source, IcebergTable):
            table = _of_catalog(source)
            metadata, io, asked = table.metadata, table.io, source.snapshot
        else:
            # The library's own opening would import any class that the table's properties name.
            io, asked = PyArrowFileIO(iceberg_properties()), source.option("snapshot")
            metadata = FromInputFile.table_metadata(io.new_input(_current_file(source, io, notes)))
        return Snapshot(metadata, io, *_chosen(metadata, asked, source.label), tuple(notes))
