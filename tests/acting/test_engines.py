import math

import pyarrow as pa
import pyarrow.parquet as pq

from incql.session.scripts import Suite
from incql.syntax.text import Script
from tests.engines.conftest import host, postgres_host, spark_host, trino_host  # noqa: F401

TABLE = pa.table({"id": [0, 1, 2, 3, 3], "price": [5, None, -1, math.nan, 5]})
SCRIPT = "quality {\n QUARANTINE .price > 0 AS 'it\\'s ${x}'\n QUARANTINE unique(.id) AS once\n}"


def test_a_run_splits_alike_on_every_engine(host, tmp_path):  # noqa: F811
    ok, bad, listed = (str(tmp_path / f"{name}.parquet") for name in ("ok", "bad", "listed"))
    with host.session() as session:
        suite = Suite(session, [Script.of_text(SCRIPT)], host.load(TABLE, session), None)
        _, gate = suite.run({}, suite.writes(ok, bad), violations=listed)
    assert gate.outcome == "passed", gate.reasons
    assert sorted(pq.read_table(ok)["id"].to_pylist()) == [0, 1]
    reasons = sorted(pq.read_table(bad)["failed_checks"].to_pylist())
    assert reasons == ["it's ${x}", "it's ${x}; once", "once"]
    assert pq.read_table(listed)["check"].to_pylist() == ["it's ${x}"] * 2 + ["once"] * 2
