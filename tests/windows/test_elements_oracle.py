"""Random checks on the elements of lists, against the oracle, on every engine."""

from random import Random

import pyarrow as pa
import pytest

import incql
from incql import col, functions, parse_quality, satisfies
from incql.ir.expressions import column_names
from tests.engines.hosts import comparable
from tests.support.oracle.elements import aggregated, first_violation, of_each
from tests.support.random_suites import KINDS, random_condition
from tests.support.random_tables import COLUMNS, random_table

LISTED = "nmxsd"
OF_ONE_FIELD = [
    *("between", "not_between", "one_of", "none_of", "close_to", "finite", "not_nan", "is_absent"),
    *("matches", "does_not_match", "length_between"),
]


def with_lists(random, size):
    """The rows, and their table. Beside the column `n` it has `ns`, a list of such cells."""
    table = random_table(random, size=size)
    arrow = table.arrow().append_column("id", pa.array(range(size)))
    for name in LISTED:
        of, draw = COLUMNS[name]
        for row in table.rows:
            cells = [None if random.random() < 0.15 else draw(random) for _ in range(4)]
            row[f"{name}s"] = random.choice([None, [], cells[:1], cells[:2], cells[:3], cells])
        lists = pa.array([row[f"{name}s"] for row in table.rows], pa.list_(of))
        arrow = arrow.append_column(f"{name}s", lists)
    return table.rows, arrow


def random_check(random):
    """A check on a column, that column's name, and the same check on the elements of its list."""
    plain, read = None, []
    while not read or plain.shape == "aggregate":
        kind = random.choice([*OF_ONE_FIELD, *["satisfies", "unique"] * 3, *["satisfies"] * 6])
        if kind == "satisfies":
            plain = satisfies(random_condition(random, 1))
        elif kind == "unique":
            plain = incql.unique(random.choice(LISTED), nulls_equal=random.random() < 0.5)
        else:
            plain = KINDS[kind](random)
        [(_, subject), *rest] = plain.arguments
        subject = subject[0] if kind == "unique" else subject
        read = [name for name in column_names(subject.node) if name in LISTED]
    name = random.choice(read)
    listed = getattr(incql, kind)(of_each(subject, name), **dict(rest))
    for modifier, argument in [("allow_null", False), ("allow_nan", True)]:
        if random.random() < 0.25:
            plain, listed = (getattr(each, modifier)(argument) for each in (plain, listed))
    return plain, name, listed


@pytest.mark.parametrize("seed", range(3))
def test_row_checks(host, seed):
    if host.name in ("spark", "trino") and seed:
        pytest.skip("one seed is all that there is time for")
    random = Random(seed)
    rows, table = with_lists(random, 12)
    checks = [random_check(random) for _ in range(10)]
    with host.session(max_reports=100) as session:
        suite = [listed for *_, listed in checks]
        observations = session.observe_quality(host.load(table, session), suite, key="id")
    assert any(each.violations for each in observations)
    for (plain, name, listed), found in zip(checks, observations, strict=True):
        blamed = {str(n): first_violation(plain, row, name) for n, row in enumerate(rows)}
        expected = {key: index for key, index in blamed.items() if index is not None}
        columns = {each.key["id"]: each.column for each in found.violations}
        assert found.metric("violation_count") == len(expected), (str(listed), found.diagnostics)
        assert columns.keys() == expected.keys(), str(listed)
        for key, column in columns.items():
            if column.startswith(f"{name}s["):
                assert column == f"{name}s[{expected[key]}]", str(listed)


@pytest.mark.parametrize("name", ["m", "x"])
def test_aggregates(host, name):
    rows, table = with_lists(Random(name), 16)
    value = col(name)
    plain = ("sum", "mean", "min", "max", "median", "mode", "variance", "stddev", "count")
    aggregates = [
        *(getattr(value, each)() for each in (*plain, "count_distinct")),
        value.quantile(0.25),
        value.corr(value * value),
    ]
    named = {f"a{place}": of_each(each, name) for place, each in enumerate(aggregates)}
    with host.session() as session:
        found = session.collect(host.load(table, session).select("id", **named).sort("id"))
    for column, aggregate in zip(named, aggregates, strict=True):
        given, expected = (
            [None if each is None else comparable(round(float(each), 9)) for each in values]
            for values in (
                found[column].to_pylist(),
                (aggregated(aggregate, r, name) for r in rows),
            )
        )
        assert given == expected, aggregate


def test_a_printed_check_parses_back_equal():
    random = Random(0)
    suite = [random_check(random)[2] for _ in range(100)]
    suite.append(satisfies(functions.json_value("s", "$.a[*].b").sum() > col("xs")[-1]))
    assert parse_quality("quality {\n" + "\n".join(map(str, suite)) + "\n}") == suite
