"""The text of the suite."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from attrs import evolve

from incql.explore.profile import profile_of
from incql.explore.records import TableProfile
from incql.explore.suggest.columns import column_proposals, table_keys
from incql.explore.suggest.comparisons import comparisons
from incql.explore.suggest.proposal import Proposal
from incql.explore.suggest.references import ProfiledTable, references
from incql.explore.suggest.roles import Role, role_of
from incql.explore.suggest.spellings import spellings_of
from incql.explore.suggest.tables import reading_line, several_tables
from incql.explore.suggest.trial import Parser, Trial
from incql.frame.lazy import LazyFrame, as_frame
from incql.ir.limits import MAX_ASSERTIONS
from incql.ir.printing import counted, quote
from incql.ir.types import TYPE_NAMES
from incql.plan.bind.expressions import Columns
from incql.plan.bind.relations import BoundRelation
from incql.runtime.collect import whole_relation
from incql.runtime.run import Run
from incql.syntax.formatting import formatted
from incql.syntax.text import Script

Paragraphs = list[list[Proposal]]

# A run's assertions that are kept for a table's shape and key.
_CLOSING_LINES = 10
# An engine's time to plan a query grows faster than the query's width.
_COLUMNS_AT_ONCE = 50


def _shape_lines(profile: TableProfile, relation: BoundRelation) -> Iterator[Proposal]:
    yield Proposal(f"row_count({min(profile.n_rows, 1)})", counted(profile.n_rows, "row"))
    typed, untyped, empty = [], [], []
    for name, column in profile.columns.items():
        bound = relation.columns.by_name[name]
        is_settled = column.type in TYPE_NAMES and not bound.strays and not bound.doubt
        if is_settled and column.n_finite:
            typed.append(column)
        elif column.n_null == column.n_rows:
            empty.append(name)
        else:
            untyped.append(name)
    if typed:
        yield Proposal("has_schema({", "")
        for column in typed:
            entry = f"{quote(column.name)}: {quote(column.type)},"
            yield Proposal(entry, counted(column.n_distinct_finite, "distinct value"))
        yield Proposal("})", counted(len(typed), "column"))
    for names, evidence in ((untyped, "present, of no one type"), (empty, "no values")):
        if names:
            yield Proposal(f"has_columns([{', '.join(map(quote, names))}])", evidence)


def _written(line: Proposal) -> str:
    return f"{line.rule}  # {line.evidence}" if line.evidence else line.rule


def _block(paragraphs: Paragraphs, opening: str = "") -> str:
    texts = ("".join(f"{_written(line)}\n" for line in lines) for lines in paragraphs)
    return f"quality {{\n{opening}" + "\n".join(texts) + "}\n"


def profiled(run: Run, name: str, frame: LazyFrame) -> ProfiledTable:
    relation = whole_relation(run, frame)
    columns, parts = list(relation.columns.by_name.items()), []
    for start in range(0, max(len(columns), 1), _COLUMNS_AT_ONCE):
        some = evolve(relation, columns=Columns(dict(columns[start : start + _COLUMNS_AT_ONCE])))
        parts.append(profile_of(run, some, frame.label, approximate=False, bins=False))
    profile = evolve(parts[0], columns={n: c for part in parts for n, c in part.columns.items()})
    return ProfiledTable(name, frame, relation, profile)


def _within(room: int, paragraphs: Sequence[list[Proposal]]) -> Paragraphs:
    """As many lines as one run takes."""
    kept = []
    for lines in paragraphs:
        kept.append(lines[: max(room, 0)])
        room -= len(lines)
    return kept


def _paragraphs(
    run: Run, table: ProfiledTable, trial: Trial, links: Mapping[Proposal, str], room: int
) -> Paragraphs:
    """`links` are the lines that refer to other tables, each with its column."""
    relation, profile = table.relation, table.profile
    spelled, room = partial(spellings_of, run, relation), room - _CLOSING_LINES - len(links)
    columns = list(profile.columns.values())
    roles = {column.name: role_of(column) for column in columns}
    roles |= dict.fromkeys(links.values(), Role.KEY)
    proposed = [
        list(column_proposals(c, roles[c.name], spelled, is_first=c is columns[0])) for c in columns
    ]
    kept = trial.kept(proposal for proposals in _within(room, proposed) for proposal in proposals)
    paragraphs = [[kept[p] for p in proposals if p in kept] for proposals in proposed]
    opening = list(_shape_lines(profile, relation))
    has_key = any(
        not column.n_null and any(line.rule.startswith("unique(") for line in lines)
        for column, lines in zip(columns, paragraphs, strict=True)
    )
    if not has_key:
        keys = list(trial.kept(table_keys(profile)).values())
        opening += [line for line in keys if not line.is_comment][:1] or keys[-1:]
    paragraphs.append(comparisons(run, relation, profile, roles, trial))
    return [opening, *_within(room, paragraphs), list(links)]


def use_all_rows(run: Run) -> None:
    """A rule that was tried on the first rows only is not known to hold."""
    run.options = evolve(run.options, max_rows=None, max_reports=0)


def suggest_suite(
    run: Run, data: object, parse: Parser, script_folder: str | os.PathLike[str] = "."
) -> str:
    """In the layout of `incql fmt`."""
    use_all_rows(run)
    frames = several_tables(run, data)
    if frames is None:
        table = profiled(run, "", as_frame(data))
        trial = Trial(run, table.frame, parse)
        return formatted(Script.of_text(_block(_paragraphs(run, table, trial, {}, MAX_ASSERTIONS))))
    heading = "".join(f"{reading_line(*each, script_folder)}\n" for each in frames.items())
    tables = {name: profiled(run, name, frame) for name, frame in frames.items()}
    return formatted(Script.of_text("\n".join([heading, *blocks_for(run, tables, parse).values()])))


def blocks_for(run: Run, tables: Mapping[str, ProfiledTable], parse: Parser) -> dict[str, str]:
    """A block for each of several tables, by its name in the script."""
    frames, blocks = {name: table.frame for name, table in tables.items()}, {}
    for name, proposals in references(run, tables).items():
        trial = Trial(run, frames[name], parse)
        links = {line: proposals[each] for each, line in trial.kept(proposals, frames).items()}
        paragraphs = _paragraphs(run, tables[name], trial, links, MAX_ASSERTIONS // len(tables))
        blocks[name] = _block(paragraphs, f"FROM {name}\n")
    return blocks
