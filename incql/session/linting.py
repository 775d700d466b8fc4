"""Linting a suite in a session."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from attrs import evolve

from incql.frame.lazy import LazyFrame
from incql.session.session import Session
from incql.syntax.lint import Lint
from incql.syntax.program import DATA
from incql.syntax.text import Script


def lint_suite(
    session: Session,
    scripts: Sequence[Script],
    data: Mapping[str, LazyFrame],
    params: Mapping[str, object],
    *,
    reads_data: bool = True,
) -> Lint:
    relations = {name: f if name == DATA else evolve(f, name=name) for name, f in data.items()}
    lint = Lint(session, scripts, relations, params)
    if reads_data and lint.program.jobs:
        known, wanted = relations | lint.program.relations, lint.program.named_relations()
        with session._run(relations={name: known[name] for name in wanted & set(known)}) as run:
            lint.bind(run)
    return lint
