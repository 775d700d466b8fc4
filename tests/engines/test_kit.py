"""An engine that another package brings, made of the kit alone."""

import sys

import duckdb
import pytest

from incql import IncqlError, Session, col, unique

_PACKAGE = """
import duckdb
from incql.engines import kit
from incql.sql.dialect import DUCKDB


class Pond(kit.DbApiEngine):
    name = title = "pond"
    dialect, driver_errors = DUCKDB, (duckdb.Error,)

    def __init__(self, path):
        self.path = path

    def connect(self):
        return duckdb.connect(self.path, read_only=True)

    def arrow_schema(self, sql):
        return self.connection.sql(sql).limit(0).to_arrow_table().schema

    def describe(self, source, context):
        listed = self.fetch("SHOW TABLES")
        if not (found := kit.find_table(source.parts, listed)):
            raise kit.no_such_table(self.title, source, (name for (name,) in listed))
        names = [name for name, *_ in self.description_of(f"FROM {found[0]}")]
        columns = (kit.TableColumn(n, kit.types.INTEGER, kit.Column(n)) for n in names)
        return kit.Description.of(kit.LoadedTable(kit.Table(found[0], source.label), (*columns,)))


KIND = kit.EngineKind(choose=lambda url: kit.EngineChoice("pond", lambda: Pond(url[7:])))
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "pond.py").write_text(_PACKAGE)
    (metadata := tmp_path / "pond-1.dist-info").mkdir()
    (metadata / "METADATA").write_text("Name: pond\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(
        "[incql.engines]\npond = pond:KIND\nbog = pond:Pond\nfen = no_such_module:KIND\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("pond", None)


def test_an_entry_point_adds_a_scheme(installed, tmp_path):
    with duckdb.connect(tmp_path / "data") as connection:
        connection.execute("CREATE TABLE t AS SELECT unnest([1, 1, -2]) AS n")
    with Session(engine=f"pond://{tmp_path}/data") as session:
        found = session.observe_quality(session.table("T"), [unique("n"), col("n") > 0])
        session.write_csv(session.table("t").filter(col("n") < 0), tmp_path / "out.csv")
    assert [each.metric("violation_count") for each in found] == [2, 1]
    assert {each.engine for each in found.executions} == {"pond"}
    assert (tmp_path / "out.csv").read_text() == "n\n-2\n"


@pytest.mark.parametrize(("scheme", "fault"), [("bog", "no EngineKind"), ("fen", "no_such_module")])
def test_a_broken_entry_point_is_named(installed, scheme, fault):
    with pytest.raises(IncqlError, match=fault):
        Session(engine=f"{scheme}://x")
