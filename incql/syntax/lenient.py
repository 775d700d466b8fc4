"""Reading scripts past their faults, so that one pass finds many and no fault causes another."""

from __future__ import annotations

from collections.abc import Callable, Container, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NamedTuple

from attrs import define
from lark import Token

from incql.checks.assertion import QualityAssertion
from incql.frame.lazy import LazyFrame
from incql.ir.diagnostics import SourceLocation
from incql.ir.errors import ScriptError
from incql.ir.limits import ROOM_FOR_NESTING
from incql.ir.names import nearest
from incql.ir.relations import Scan
from incql.ir.sources import NamedRelation
from incql.syntax.blocks import Given, evaluate_block, evaluate_item, keyed
from incql.syntax.expressions import Evaluator
from incql.syntax.interpreter import Interpreter
from incql.syntax.ledger import Block
from incql.syntax.memory import LintMemory, likeness
from incql.syntax.placing import moved_down, placed
from incql.syntax.program import Inputs, Program
from incql.syntax.rules import ScriptRule
from incql.syntax.scope import Scope
from incql.syntax.text import Script
from incql.syntax.trees import WORD, Node, first_token, lines_of, mentions_in, names_in


def unknown_relation(name: str) -> LazyFrame:
    return LazyFrame(Scan(NamedRelation(name)))


class _Reported(Exception):
    """Nothing is left of a block but faults that are already known."""


class _MetAgain(_Reported):
    """It ends the outermost item, since rules and loops could meet a fault countless times."""


@define
class _KnownItem:
    """The node is held so that no other takes its id."""

    node: Node
    first: Any
    mentions: tuple[str, ...]


class _Gave(NamedTuple):
    values: Given
    # For each check of an item, whether the item itself made it.
    are_here: list[bool]


def _is_within(at: SourceLocation | None, outer: SourceLocation) -> bool:
    last = outer.end_line or outer.line
    return at is not None and at.file == outer.file and outer.line <= at.line <= last


class LenientInterpreter(Interpreter):
    """Leaves out each statement or item that is at fault, and keeps its error."""

    def __init__(
        self,
        session: object,
        inputs: Inputs,
        program: Program,
        memory: LintMemory,
        imported: Callable[[str], Script],
    ) -> None:
        super().__init__(session, inputs, program)
        self.faults: list[ScriptError] = []
        # Those that only follow from another, such as a use of a name whose line has a fault.
        self.consequences: list[ScriptError] = []
        # The words of the lines that did not parse, and the names that a fault left undefined.
        self.doubtful: set[str] = set()
        self.names: dict[str, object] = {}
        # The checks that each item made, by the id of its node.
        self.made_by: dict[int, list[QualityAssertion]] = {}
        # The relations of each block's FROM, likewise.
        self.sources_of: dict[int, tuple[LazyFrame, ...]] = {}
        self._memory, self._imported_at = memory, imported
        # The ids of the items at fault within the outermost one, and how many items are open.
        self._failed: set[int] = set()
        self._depth = 0
        self._lacks_import = self._lacks_lines = False
        self._likenesses: dict[int, tuple[object, Hashable]] = {}

    def read(self, script: Script, bindings: dict[str, object] | None = None) -> None:
        super().read(script, bindings)
        self.names = self._main.scope.names
        # A line that was left out may be the one that uses a check.
        self.ledger.settle([self.names.get(name) for name in self.doubtful])

    def value_of(self, node: Node, script: Script) -> object:
        """What an expression gives below the last line; None if it has a fault."""
        evaluator = Evaluator(self, Scope(script, self._inputs, dict(self.names)))
        with suppress(ScriptError, _Reported), ROOM_FOR_NESTING:
            return evaluator.evaluate(node)
        return None

    def path_of(self, text: str) -> str:
        return self._main.scope.path(text)

    def _tree(self, script: Script) -> Node:
        parsed = self._memory.parsed(script)
        self.faults += parsed.faults
        self.doubtful |= parsed.doubtful
        self._lacks_lines |= bool(parsed.faults)
        self._lacks_import |= not parsed.doubtful.isdisjoint(("import", "IMPORT"))
        return parsed.tree

    def _script_at(self, path: str) -> Script:
        return self._imported_at(path)

    def only_defines(self, *, has_data: bool) -> bool:
        """Whether all that it does is to name things, none of which would run."""
        if self._observed:
            return False
        statements: list[Any] = self._memory.parsed(self._main.script).tree.children
        blocks = (e.value for e in self.ledger.open_entries if isinstance(e.value, Block))
        return (
            bool(statements)
            and all(each.data != "expression_statement" for each in statements)
            and not any(has_data or block.sources for block in blocks)
        )

    def add_checks(self, *, is_library: bool = False, ran: Container[str] = ()) -> None:
        while True:
            observed = list(self._observed)
            try:
                return super().add_checks(is_library=is_library, ran=ran)
            except ScriptError as error:
                if not (self.faults and error.code == "suite.empty"):
                    self.faults.append(error)
                entries = self.ledger.open_entries
                at_fault = [e.value for e in entries if e.script.location(e.node) == error.location]
                if error.code != "check.never_observed" or not at_fault:
                    return None
                self.ledger.settle(at_fault)
                self._observed = observed

    def _keep(self, error: ScriptError) -> None:
        word = WORD.match(error.line_text, error.location.column - 1)
        is_undefined = error.code == "name.unknown" and "is not defined" in error.message
        follows = is_undefined and (self._lacks_import or (word and word[0] in self.doubtful))
        (self.consequences if follows else self.faults).append(error)

    @contextmanager
    def _undone_on_fault(self, evaluator: Evaluator, node: Node) -> Iterator[None]:
        """Forget the checks that the node made or was to use, and the variable of its FOR."""
        names, earlier = evaluator.scope.names, self.ledger.open_entries
        count = len(names)
        try:
            with evaluator.at(node):
                yield
        except (ScriptError, _Reported):
            self.ledger.settle([e.value for e in set(self.ledger.open_entries) - set(earlier)])
            self.ledger.settle([names.get(name) for name in names_in(node)])
            for name in list(names)[count:]:
                del names[name]
            raise

    def _survives(self, step: Any, evaluator: Evaluator, node: Node, *children: Any) -> bool:
        try:
            with self._undone_on_fault(evaluator, node):
                step(evaluator, *children)
        except ScriptError as error:
            self._keep(error)
        except _Reported as reported:
            if isinstance(reported, _MetAgain) and self._depth > 1:
                raise
        else:
            return True
        return False

    def _statement_survives(self, step: Any, evaluator: Evaluator, *children: Any) -> bool:
        assert self._statement is not None
        return self._survives(step, evaluator, self._statement, *children)

    def _assignment(self, evaluator: Evaluator, name: Token, expression: Node) -> None:
        if not self._statement_survives(super()._assignment, evaluator, name, expression):
            self.doubtful.add(str(name))

    def _parameter(
        self, evaluator: Evaluator, _: Token, token: Token, expression: Node | None
    ) -> None:
        if not self._statement_survives(super()._parameter, evaluator, _, token, expression):
            self.doubtful.add(str(token))

    def _rule(self, evaluator: Evaluator, _: Token, name: Token, listed: Node, body: Node) -> None:
        # An earlier rule may call this one.
        self._likenesses.clear()
        if not self._statement_survives(super()._rule, evaluator, _, name, listed, body):
            self.doubtful.add(str(name))

    def _import_package(self, evaluator: Evaluator, _: Token, package: Token, name: Token) -> None:
        self._statement_survives(super()._import_package, evaluator, _, package, name)

    def _import_file(self, evaluator: Evaluator, _: Token, written: Token) -> None:
        depth = len(self._importing)
        if not self._statement_survives(super()._import_file, evaluator, _, written):
            self._lacks_import = True
            del self._importing[depth:]

    def _expression_statement(self, evaluator: Evaluator, expression: Node) -> None:
        self._statement_survives(super()._expression_statement, evaluator, expression)

    def source(self, evaluator: Evaluator, node: Node) -> LazyFrame:
        """A name that is not defined, and not close to one, may be bound by `--data` later."""
        name = str(node.children[0]) if node.data == "name" else None
        scope = evaluator.scope
        if (
            name
            and name not in scope
            and not nearest(name, [*scope.names, *scope.inputs.relations])
        ):
            return unknown_relation(name)
        try:
            return super().source(evaluator, node)
        except ScriptError as error:
            self._keep(error)
            return unknown_relation(str(evaluator.script.location(node)))

    def block(self, evaluator: Evaluator, node: Node) -> Block:
        if self._lacks_lines and all(line.data == "source" for line in lines_of(node)):
            raise _Reported
        source = partial(self.source, evaluator)
        with self._undone_on_fault(evaluator, node):
            if block := evaluate_block(evaluator, node, source, self._item, self._keyed):
                self.sources_of[id(node)] = block.sources
                return block
            raise _Reported

    def _item(self, evaluator: Evaluator, node: Node, given: Given) -> list[QualityAssertion]:
        """An item is evaluated again only if its text or a value that it names has changed."""
        results, scope = self._memory.results, evaluator.scope
        item = results.get(id(node)) or results.put(
            id(node), _KnownItem(node, first_token(node), tuple(mentions_in(node)))
        )
        named = {name: scope.held(name) for name in item.mentions if name in scope}
        alike = tuple(map(self._likeness, named.values()))
        key, line = (id(node), tuple(named), alike), item.first.line
        if known := results.get(key):
            _, was_at, made, own = known
            if was_at != line:
                # Those that a rule made are in its body, which the key shows to be where it was.
                made = [
                    moved_down(each, line - was_at) if is_own else each
                    for each, is_own in zip(made, own.are_here, strict=True)
                ]
                results.put(key, (node, line, made, own))
            if named:
                self.ledger.settle(list(named.values()))
            given += own.values
        else:
            values, errors = Given(), (len(self.faults), len(self.consequences))
            made = self._evaluated(evaluator, node, values)
            given += values if made else ()
            if made and None not in alike and errors == (len(self.faults), len(self.consequences)):
                at = evaluator.script.location(node)
                are_here = [_is_within(each.location, at) for each in made]
                results.put(key, (node, line, made, _Gave(values, are_here)))
        self.made_by[id(node)] = made
        return list(made)

    def _evaluated(self, evaluator: Evaluator, node: Node, given: Given) -> list[QualityAssertion]:
        """An item's checks; none if it is at fault."""
        made: list[QualityAssertion] = []
        if not self._depth:
            self._failed.clear()
        self._depth += 1
        try:
            self._survives(lambda e: made.extend(evaluate_item(e, node, given)), evaluator, node)
        finally:
            self._depth -= 1
        if not made:
            if id(node) in self._failed:
                raise _MetAgain
            self._failed.add(id(node))
        return made

    def _likeness(self, value: object) -> Hashable:
        if id(value) not in self._likenesses:
            # Rules that call each other have none.
            self._likenesses[id(value)] = (value, None)
            alike = (
                value.likeness(self._likeness) if isinstance(value, ScriptRule) else likeness(value)
            )
            # A stand-in is quick to hash, where those of rules within rules would multiply.
            stand_in = alike and self._memory.results.made(("alike", alike), object)
            self._likenesses[id(value)] = (value, stand_in)
        return self._likenesses[id(value)][1]

    def _keyed(self, assertions: Sequence[QualityAssertion], key: Any) -> list[QualityAssertion]:
        alike = likeness(key)

        def with_key(each: QualityAssertion) -> QualityAssertion:
            slot = ("keyed", each.assertion_id, each.name, alike)
            known = self._memory.results.get(slot) or keyed([each], key)[0]
            moved: QualityAssertion = self._memory.results.put(slot, placed(known, each.location))
            return moved

        return list(map(with_key, assertions))
