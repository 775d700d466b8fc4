"""Describing the result of `sql(…)`, once the relations that are bound to it are loaded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from attrs import evolve

from incql.engines.protocol import Engine
from incql.frame.lazy import LazyFrame
from incql.frame.queries import query_frame
from incql.ir.build import TRUE, any_of, is_present
from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import IncqlError, PlanError
from incql.ir.expressions import Column, Expr, Literal
from incql.ir.printing import shortened
from incql.ir.queries import QueryScan, SqlQuery
from incql.ir.relations import Filter, Project, Relation, first_rows, sources_in
from incql.ir.sources import NamedRelation
from incql.ir.tables import Description
from incql.ir.types import DataType, Kind
from incql.plan.bind.relations import BoundRelation
from incql.plan.federation import Site
from incql.plan.needs import Needs
from incql.plan.output import as_deliverable, output_query
from incql.plan.planner import Settings, plan
from incql.runtime.constants import constant_value
from incql.runtime.guarding import Guarded
from incql.runtime.run import Run
from incql.runtime.sites import Sites
from incql.sql.queries import RenderedQuery, UserQuery
from incql.sql.render import quoted_name, render, render_expression


def declared_query(
    text: object,
    bindings: Mapping[str, object],
    sites: Sites,
    file: str | None = None,
    connection: str | None = None,
) -> LazyFrame:
    """A query that may not run is refused here, before any does."""
    frame = query_frame(text, bindings, file, connection)
    assert isinstance(frame.plan, QueryScan)
    try:
        site = _site_of(frame.plan.source, sites)
        sites.choice(site)
    except IncqlError:
        return frame  # The run will tell its checks why there is no such database.
    if sites.choice(site).sql_dialect is not None:
        _checked(frame.plan.source, sites, site)
    return frame


def _site_of(query: SqlQuery, sites: Sites) -> Site:
    """Its own database, if that has all its relations and can be given them. Else they move."""
    own = sites.named(query.connection)
    for source in sources_in(each for _, each in query.relations):
        if isinstance(source, SqlQuery):
            site = _site_of(source, sites)
        else:
            site = own if isinstance(source, NamedRelation) else sites.of(source)
        if site != own or not sites.runs_checks(own):
            return sites.embedded
    return own


def _checked(source: SqlQuery, sites: Sites, site: Site) -> UserQuery:
    """The embedded engine can read any file, so there a query sees its bindings alone."""
    relations, values = dict(source.relations), dict(source.values)
    dialect = sites.choice(site).sql_dialect or ""
    return UserQuery(source.sql, dialect, relations, values, is_closed=not sites.has_tables(site))


def describe_query(run: Run, source: SqlQuery, needs: Needs) -> tuple[Site, Description]:
    site = _site_of(source, run.sites)
    database = run.database_at(site)
    query = _checked(source, run.sites, site)
    frames = {name: LazyFrame(each, name) for name, each in source.relations}
    guarded = Guarded(
        run, plan((), frames.values(), run.tables, Settings(clock=run.clock)), run.tables
    )
    bound = {name: as_deliverable(guarded.of(frame), run.fetch) for name, frame in frames.items()}
    said = [each for name in bound for each in _warnings(name, bound[name], query, needs)]
    if source.checked is not None:
        said += _unseen(run, source.checked, bound, query)
    elif bound and not any(_has_row(run, each.node) for each in bound.values()):
        said.append(warning("sql.no_rows", "no relation that is bound to the query has a row"))
    parameters: list[object] = []

    def spelled(value: Expr) -> str:
        constant = value.value if isinstance(value, Literal) else constant_value(value, run.clock)
        if isinstance(database, Engine):
            return _literal(value if isinstance(value, Literal) else Literal(constant), database)
        parameters.append(constant)
        return f"\0{len(parameters) - 1}\0"

    values = {
        name: list(map(spelled, given if isinstance(given, tuple) else [given]))
        for name, given in source.values
    }
    rendered = RenderedQuery(
        source.label,
        query.filled(values),
        dict(_binding(run, site, name, relation) for name, relation in bound.items()),
        query.is_ordered,
        query.database_tables,
        parameters,
        may_repeat_names=source.checked is not None,
    )
    described = database.describe_query(rendered, run.context_at(site))
    return site, described.then(lambda t: evolve(t, diagnostics=(*said, *t.diagnostics)))


def _has_row(run: Run, rows: Relation) -> bool:
    return bool(run.fetch(first_rows(rows, (), 1, [TRUE])))


def _unseen(
    run: Run, checked: str, bound: Mapping[str, BoundRelation], query: UserQuery
) -> Iterator[ExecutionDiagnostic]:
    """A check's query finds no fault where it has nothing to judge, and a strict run minds that."""
    own = bound[checked]
    columns = own.columns.by_name
    read = list(filter(query.aggregates, columns)) or list(filter(query.mentions, columns))
    present = [is_present(columns[name].value) for name in read]
    if not _has_row(run, Filter(own.node, any_of(*present)) if read else own.node):
        if read and _has_row(run, own.node):
            names = shortened(", ".join(f"`{name}`" for name in read))
            yield warning("check.only_nulls", f"the query found nothing but nulls in {names}")
        else:
            yield warning("sql.no_rows", "the relation that the query checks has no rows")
    for name, other in bound.items():
        if name != checked and not _has_row(run, other.node):
            yield warning("other.empty", f"the query compares with `{name}`, which has no rows")


def _warnings(
    name: str, relation: BoundRelation, query: UserQuery, needs: Needs
) -> Iterator[ExecutionDiagnostic]:
    """The engine knows nothing of strays and doubts, and would compare such a column as text."""
    for each in relation.diagnostics:
        about = each.target.fields if each.target else ()
        if not about or any(query.mentions(field) or field in needs for field in about):
            yield evolve(each, target=None)
    for label, column in relation.columns.by_name.items():
        _refuse_array_as_text(query, label, column.type)
        if (column.doubt or column.strays) and query.mentions(label):
            column.trusted()
            yield warning(
                "sql.text_column",
                f"`{name}.{label}` has cells that do not convert, so the query sees it as text",
                "convert() it first, or state its type with types=",
            )


def _refuse_array_as_text(query: UserQuery, name: str, of: DataType) -> None:
    """To the engine, `len` of such an array would be that of its text."""
    for each in of.fields:
        _refuse_array_as_text(query, each.name, each.type)
    if of.is_list and of.kind is Kind.TEXT and query.computes_with_as_it_is(name.casefold()):
        raise PlanError(
            f"`{name}` is a JSON array, which a query sees as text",
            code="sql.text_column",
            hint=f"use a JSON function, as in json_array_length({name}), cast it, "
            "or explode() it first",
        )


def _binding(run: Run, site: Site, name: str, relation: BoundRelation) -> tuple[str, str]:
    """The name as the engine quotes it, and the query of the relation's rows."""
    rows, engine = output_query(relation), run.engine_at(site)
    assert isinstance(rows, Project)
    dialect, is_moved = engine.dialect, run.sites_of(rows) != {site}
    if is_moved:
        moved = run.federation.localized(rows)
        rows = Project(moved, tuple((own, Column(own)) for own, _ in rows.outputs))
    columns = zip(relation.columns.by_name, (value for _, value in rows.outputs), strict=True)
    select = render(run.optimized(evolve(rows, outputs=tuple(columns)))[0], dialect)
    if not is_moved:
        select = _with_stored_types(select, relation, engine)
    # PostgreSQL reads a name that is not quoted in lower case, and the others ignore case.
    return quoted_name(name.lower(), dialect), select


def _with_stored_types(select: str, relation: BoundRelation, engine: Engine) -> str:
    """A `jsonb` or a range is text to our plans, and the author's operators need the real one."""
    stored = {
        quoted_name(name, engine.dialect): c.origin and engine.stored_type(c.type)
        for name, c in relation.columns.by_name.items()
    }
    listed = (f"CAST({name} AS {of}) AS {name}" if of else name for name, of in stored.items())
    return f"SELECT {', '.join(listed)} FROM ({select}) AS t" if any(stored.values()) else select


def _literal(constant: Literal, engine: Engine) -> str:
    spelled = render_expression(constant, engine.dialect)
    return f"({spelled})" if spelled.startswith("-") else spelled
