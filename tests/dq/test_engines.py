import math

import pyarrow as pa

from incql import dq, unique
from tests.engines.conftest import host, postgres_host, spark_host, trino_host  # noqa: F401


def test_the_tables_are_the_same_on_other_engines(host):  # noqa: F811
    data = pa.table({"id": [1, 2, 3, 3, 5], "x": [10.0, -1.0, None, math.nan, 10.5]})
    action = dq.DataQuality(
        "t",
        [dq.IsPositive("x"), unique("id"), dq.ScaleCategorizer("x", dq.LinearScale(0, 30, 3))],
        [
            dq.Enrich(),
            dq.Summary(),
            dq.Filter(dq.InBins(["nan"]), "nan"),
            dq.Fail(dq.AnyFailed(), dq.RowCountThreshold(4)),
        ],
    )
    with host.session() as session:
        tables = session.apply_quality(host.load(data, session), action)
        assert session.collect(tables["t"].sort("id").drop("x")).to_pydict() == {
            "id": [1, 2, 3, 5],
            "x_is_positive": [1, 0, 255, 1],
            "unique:id": [1, 1, 0, 1],
            "x_scale_category": [1, 252, 255, 2],
        }
        assert session.collect(tables["nan"])["id"].to_pylist() == [3]
        summary = session.collect(tables["t_dq_summary"]).to_pydict()
    assert summary["dq.classifier"] == ["x_is_positive", "unique:id", "x_scale_category"]
    assert (summary["dq.false"], summary["dq.p002"]) == ([1, 2, None], [None, None, 1])
