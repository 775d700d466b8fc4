"""Reading scripts past their faults, so that one pass finds many and no fault causes another."""

from __future__ import annotations

import re
from collections.abc import Container, Iterator
from contextlib import contextmanager
from typing import Any

from attrs import evolve
from lark import Token, Tree

from incql.frame.lazy import LazyFrame
from incql.ir.errors import ScriptError
from incql.ir.names import nearest
from incql.ir.relations import Scan
from incql.ir.sources import NamedRelation
from incql.syntax.expressions import Evaluator
from incql.syntax.interpreter import Interpreter
from incql.syntax.ledger import Block
from incql.syntax.parser import parse
from incql.syntax.program import Inputs, Program
from incql.syntax.text import Node, Script

WORD = re.compile(r"[^\W\d]\w*")
_STRING_OR_COMMENT = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|#.*""")
# Each costs one more parse of the script.
_MOST_SYNTAX_FAULTS = 20
_NAMING = ("name", "call")


def unknown_relation(name: str) -> LazyFrame:
    return LazyFrame(Scan(NamedRelation(name)))


def names_in(node: Node) -> set[str]:
    return {str(each.children[0]) for each in node.iter_subtrees() if each.data in _NAMING}


def _stands_alone(line: str) -> bool:
    code = _STRING_OR_COMMENT.sub("0", line)
    is_balanced = all(code.count(a) == code.count(b) for a, b in ("()", "[]", "{}"))
    return is_balanced and bool(code.strip()) and "quality" not in code.lower()


class _Reported(Exception):
    """Nothing is left of a block but faults that are already known."""


class LenientInterpreter(Interpreter):
    """Leaves out each line, statement or item that is at fault, and keeps its error."""

    def __init__(self, session: object, inputs: Inputs, program: Program) -> None:
        super().__init__(session, inputs, program)
        self.faults: list[ScriptError] = []
        # The words of the lines that did not parse, and the names that a fault left undefined.
        self.doubtful: set[str] = set()
        self.names: dict[str, object] = {}
        self.is_read = False
        self._lacks_import = False
        self._emptied: set[int] = set()

    def read(self, script: Script, bindings: dict[str, object] | None = None) -> None:
        if (sound := self._parsable(script)) is not None:
            super().read(sound, bindings)
            self.names, self.is_read = self._main.scope.names, True

    def only_defines(self, *, has_data: bool) -> bool:
        """Whether all that it does is to name things, none of which would run."""
        if not self.is_read or self._observed:
            return False
        statements: list[Any] = parse(self._main.script).children
        blocks = (e.value for e in self.ledger.open_entries if isinstance(e.value, Block))
        return (
            bool(statements)
            and all(each.data != "expression_statement" for each in statements)
            and not any(has_data or block.sources for block in blocks)
        )

    def add_checks(self, *, is_library: bool = False, ran: Container[str] = ()) -> None:
        while self.is_read:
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
        return None

    def _parsable(self, script: Script) -> Script | None:
        lines = script.text.split("\n")
        for _ in range(_MOST_SYNTAX_FAULTS):
            try:
                parse(script)
            except ScriptError as error:
                # A bracket left open has shown as a fault already, on a line after it.
                if not (self.faults and error.code == "syntax.unclosed"):
                    self.faults.append(error)
                index = min(error.location.line, len(lines)) - 1
                if error.code == "syntax.unclosed" or not _stands_alone(lines[index]):
                    return None
                self.doubtful.update(WORD.findall(lines[index]))
                lines[index] = ""
                script = evolve(script, text="\n".join(lines))
            else:
                return script
        return None

    def _keep(self, error: ScriptError) -> None:
        word = WORD.match(error.line_text, error.location.column - 1)
        is_undefined = error.code == "name.unknown" and "is not defined" in error.message
        if not (is_undefined and (self._lacks_import or (word and word[0] in self.doubtful))):
            self.faults.append(error)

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
        except _Reported:
            pass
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
        if not self._statement_survives(super()._rule, evaluator, _, name, listed, body):
            self.doubtful.add(str(name))

    def _import_package(self, _: Evaluator, __: Token, package: Token, name: Token) -> None:
        self._statement_survives(super()._import_package, _, __, package, name)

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
        whole = super().block
        children: list[Any] = node.children
        lines = [child for child in children if not isinstance(child, Token)]
        if id(node) in self._emptied or (not lines and self.doubtful):
            raise _Reported
        try:
            with self._undone_on_fault(evaluator, node):
                return whole(evaluator, node)
        except (ScriptError, _Reported):
            head = [line for line in lines[:1] if line.data == "source"]
            if len(lines) == len(head):
                if self.doubtful:
                    raise _Reported from None
                raise

        def only(*items: Node) -> Node:
            return Tree(node.data, [children[0], *head, *items])

        def attempt(evaluator: Evaluator, item: Node) -> None:
            self.ledger.settle(whole(evaluator, only(item)))

        items = lines[len(head) :]
        sound = [item for item in items if self._survives(attempt, evaluator, item, item)]
        if not sound:
            self._emptied.add(id(node))
            raise _Reported
        return whole(evaluator, only(*sound))
