"""A database's table has no first row."""

import pyarrow as pa
import pytest

from incql import IncqlError
from tests.engines.conftest import postgres_host  # noqa: F401


def test_limit_goes_by_values_and_dedupe_asks_for_an_order(postgres_host):  # noqa: F811
    with postgres_host.session() as session:
        frame = postgres_host.load(pa.table({"k": [2, 1, 1], "v": [5, 7, 6]}), session)
        assert session.collect(frame.limit(1)).to_pylist() == [{"k": 1, "v": 6}]
        with pytest.raises(IncqlError, match=r"give dedupe\(\) an order_by="):
            session.collect(frame.dedupe("k"))
