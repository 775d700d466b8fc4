import datetime as dt
import json
import struct
import uuid
import zlib
from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pytest
from pyiceberg.manifest import DataFileContent, FileFormat
from pyiceberg.types import LongType, StringType
from pyroaring import BitMap

from incql import DeclarationError, col, gate, has_type, not_null, row_count, unique
from tests.support.iceberg import catalog_in, commit_deletes, delete_by_place, delete_by_value

ORDERS = pa.table({"id": [1, 2, 3, 4], "total": [5, -1, 7, -2], "shop": ["a", "b", None, "a"]})


@pytest.fixture
def catalog(tmp_path):
    with closing(catalog_in(tmp_path)) as opened:
        yield opened


@pytest.fixture
def orders(catalog):
    table = catalog.create_table("sales.orders", ORDERS.schema)
    table.append(ORDERS)
    return table


@pytest.fixture
def read(session, catalog):
    return lambda **options: session.read_iceberg("sales.orders", catalog=catalog, **options)


def ids(session, frame):
    return session.collect(frame)["id"].to_pylist()


def only_file(table):
    [task] = table.scan().plan_files()
    return task.file.file_path


def fault(session, frame):
    [found] = session.observe_quality(frame, not_null("id"))
    assert found.status in ("errored", "unsupported")
    return found.diagnostics[0]


def test_snapshots_branches_and_tags(session, orders, read):
    first = orders.current_snapshot().snapshot_id
    orders.manage_snapshots().create_tag(first, "monday").commit()
    orders.delete("total < 0")
    with orders.update_schema() as change:
        change.rename_column("total", "amount").add_column("note", StringType())
    assert session.collect(read().drop("shop")).to_pydict() == {
        "id": [1, 3],
        "amount": [5, 7],
        "note": [None, None],
    }
    assert session.schema(read(snapshot="main")).names == ["id", "amount", "shop", "note"]
    for earlier in (first, str(first), "monday"):
        assert session.collect(read(snapshot=earlier)).to_pydict() == ORDERS.to_pydict()
    assert "`monday`" in str(fault(session, read(snapshot="munday")))
    assert fault(session, read(snapshot=7)).code == "source.not_found"


def test_an_address_is_the_place_in_the_file_whatever_was_deleted(session, orders, read):
    file = only_file(orders)
    delete_by_place(orders, file, [0, 1])
    orders.append(ORDERS.slice(1, 1))
    positive, counted = session.observe_quality(read(), [col("total") > 0, row_count(3, 3)])
    assert [(f"file://{v.file}" == file, v.row) for v in positive.violations] == [
        (True, 3),
        (False, 0),
    ]
    assert counted.passed
    assert sorted(ids(session, read())) == sorted(orders.scan().to_arrow()["id"].to_pylist())


def test_a_deletion_vector(session, orders, read):
    vector = bytes.fromhex("d1d33964") + struct.pack("<QI", 1, 0) + BitMap([1, 3]).serialize()
    blob = struct.pack(">I", len(vector)) + vector + struct.pack(">I", zlib.crc32(vector))
    described = {"type": "deletion-vector-v1", "fields": [], "offset": 4, "length": len(blob)}
    described |= {"snapshot-id": -1, "sequence-number": -1}
    described["properties"] = {"referenced-data-file": only_file(orders), "cardinality": "2"}
    footer = json.dumps({"blobs": [described]}).encode()
    whole = b"PFA1" + blob + b"PFA1" + footer + struct.pack("<II", len(footer), 0) + b"PFA1"
    facts = {"content": DataFileContent.POSITION_DELETES, "file_format": FileFormat.PUFFIN}
    commit_deletes(orders, lambda path: Path(path).write_bytes(whole), record_count=2, **facts)
    assert ids(session, read()) == [1, 3]


def test_deletes_by_value_reach_only_older_rows_and_null_equals_null(session, orders, read):
    delete_by_value(orders, id=[2, 9])
    delete_by_value(orders, total=[7, 5], shop=[None, "b"])
    orders.append(ORDERS.slice(1, 1))
    assert ids(session, read()) == [1, 4, 2]
    with orders.update_schema() as change:
        change.delete_column("shop")
    assert ids(session, read()) == [1, 4, 2]


def test_deletes_by_value_keep_to_their_partition(session, catalog, read):
    table = catalog.create_table("sales.orders", ORDERS.schema)
    table.update_spec().add_identity("shop").commit()
    table.append(ORDERS)
    delete_by_value(table, ["a"], id=[1, 2, 3])
    assert sorted(ids(session, read())) == [2, 3, 4]


def test_types_and_a_table_with_no_rows(session, catalog, read):
    row = {
        "id": 1,
        "ID": Decimal("1.50"),
        "at": dt.datetime(9999, 1, 1, tzinfo=dt.UTC),
        "tags": ["a", None],
        "place": {"city": "Oslo"},
    }
    rows = pa.Table.from_pylist([row])
    rows = rows.append_column("u", pa.array([uuid.UUID(int=7).bytes], pa.uuid()))
    table = catalog.create_table("sales.orders", rows.schema)
    assert ids(session, read()) == []
    table.append(rows)
    assert session.collect(read().drop("u")).to_pylist() == [row]
    checks = [has_type("ID", "number"), col("u") == str(uuid.UUID(int=7)), unique("u")]
    assert [each.status for each in session.observe_quality(read(), checks)] == ["passed"] * 3


def test_a_widened_column_and_the_identifier_fields(session, catalog, read):
    schema = pa.schema([pa.field("id", pa.int64(), False), ("n", pa.int32())])
    table = catalog.create_table("sales.orders", schema)
    table.append(pa.table({"id": [7], "n": [1]}, schema))
    with table.update_schema() as change:
        change.update_column("n", LongType()).set_identifier_fields("id")
    table.append(pa.table({"id": [8], "n": [2**40]}, table.schema().as_arrow()))
    [found] = session.observe_quality(read(), col("n") < 0)
    assert [(v.key, v.observed) for v in found.violations] == [
        ({"id": "7"}, "1"),
        ({"id": "8"}, str(2**40)),
    ]


def test_a_path(session, orders):
    orders.delete("total < 0")
    folder = Path(orders.location().removeprefix("file://"))

    def outcome(frame):
        assert ids(session, frame) == [1, 3]
        return gate(session.observe_quality(frame, col("total") > 0), strict=True).outcome

    assert outcome(session.read_iceberg(orders.metadata_location)) == "passed"
    assert outcome(session.read(folder)) == "errored"
    assert "read_iceberg()" in fault(session, session.read_parquet(folder)).message
    current = Path(orders.metadata_location.removeprefix("file://"))
    current.with_name("00002-lost.metadata.json").write_text("{}")
    assert fault(session, session.read_iceberg(folder)).code == "source.ambiguous"
    current.rename(current.with_name("v3.metadata.json"))
    current.with_name("version-hint.text").write_text("2\n")
    assert outcome(session.read_iceberg(folder)) == "passed"


def test_scripts_name_a_catalog_or_a_path(orders, catalog, incql_command, tmp_path, monkeypatch):
    first = orders.current_snapshot().snapshot_id
    orders.delete("total < 0")
    monkeypatch.setenv("PYICEBERG_CATALOG__LAKE__URI", catalog.properties["uri"])
    (tmp_path / "checks").mkdir()
    (tmp_path / "checks" / "s.incql").write_text(
        f'param lake = "lake"\n'
        f'now = read_iceberg("sales.orders", catalog="${{param.lake}}")\n'
        f'before = read_iceberg("../sales/orders", snapshot={first})\n'
        "quality { FROM now\n .total > 0\n}\nquality { FROM before\n .total > 0\n}\n"
    )
    done = incql_command("check", "checks/s.incql", "--format", "json")
    assert [each["status"] for each in json.loads(done.out)["observations"]] == ["passed", "failed"]


def test_bad_input(session, orders, catalog, read, tmp_path, monkeypatch):
    with pytest.raises(DeclarationError, match="takes a name") as refusal:
        session.read_iceberg("sales.orders", catalog="postgresql://u:hunter2@127.0.0.1/c")
    assert "hunter2" not in str(refusal.value)
    unknown = fault(session, session.read_iceberg("sales.orders", catalog="pond"))
    assert "PYICEBERG_CATALOG__POND__URI" in str(unknown)
    for absent in (session.read_iceberg("sales.no", catalog=catalog), session.read_iceberg("a.b")):
        assert fault(session, absent).code == "source.not_found"
    monkeypatch.setenv("PYICEBERG_CATALOG__POND__URI", "nosuch://u:hunter2@127.0.0.1/c")
    said = str(fault(session, session.read_iceberg("sales.orders", catalog="pond")))
    assert "nosuch://" in said and "hunter2" not in said
    Path(only_file(orders).removeprefix("file://")).write_bytes(b"cut off")
    assert "cannot be read as an Iceberg table" in fault(session, read()).message
