"""One version of an open script, with what `lint` made of it."""

from __future__ import annotations

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import cached_property
from typing import Any, NamedTuple

from lark import Token

from incql.checks.arguments import structure
from incql.checks.assertion import QualityAssertion
from incql.editor.headers import Headers
from incql.editor.project import Project
from incql.frame.column import ColumnExpr
from incql.frame.lazy import LazyFrame
from incql.ir.errors import IncqlError, SourceError
from incql.ir.expressions import Expr
from incql.ir.paths import elements_in, is_each
from incql.ir.relations import sources_in
from incql.ir.types import DataType, Field
from incql.runtime.run import Run, clock_of
from incql.session.session import runner_of
from incql.syntax.interpreter import read_import
from incql.syntax.lint import Lint
from incql.syntax.lint_columns import bound_relation
from incql.syntax.memory import LintMemory
from incql.syntax.program import DATA
from incql.syntax.recovery import Parsed, parse_past_faults
from incql.syntax.text import Script
from incql.syntax.trees import Node, defined_name, lines_of, mentions_in

# A larger script would keep every request waiting for a long time.
_MOST_CHARACTERS = 500_000


def refuse_too_long(script: Script) -> Script:
    if len(script.text) > _MOST_CHARACTERS:
        raise SourceError(
            f"{os.path.basename(script.name)} has over {_MOST_CHARACTERS:,} characters, "
            "too many for the editor to follow; run `incql lint`",
            code="limit.script_size",
        )
    return script


def imports_among(unsaved: Sequence[Script]) -> Callable[[str], Script]:
    """Reads an import, for which an open script stands in."""
    by_path = {os.path.realpath(script.name): script for script in unsaved}
    return lambda path: refuse_too_long(by_path.get(os.path.realpath(path)) or read_import(path))


class Definition(NamedTuple):
    script: Script
    statement: Node
    name: Token


def reach(block: Any) -> tuple[int, int]:
    """The offsets of what opens a block, and of what closes it."""
    return block.children[0].start_pos, block.children[-1].start_pos


def outer_blocks(parsed: Parsed) -> list[Node]:
    """The blocks that can be run: those in no other block, and in no rule."""
    statements: list[Any] = parsed.tree.children
    of_rules = {id(each.children[-1]) for each in statements if each.data == "rule"}
    found, end = [], -1
    for block in sorted(parsed.blocks, key=reach):
        if reach(block)[0] > end:
            end = reach(block)[1]
            found += [block] * (id(block) not in of_rules)
    return found


def origin_of(assertion: QualityAssertion) -> Hashable:
    """What stays the same when a later line modifies the check."""
    return assertion.location, assertion.kind, structure(assertion.arguments)


def definitions_of(lint: Lint) -> dict[str, Definition]:
    """The names of a script and of its imports."""
    found: dict[str, Definition] = {}
    for script in lint.program.scripts.values():
        statements: list[Any] = lint.memory.parsed(script).tree.children
        for statement in statements:
            if name := defined_name(statement):
                found.setdefault(str(name), Definition(script, statement, name))
    return found


def parts_used(
    names: Mapping[str, Definition], script: Script, node: Node
) -> Iterator[tuple[Script, tuple[int, int]]]:
    """The extent of a node, and then those of the statements that it builds on."""
    definitions, waiting = dict(names), [(script, node)]
    for each, part in waiting:
        yield each, each.extent(part)
        for name in sorted(mentions_in(part) & definitions.keys()):
            waiting.append(definitions.pop(name)[:2])


def _of_first_elements(node: Expr) -> Expr:
    """`[]` has a meaning only in a check, and `[0]` has its type."""
    node = node.with_operands(_of_first_elements) if elements_in(node) else node
    return ColumnExpr(node.operands[0])[0].node if is_each(node) else node


class Analysis:
    """The next analysis with the same memory takes this one's tree apart."""

    def __init__(
        self,
        script: Script,
        unsaved: Sequence[Script],
        project: Project,
        headers: Headers,
        memory: LintMemory,
    ) -> None:
        self.script, self.project, self._headers = script, project, headers
        clock = clock_of(runner_of(project.session).options)
        self.lint = Lint(project.relations, project.config.params, clock, memory)
        self.lint.read_scripts(project.session, [script], imports_among(unsaved))
        self.interpreter = self.lint.interpreter_of(script)
        self.parsed = memory.parsed(script)
        # Each step adds to the lint's faults of columns and types.
        self.steps = self.lint.bind_in_steps(self._planning)

    def _planning(self) -> AbstractContextManager[Run]:
        options = runner_of(self.project.session).options
        named = self.lint.relations | self.lint.program.relations
        return self._headers.planning(relations=named, timezone=options.timezone, now=options.now)

    @cached_property
    def outer_blocks(self) -> list[Node]:
        return outer_blocks(self.parsed)

    @cached_property
    def definitions(self) -> dict[str, Definition]:
        return definitions_of(self.lint)

    def value_of(self, text: str) -> object:
        """What an expression gives in this script; None if it has a fault."""
        script = Script(self.script.name, f"({text}\n)", self.script.folder)
        statements: list[Any] = parse_past_faults(script).tree.children
        if len(statements) != 1:
            return None
        return self.interpreter.value_of(statements[0].children[0], script)

    def blocks_at(self, offset: int) -> list[Node]:
        """The innermost first."""
        around = (b for b in self.parsed.blocks if reach(b)[0] < offset <= reach(b)[1])
        return sorted(around, key=reach, reverse=True)

    def source_at(self, offset: int) -> Node | None:
        """The FROM of the innermost block there that has one."""
        firsts = (line for block in self.blocks_at(offset) for line in lines_of(block)[:1])
        return next((line for line in firsts if line.data == "source"), None)

    def relations_at(self, offset: int) -> Sequence[object]:
        """The FROM of the block there, else what its checks are observed on, else DATA."""
        if source := self.source_at(offset):
            named: list[Any] = source.children[1:3]
            return [self.interpreter.value_of(each, self.script) for each in named if each]
        return next(self._observed_on(self.blocks_at(offset)), [self.lint.relations.get(DATA)])

    def _observed_on(self, blocks: Sequence[Node]) -> Iterator[Sequence[object]]:
        if not blocks:
            return
        outermost = self.script.location(blocks[-1])
        lines, name = range(outermost.line, (outermost.end_line or 0) + 1), self.script.name
        for job in self.lint.program.jobs:
            places = filter(None, (each.location for each in job.assertions))
            if any(at.file == name and at.line in lines for at in places):
                yield job.frames

    def user_of(self, assertion: QualityAssertion) -> Node | None:
        """The first item of a block that has the check from a rule or a name."""
        if (at := assertion.location) is None:
            return None
        if at.file == self.script.name:
            offset = self.script.offset(at.line, at.column)
            if any(start < offset < end for start, end in map(reach, self.outer_blocks)):
                return None
        return self._users.get(origin_of(assertion))

    @cached_property
    def _users(self) -> dict[Hashable, Node]:
        items = [line for block in self.outer_blocks for line in lines_of(block)]
        made_by = self.interpreter.made_by
        return {origin_of(c): item for item in reversed(items) for c in made_by.get(id(item), ())}

    def columns_of(self, frame: object) -> Sequence[Field]:
        """None are known of a relation that only a run may open."""
        if not isinstance(frame, LazyFrame):
            return ()
        with self._planning() as run:
            relation = bound_relation(run, frame, self.lint.memory)
        return () if isinstance(relation, IncqlError) else relation.schema.fields

    def type_of(self, value: object, frame: object) -> DataType | None:
        if not (isinstance(value, ColumnExpr) and isinstance(frame, LazyFrame)):
            return None
        with self._planning() as run:
            if isinstance(relation := bound_relation(run, frame, self.lint.memory), IncqlError):
                return None
            try:
                return run.binder.rows(relation).bind(_of_first_elements(value.node)).type
            except IncqlError:
                return None

    def is_partly_seen(self, frames: Sequence[LazyFrame], *, for_names: bool = False) -> bool:
        """Whether the rest of their files could tell other types, or other names."""
        with self._planning() as run:
            sources = sources_in(run.resolved(frame).plan for frame in frames)
        partial = self._headers.may_be_wider if for_names else self._headers.partial
        return not partial.isdisjoint(sources)
