"""Describing the result of `sql(…)`, once the relations that are bound to it are loaded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import evolve

from incql.engines.protocol import ReadContext
from incql.frame.lazy import LazyFrame
from incql.frame.queries import query_frame
from incql.ir.build import TRUE
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.expressions import Expr, Literal
from incql.ir.queries import QueryScan, SqlQuery
from incql.ir.relations import Project, first_rows
from incql.ir.tables import Description
from incql.plan.bind.relations import BoundRelation
from incql.plan.needs import Needs
from incql.plan.output import as_deliverable, output_query
from incql.plan.planner import Settings, plan
from incql.runtime.constants import constant_value
from incql.runtime.guarding import Guarded
from incql.runtime.run import Run
from incql.sql import nodes
from incql.sql.queries import RenderedQuery, UserQuery
from incql.sql.render import render, render_expression, to_sql


def declared_query(
    text: object, bindings: Mapping[str, object], dialect: str, file: str | None = None
) -> LazyFrame:
    """A query that may not run is refused here, before any does."""
    frame = query_frame(text, bindings, file)
    assert isinstance(frame.plan, QueryScan)
    _checked(frame.plan.source, dialect)
    return frame


def _checked(source: SqlQuery, dialect: str) -> UserQuery:
    """The embedded engine can read any file, so there a query sees its bindings alone."""
    relations, values = dict(source.relations), dict(source.values)
    return UserQuery(source.sql, dialect, relations, values, is_closed=dialect == "duckdb")


def describe_query(run: Run, source: SqlQuery, needs: Needs) -> Description:
    query = _checked(source, run.engine.dialect.name)
    frames = {name: LazyFrame(each, name) for name, each in source.relations}
    guarded = Guarded(
        run, plan((), frames.values(), run.tables, Settings(clock=run.clock)), run.tables
    )
    bound = {name: as_deliverable(guarded.of(frame), run.fetch) for name, frame in frames.items()}
    said = [each for name in bound for each in _warnings(name, bound[name], query, needs)]
    if bound and not any(
        run.fetch(first_rows(each.node, (), 1, [TRUE])) for each in bound.values()
    ):
        said.append(warning("sql.no_rows", "no relation that is bound to the query has a row"))
    values = {
        name: [_literal(run, each) for each in (given if isinstance(given, tuple) else [given])]
        for name, given in source.values
    }
    rendered = RenderedQuery(
        source.label,
        query.filled(values),
        {_identifier(run, name): _select(run, relation) for name, relation in bound.items()},
        query.is_ordered,
    )
    described = run.engine.describe_query(
        rendered, ReadContext(run.clock.timezone, run.fetch_sql, run.clock.now)
    )
    return described.then(lambda table: evolve(table, diagnostics=(*said, *table.diagnostics)))


def _warnings(
    name: str, relation: BoundRelation, query: UserQuery, needs: Needs
) -> Iterator[ExecutionDiagnostic]:
    """The engine knows nothing of strays and doubts, and would compare such a column as text."""
    for each in relation.diagnostics:
        about = each.target.fields if each.target else ()
        if not about or any(query.mentions(field) or field in needs for field in about):
            yield evolve(each, target=None)
    for label, column in relation.columns.by_name.items():
        if (column.doubt or column.strays) and query.mentions(label):
            column.trusted()
            yield warning(
                "sql.text_column",
                f"`{name}.{label}` has cells that do not convert, so the query sees it as text",
                "convert() it first, or state its type with types=",
            )


def _identifier(run: Run, name: str) -> str:
    """PostgreSQL reads a name that is not quoted in lower case, and the others ignore case."""
    return to_sql(nodes.identifier(name.lower()), run.engine.dialect)


def _select(run: Run, relation: BoundRelation) -> str:
    rows = output_query(relation)
    assert isinstance(rows, Project)
    columns = zip(relation.columns.by_name, (value for _, value in rows.outputs), strict=True)
    return render(run.optimized(evolve(rows, outputs=tuple(columns)))[0], run.engine.dialect)


def _literal(run: Run, value: Expr) -> str:
    constant = value if isinstance(value, Literal) else Literal(constant_value(value, run.clock))
    spelled = render_expression(constant, run.engine.dialect)
    return f"({spelled})" if spelled.startswith("-") else spelled
