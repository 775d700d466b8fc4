"""A plan is made with no I/O, and the states of a table's parts merge into that of the whole."""

import math
import os
import statistics
from fractions import Fraction
from random import Random

import pyarrow as pa
import pytest

from incql import LazyFrame, parse_quality
from incql.frame.lazy import as_frame
from incql.ir.build import call
from incql.ir.expressions import Column
from incql.ir.relations import Aggregate, Append, Filter, Project, Table, nodes
from incql.plan.metrics import Metric, States
from incql.runtime import stages
from incql.runtime.tasks import Job
from incql.session.session import runner_of
from tests.support.random_tables import random_table

SEEDS = range(int(os.environ.get("INCQL_SEEDS", 6)))
SUITE = parse_quality("""quality {
    row_count(1)
    .n > 0 WHERE .k > 0
    null_rate(.s, 0.1)
    sum(.m) > 0
    mean(.m) + mean(.n) > 0
    mean(.x) > 0 WHERE .g == "p"
    stddev(.n) + stddev(.x) > 0
    min(.s) < max(.s)
    min(.d) < max(.d)
    max(.x) > min(.m)
}""")


def planned(run, table, suite):
    request = stages.Request([Job((as_frame(table),), suite)], plans_only=True)
    return stages.run_stages(run, request).plan


@pytest.mark.parametrize("seed", SEEDS)
def test_grouped_states_merge_to_what_python_finds(seed, session):
    random = Random(seed)
    rows = [(random.choice("pq"), random.randrange(3), 1e9 + random.random()) for _ in range(40)]
    table = pa.table(dict(zip(("g", "part", "x"), zip(*rows, strict=True), strict=True)))

    with runner_of(session).run() as run:
        relation = stages.relation_of(run, as_frame(table))
        g, part, x = (relation.columns.by_name[name].value for name in table.column_names)
        aggregates = [call(name, x) for name in ("count", "min", "mean", "stddev")]

        def states(node):
            return States([Metric(node, each, (("g", g),)) for each in aggregates])

        a, b, c = (states(Filter(relation.node, call("eq", part, n))).measured for n in range(3))
        whole = states(relation.node)
        finished = [
            ("g", Column("g")),
            *((f"v{i}", whole.finished(each)) for i, each in enumerate(aggregates)),
        ]
        found = run.fetch(Project(whole.merged(Append(Append(a, b), c)), tuple(finished)))

    for group, count, least, mean, spread in found:
        values = [x for g, _, x in rows if g == group]
        assert (count, least) == (len(values), min(values))
        assert math.isclose(mean, sum(map(Fraction, values)) / count, rel_tol=1e-15)
        assert math.isclose(spread, statistics.stdev(values), rel_tol=1e-5)
    assert len(found) == 2


def test_a_metric_has_no_bound_name_or_message(session):
    table = pa.table({"a": [1.5]})
    one = parse_quality("quality { mean(.a) > 0 }")
    more = parse_quality('quality { (mean(.a) <= 9).message("look") AS small }')
    with runner_of(session).run() as run:
        [query] = planned(run, table, [*one, *more]).queries
    assert query.wants[0] == query.wants[1]


def test_planning_asks_no_engine_and_gives_the_same_frames_again(session, monkeypatch):
    real, plans = stages.plan, []

    def apart(*arguments):
        with monkeypatch.context() as cut_off:
            for name in ("fetch", "fetch_arrow", "describe", "load"):
                cut_off.setattr(run.engine, name, None)
            plans.extend([real(*arguments), real(*arguments)])
        return plans[0]

    monkeypatch.setattr(stages, "plan", apart)
    with runner_of(session).run() as run:
        planned(run, random_table(Random(0), size=3).arrow(), SUITE)
    first, again = ([query.frame for query in each.queries] for each in plans)
    assert first == again
    assert [type(frame) for frame in first] == [LazyFrame]
    assert {type(node) for node in nodes(first[0].plan)} <= {Table, Filter, Project, Aggregate}
