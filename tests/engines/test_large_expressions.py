import attrs
import pyarrow as pa
import pytest

from incql import Session, parse_quality
from incql.engines.duckdb.engine import DuckDBEngine
from incql.sql.dialect import DUCKDB

TEXT = pa.table({"a": ["9", "1000", None, "x", "0"], "n": [1, 2, 2, 1, 0]})


def test_a_failing_chain_of_2000_terms_lists_its_addresses():
    chain = " or ".join(f".a == {n}" for n in range(2000))
    with Session(memory_limit="200MB") as session:
        observations = session.observe_quality(
            pa.table({"a": [5, -1, 1999, 2000]}), parse_quality(f"quality {{ {chain} }}")
        )
    assert [violation.row for violation in observations[0].violations] == [1, 3]


@pytest.mark.parametrize(
    "check",
    [
        'max(greatest(.a, "5")) - min(.a) <= 500',
        "max(.a) - min(.a) <= 500 GROUP BY .n",
        "if_else(.n == 0, 0, .a % .n + .a / .n) > .a",
    ],
)
def test_naming_repeats_shortens_the_sql_and_keeps_the_answer(check, monkeypatch):
    def observed():
        with Session() as session:
            found = session.observe_quality(TEXT, parse_quality(f"quality {{ {check} }}"))
        length = sum(len(execution.sql) for execution in found.executions)
        return length, (found[0].status, found[0].metrics, found[0].violations)

    long, expected = observed()
    monkeypatch.setattr(DuckDBEngine, "dialect", attrs.evolve(DUCKDB, names_repeats=True))
    short, found = observed()
    assert found == expected
    assert found[0] == "failed"
    assert short < long * 0.8
