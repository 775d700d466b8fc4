"""Linting a suite in a session."""

from __future__ import annotations

from incql.session.session import Session
from incql.syntax.lint import Lint


def lint_columns(session: Session, lint: Lint) -> None:
    """Open the relations of what the lint has read, and hold the checks to their columns."""
    if lint.program.jobs:
        known, wanted = lint.relations | lint.program.relations, lint.program.named_relations()
        with session._run(relations={name: known[name] for name in wanted & set(known)}) as run:
            lint.bind(run)
