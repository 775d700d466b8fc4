"""The conformance suite: an engine must give each primitive the meaning that DuckDB gives it.

It needs no table, since the edge values travel in its queries.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import timedelta
from functools import reduce
from typing import Any

from incql.engines.protocol import Engine
from incql.engines.registry import start_embedded
from incql.ir import types
from incql.ir.build import FALSE, NULL, TRUE, call, case
from incql.ir.errors import IncqlError, UnsupportedError
from incql.ir.expressions import (
    Call,
    Cast,
    Column,
    Expr,
    Literal,
    OverElements,
    SortKey,
    Window,
    calls,
    walk,
)
from incql.ir.functions import Trait
from incql.ir.relations import (
    Aggregate,
    Append,
    Filter,
    Join,
    Outputs,
    Project,
    Relation,
    Sort,
    Unnest,
    numbered,
)
from incql.plan.metrics import ONE_ROW
from incql.sql.primitives import PRIMITIVES
from incql.sql.render import render, render_expression
from incql.testing.edge_values import ELEMENT, INDEX, ROW, SAMPLES, Sample, Values

_WORDS = "these words spell no number"


def untried_primitives() -> set[str]:
    """Those that have no edge values."""
    tried = {"unnest" for sample in SAMPLES.values() if sample.unnested is not None}
    for node in walk(*(each for sample in SAMPLES.values() for each in sample.expressions)):
        if isinstance(node, OverElements):
            tried |= {
                "over_elements",
                *(n.function for n in walk(*node.parts) if isinstance(n, Call)),
            }
        outermost = node.call if isinstance(node, Window) else node
        if isinstance(outermost, Call):
            tried.add(outermost.function)
    return PRIMITIVES.keys() - tried


def conformance_faults(engine: Engine) -> list[str]:
    """Each way in which the engine gives another answer. What its dialect refuses is no fault."""
    faults = [f"`{name}` has no edge values" for name in sorted(untried_primitives())]
    with closing(start_embedded(threads=1)) as reference, engine.run_scope():
        faults += _faults_of_traits(engine)
        for name, sample in SAMPLES.items():
            faults += (f"{name}: {each}" for each in _faults_on(sample, engine, reference))
    return faults


def _faults_of_traits(engine: Engine) -> Iterator[str]:
    def value_of(expression: Expr) -> Any:
        try:
            return engine.fetch(render(Project(ONE_ROW, numbered([expression])), dialect))[0][0]
        except IncqlError as error:
            return error

    # An engine may learn its dialect when it connects.
    engine.fetch("SELECT 1")
    dialect = engine.dialect
    nan = value_of(Cast(Literal("NaN"), types.FLOAT64))
    if dialect.traits.has_nan != (isinstance(nan, float) and math.isnan(nan)):
        yield f"has_nan is {dialect.traits.has_nan}, but a cast of NaN gives {nan!r}"
    cast = value_of(Cast(Literal(_WORDS), types.INTEGER))
    if dialect.traits.casts_raise != (_WORDS in str(cast)):
        yield f"casts_raise is {dialect.traits.casts_raise}, but a bad cast gives {cast!r}"
    refused = value_of(call("refuse", TRUE, _WORDS))
    if not isinstance(refused, UnsupportedError) and _WORDS not in str(refused):
        yield f"`refuse` must end the query and quote its words, but gives {refused!r}"


def _column(name: str, values: Values, has_nan: bool) -> Relation:
    """The values with their places. They are picked by place, so that none is a constant."""
    kept = [None, *(value for value in values.values if has_nan or value == value)]
    place = Column(f"{name}_place", types.INTEGER)
    rows: list[Relation] = [Project(ONE_ROW, ((place.name, Literal(n)),)) for n in range(len(kept))]
    places = Aggregate(reduce(Append, rows), ((place.name, place),), ())
    choices = ((call("eq", place, n), Cast(Literal(v), values.type)) for n, v in enumerate(kept))
    return Project(places, ((name, case(*choices, otherwise=NULL)),), keep=True)


def _plans(sample: Sample, expressions: Sequence[Expr], has_nan: bool) -> Iterator[Relation]:
    """Each row of these starts with what tells it apart."""
    a, b = (Column(f"{name}_place", types.INTEGER) for name in "ab")
    pairs = Join(_column("a", sample.a, has_nan), _column("b", sample.b, has_nan), "inner", TRUE)
    rows: Relation = Project(
        pairs, ((ROW.name, call("add", call("multiply", a, 1000), b)),), keep=True
    )
    order = [ROW]
    if sample.unnested is not None:
        rows, order = Unnest(rows, sample.unnested, ELEMENT.name, INDEX.name), [ROW, INDEX]
    outputs = numbered(expressions)
    given: Outputs = (("b", Column("b", sample.b.type)),)
    if calls(expressions[0], Trait.AGGREGATE):
        groups = Sort(Aggregate(rows, ((b.name, b), *given), outputs), (SortKey(b),))
        yield Project(groups, (*given, *((name, Column(name)) for name, _ in outputs)))
        yield Aggregate(Filter(rows, FALSE), (), outputs)
    else:
        given = (("a", Column("a", sample.a.type)), *given)
        computed = Sort(Project(rows, outputs, keep=True), tuple(map(SortKey, order)))
        yield Project(computed, (*given, *((name, Column(name)) for name, _ in outputs)))


def _is_spelled(expression: Expr, engine: Engine) -> bool:
    try:
        render_expression(expression, engine.dialect)
    except UnsupportedError:
        return False
    return True


def _faults_on(sample: Sample, engine: Engine, reference: Engine) -> Iterator[str]:
    needed = (Cast(NULL, values.type) for values in (sample.a, sample.b))
    if not all(_is_spelled(each, engine) for each in needed):
        return
    spelled = [each for each in sample.expressions if _is_spelled(each, engine)]
    for is_aggregate in (False, True):
        if chosen := [each for each in spelled if calls(each, Trait.AGGREGATE) == is_aggregate]:
            yield from _compared(sample, chosen, engine, reference)


def _compared(
    sample: Sample, expressions: Sequence[Expr], engine: Engine, reference: Engine
) -> Iterator[str]:
    """All in one query. If that fails, each in a query of its own."""
    spelled = [render_expression(each, reference.dialect) for each in expressions]
    for plan in _plans(sample, expressions, engine.dialect.traits.has_nan):
        try:
            found = _columns_of(engine, plan)
        except IncqlError as error:
            if len(expressions) == 1:
                yield f"{spelled[0]} fails: {error}"
            for each in expressions if len(expressions) > 1 else ():
                yield from _compared(sample, [each], engine, reference)
            return
        expected, count = _columns_of(reference, plan), len(expressions)
        for text, ours, theirs in zip(spelled, found[-count:], expected[-count:], strict=True):
            rows = zip(ours, theirs, *expected[:-count], strict=True)
            wrong = next((row for row in rows if not _agree(*row[:2])), None)
            if wrong is not None:
                yield f"{text} of {list(wrong[2:])} is {wrong[0]!r}, not {wrong[1]!r}"


def _columns_of(engine: Engine, plan: Relation) -> list[list[Any]]:
    import pyarrow as pa

    columns = engine.fetch_arrow(render(plan, engine.dialect)).columns
    return [
        [_as_span(cell) for cell in column.to_pylist()]
        if pa.types.is_interval(column.type)
        else column.to_pylist()
        for column in columns
    ]


def _as_span(interval: Any) -> Any:
    return interval and timedelta(interval.days, microseconds=interval.nanoseconds // 1000)


def _agree(found: Any, expected: Any) -> bool:
    if isinstance(expected, float) and found is not None:
        if math.isnan(expected):
            return bool(found != found)
        return math.isclose(found, expected, rel_tol=1e-12)
    return bool(found == expected)
