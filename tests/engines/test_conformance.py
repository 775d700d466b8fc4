"""Every primitive, on edge values, on every engine."""

import sqlite3
from contextlib import closing

import pytest
from attrs import evolve

from incql.engines.registry import start_embedded
from incql.ir import types
from incql.ir.build import NAN, TRUE, call
from incql.ir.errors import UnsupportedError
from incql.ir.expressions import Column
from incql.session.session import runner_of
from incql.sql.dialect import DUCKDB, Traits
from incql.sql.dialects.shared import dialect_of
from incql.sql.nodes import function
from incql.sql.primitives import PRIMITIVES
from incql.sql.render import render_expression
from incql.testing import conformance_faults
from incql.testing.conformance import untried_primitives


def test_every_primitive_has_edge_values():
    assert untried_primitives() == set(), "add them to incql/testing/edge_values.py"


def test_a_new_primitive_needs_edge_values(monkeypatch):
    monkeypatch.setitem(PRIMITIVES, "cube_root", function("cbrt"))
    assert untried_primitives() == {"cube_root"}


@pytest.mark.always
def test_an_engine_conforms(host):
    with host.session() as session, closing(runner_of(session).choice.start()) as engine:
        assert conformance_faults(engine) == []


def test_a_wrong_spelling_and_a_wrong_trait_are_found():
    wrong = {"length": function("strlen"), "upper": function("no_such_function")}
    with closing(start_embedded(threads=1)) as engine:
        engine.dialect = evolve(
            DUCKDB, primitives=PRIMITIVES | wrong, traits=Traits(casts_raise=False)
        )
        trait, *faults = conformance_faults(engine)
    assert trait.startswith("casts_raise is False")
    assert [fault.partition("(")[0] for fault in faults] == ["texts: UPPER", "texts: LENGTH"]
    assert faults[1].endswith("of ['straße', None] is 7, not 6")


def test_the_guards_follow_the_traits():
    traits = Traits(has_nan=False, casts_raise=False)
    dialect = dialect_of("sqlite", traits=traits, primitives={}, type_names={})
    x = Column("x", types.FLOAT64)
    asked = ", ".join(render_expression(call(f, x), dialect) for f in ("without_nan", "is_nan"))
    with closing(sqlite3.connect(":memory:")) as database:
        rows = database.execute(f"SELECT {asked} FROM (SELECT 0.0 AS x UNION ALL SELECT NULL)")
        assert rows.fetchall() == [(0.0, 0), (None, None)]
    for impossible in (NAN, call("refuse", TRUE, "stop")):
        with pytest.raises(UnsupportedError):
            render_expression(impossible, dialect)
