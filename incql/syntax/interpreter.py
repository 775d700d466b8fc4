"""Running a script's statements, which declares its checks and reads no data."""

from __future__ import annotations

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Container, Sequence
from pathlib import Path
from typing import Any

from lark import Token

from incql.checks.assertion import QualityAssertion
from incql.checks.suite import as_suite, refuse_too_many
from incql.frame.column import ColumnExpr, kind_of
from incql.frame.lazy import LazyFrame, as_frame, is_relation
from incql.ir.diagnostics import ExecutionDiagnostic, Severity
from incql.ir.errors import DeclarationError, SourceError
from incql.ir.limits import MAX_NESTING, MAX_SCRIPT_BYTES, ROOM_FOR_NESTING
from incql.ir.names import did_you_mean
from incql.ir.relations import Scan
from incql.ir.sources import NamedRelation
from incql.runtime.routing import parts_of
from incql.runtime.writing import declared_write
from incql.syntax import values, vocabulary
from incql.syntax.blocks import evaluate_block, keyed, labels, refuse_other_source
from incql.syntax.expressions import Evaluator
from incql.syntax.ledger import Block, Entry, Ledger, Pending, PendingSplit, contents
from incql.syntax.parser import parse
from incql.syntax.program import DATA, Inputs, Program, parameter_value, replacing
from incql.syntax.rules import ScriptRule, signature_of
from incql.syntax.scope import Parameter, Scope
from incql.syntax.sizes import Sizes
from incql.syntax.text import TOO_LARGE, Script
from incql.syntax.trees import Node, defined_name

_NEVER_OBSERVED = "is never observed; put it in a quality block, or pass it to observe_quality"
_Wanted = tuple[Node, tuple[LazyFrame, ...], list[QualityAssertion]]


def read_import(path: str) -> Script:
    return Script.read(path, may_wait=False)


class Interpreter:
    """Interprets one script and its imports. With `declares_only`, FROM need not be defined."""

    def __init__(
        self, session: object, inputs: Inputs, program: Program, *, declares_only: bool = False
    ) -> None:
        self.session = session
        self.ledger = Ledger()
        self.sizes = Sizes()
        self._inputs = inputs
        self._program = program
        self._declares_only = declares_only
        self._imported: dict[Path, Scope] = {}
        self._importing: list[Path] = []
        self._bytes = 0
        # What the main script wants observed, in the order of its lines.
        self._observed: list[_Wanted] = []
        self._statement: Node | None = None
        self._running_rules: list[ScriptRule] = []

    def read(self, script: Script, bindings: dict[str, object] | None = None) -> None:
        self._importing.append(Path(os.path.realpath(script.name)))
        with ROOM_FOR_NESTING:
            self._main = self._statements(script, bindings or {})

    @property
    def imports(self) -> set[Path]:
        return set(self._imported)

    def add_checks(self, *, is_library: bool = False, ran: Container[str] = ()) -> None:
        """Add the script's checks to the program. A library's blocks run where they are used."""
        main = self._main
        for node, sources, assertions in self._wanted(is_library=is_library, ran=ran):
            with main.at(node), ROOM_FOR_NESTING:
                if not sources and DATA not in main.scope:
                    raise DeclarationError(
                        "this block has no FROM, and no DATA was given to check it against",
                        code="input.missing",
                    )
                self._program.add(sources or (_relation(main.scope.value(DATA)),), assertions)

    def assertions(self) -> list[QualityAssertion]:
        """The script's checks, for the one relation or pair that the caller will hand them."""
        wanted = self._wanted()
        first = next((sources for _, sources, _ in wanted if sources), ())
        for node, sources, assertions in wanted:
            with self._main.at(node):
                if sources and sources != first:
                    raise DeclarationError(
                        f"this is about {labels(sources)}, "
                        f"and an earlier block about {labels(first)}; "
                        "use run_script for a text with several relations",
                        code="block.other_source",
                    )
                self._program.add((), assertions)
        self._program.refuse_repeated_names()
        return list(self._program.jobs[0].assertions)

    def _wanted(self, *, is_library: bool = False, ran: Container[str] = ()) -> list[_Wanted]:
        script = self._main.script
        for entry in self.ledger.open_entries:
            has_source = isinstance(entry.value, Block) and bool(entry.value.sources)
            is_imported = entry.script is not script or (is_library and not has_source)
            if not (is_imported and os.path.realpath(entry.script.name) in ran):
                self._account_for(entry, is_imported=is_imported)
        if not self._observed and not is_library:
            message = "there is nothing to check: the script has no quality block"
            raise script.error_at(1, 1, message, code="suite.empty", status=422)
        return sorted(self._observed, key=lambda each: script.location(each[0]).line)

    def _account_for(self, entry: Entry, *, is_imported: bool) -> None:
        value = entry.value
        if is_imported:
            if isinstance(value, Block) and value.sources:
                place = entry.script.location(entry.node)
                message = f"{place}: this imported block has a FROM and never ran"
                self._program.diagnostics.append(
                    ExecutionDiagnostic(Severity.Warning, "import.block_not_run", message)
                )
        elif isinstance(value, Block):
            self._observed.append((entry.node, value.sources, value))
        else:
            what = "condition" if isinstance(value, ColumnExpr) else "assertion"
            raise entry.script.error(
                entry.node, f"this {what} {_NEVER_OBSERVED}", code="check.never_observed"
            )

    def _tree(self, script: Script) -> Node:
        return parse(script, joins_runs=True)

    def _script_at(self, path: str) -> Script:
        return read_import(path)

    def _statements(self, script: Script, bindings: dict[str, object]) -> Evaluator:
        self._bytes += len(script.text.encode(errors="replace"))
        if self._bytes > MAX_SCRIPT_BYTES:
            raise SourceError(TOO_LARGE, code="limit.script_size")
        self._program.scripts[script.name] = script
        statements: list[Any] = self._tree(script).children
        declared = {str(name) for name in map(defined_name, statements) if name}
        evaluator = Evaluator(
            self,
            Scope(script, self._inputs, {k: v for k, v in bindings.items() if k not in declared}),
        )
        for statement in statements:
            self._statement = statement
            with evaluator.at(statement):
                getattr(self, f"_{statement.data}")(evaluator, *statement.children)
        return evaluator

    def _assignment(self, evaluator: Evaluator, name: Token, expression: Node) -> None:
        evaluator.scope.refuse_taken(name)
        used = self._inputs.used_relations
        was_used = name in used
        used.discard(name)
        given = self._inputs.relations
        # `orders = DATA` takes its relation under either name.
        is_data = expression.data == "name" and expression.children == [DATA]
        is_by_name = is_data and name in given and DATA not in given
        value = evaluator.scope.value(name) if is_by_name else evaluator.evaluate(expression)
        # `orders = orders.filter(…)` builds on the relation given, which must not undo the step.
        builds_on_given = name in used
        used.update([str(name)] * was_used)
        if name in given and name != DATA and not builds_on_given:
            if not isinstance(value, LazyFrame):
                raise DeclarationError(
                    f"`{name}` is {kind_of(value)}, so a relation cannot replace it"
                )
            value = replacing(value, given[name])
        if isinstance(value, LazyFrame):
            value = self._program.relations[str(name)] = value.named(str(name))
        evaluator.scope.define(str(name), value)

    def _parameter(
        self, evaluator: Evaluator, _: Token, token: Token, expression: Node | None
    ) -> None:
        name, given = str(token), self._inputs.parameters
        default = None if expression is None else evaluator.evaluate(expression)
        value = default
        if name in given:
            like = evaluator.scope.computed(default) if isinstance(given[name], str) else default
            value = parameter_value(name, given[name], like)
        parameter = Parameter(value, is_set=name in given or expression is not None)
        evaluator.scope.adopt(name, parameter)

    def _rule(self, evaluator: Evaluator, _: Token, name: Token, listed: Node, body: Node) -> None:
        def settled(value: Any) -> Any:
            self.ledger.settle(value)
            return value

        signature = signature_of(evaluator.script, listed, lambda n: settled(evaluator.evaluate(n)))
        rule = ScriptRule(
            str(name),
            signature,
            body,
            evaluator.scope,
            lambda scope, node: settled(Evaluator(self, scope).evaluate(node)),
            self._running_rules,
        )
        evaluator.scope.define(str(name), rule)

    def _import_package(self, evaluator: Evaluator, _: Token, package: Token, name: Token) -> None:
        if (package, name) != ("pub", "incql"):
            raise DeclarationError(
                'only `pub::incql` is known; import a script by path: import "rules.incql"'
            )

    def _import_file(self, evaluator: Evaluator, _: Token, written: Token) -> None:
        path = evaluator.scope.path(values.read_string(written))
        key = Path(os.path.realpath(path))
        if key in self._importing:
            raise DeclarationError(
                f"the imports go round in a circle: {path} is being read already",
                code="import.cycle",
            )
        if len(self._importing) > MAX_NESTING:
            raise DeclarationError(
                f"imports may nest {MAX_NESTING} levels deep at most", code="limit.nesting"
            )
        if key not in self._imported:
            self._importing.append(key)
            self._imported[key] = self._statements(self._script_at(path), {}).scope
            self._importing.pop()
        for name, value in self._imported[key].names.items():
            evaluator.scope.adopt(name, value)

    def _expression_statement(self, evaluator: Evaluator, expression: Node) -> None:
        for value in contents(evaluator.evaluate(expression)):
            if isinstance(value, ColumnExpr | QualityAssertion):
                raise DeclarationError(f"this {_NEVER_OBSERVED}", code="check.never_observed")
            if isinstance(value, Block) and expression.data == "name":
                # Naming a block on a line of its own runs it, even one that was imported.
                evaluator.made(expression, Block(value, value.sources), value)
            elif not isinstance(value, Block | Pending):
                raise DeclarationError(
                    f"this line gives {kind_of(value)} and does nothing with it; give it a name"
                )

    def block(self, evaluator: Evaluator, node: Node) -> Block:
        return evaluate_block(evaluator, node, functools.partial(self.source, evaluator))

    def joined(self, left: Block, right: Block) -> Block:
        refuse_too_many(len(left) + len(right))
        refuse_other_source(right, left.sources or right.sources)
        return Block([*left, *right], left.sources or right.sources)

    def source(self, evaluator: Evaluator, node: Node) -> LazyFrame:
        if (
            self._declares_only
            and node.data == "name"
            and str(node.children[0]) not in evaluator.scope
        ):
            return LazyFrame(Scan(NamedRelation(str(node.children[0]))))
        with evaluator.at(node):
            if (
                node.data == "name"
                and (name := str(node.children[0])) not in evaluator.scope
                and name != DATA
            ):
                hint = did_you_mean(name, [*evaluator.scope.names, *self._inputs.relations])
                advice = f'assign it, as in {name} = read_csv("…"), or give --data {name}=PATH'
                raise DeclarationError(
                    f"`{name}` is not defined", hint=hint or advice, code="name.unknown"
                )
            return _relation(evaluator.evaluate_for(vocabulary.Place.RELATION, node))

    def session_method(self, scope: Scope, name: str) -> Callable[..., Any] | None:
        if name in vocabulary.OBSERVERS:
            return self._observer(name)
        if name in vocabulary.WRITERS:
            return self._writer(scope, name)
        if name == "violations":
            return self._violations
        method = getattr(self.session, name, None) if name in vocabulary.READERS else None
        if method is None:
            return None

        @functools.wraps(method)
        def read(*args: Any, **kwargs: Any) -> Any:
            bound = inspect.signature(method).bind(*args, **kwargs)
            # An Iceberg table that is in no catalogue is named by its path.
            is_path = name == "read_iceberg" and bound.arguments.get("catalog") is None
            for named in ("path", "name", "table", "sheet", "catalog", "snapshot"):
                if isinstance(given := bound.arguments.get(named), str):
                    is_placed = named == ("table" if is_path else "path")
                    bound.arguments[named] = (scope.path if is_placed else scope.filled)(given)
            return method(*bound.args, **bound.kwargs)

        read.__signature__ = inspect.signature(method)  # type: ignore[attr-defined]
        return read

    @property
    def _is_importing(self) -> bool:
        return len(self._importing) > 1

    def _violations(self, data: object, assertion: object) -> LazyFrame:
        refuse_other_source(assertion, (_relation(data),))
        return _relation(self.session.violations(_relation(data), assertion))  # type: ignore[attr-defined]

    def _writer(self, scope: Scope, name: str) -> Callable[..., Pending]:
        @functools.wraps(getattr(self.session, name))
        def write(data: object, path: object, *, mode: object = None) -> Pending:
            target = scope.path(path) if isinstance(path, str) and path else path
            declared = declared_write(_relation(data), target, vocabulary.WRITERS[name], mode)
            if not self._is_importing:
                self._program.writes.append(declared)
            return Pending(self._is_importing)

        return write

    def _observer(self, name: str) -> Callable[..., Pending]:
        names = (*vocabulary.OBSERVERS[name], "assertions")
        parameters = [
            inspect.Parameter(each, inspect.Parameter.POSITIONAL_OR_KEYWORD) for each in names
        ]
        signature = inspect.Signature(
            [*parameters, inspect.Parameter("key", inspect.Parameter.KEYWORD_ONLY, default=None)]
        )

        def observe(*args: Any, **kwargs: Any) -> Pending:
            given = signature.bind(*args, **kwargs).arguments
            sources = tuple(_relation(given[each]) for each in names[:-1])
            assertions = self._observe(sources, given["assertions"], given.get("key"))
            if name == "split_quality":
                return PendingSplit(self._is_importing, *parts_of(sources[0], assertions))
            return Pending(self._is_importing)

        observe.__signature__ = signature  # type: ignore[attr-defined]
        return observe

    def _observe(
        self, sources: tuple[LazyFrame, ...], checks: object, key: Any = None
    ) -> list[QualityAssertion]:
        """Have the run report these checks, unless the script is only being imported."""
        refuse_other_source(checks, sources)
        assertions = as_suite(checks)
        if key is not None:
            assertions = keyed(assertions, key)
        assert self._statement is not None
        if not self._is_importing:
            self._observed.append((self._statement, sources, assertions))
        return assertions


def interpret(session: object, scripts: Sequence[Script], inputs: Inputs, program: Program) -> None:
    """Gather the checks of scripts that run together. One that another imports is a library."""
    interpreters = {
        os.path.realpath(script.name): Interpreter(session, inputs, program) for script in scripts
    }
    for script in scripts:
        interpreters[os.path.realpath(script.name)].read(script)
    libraries = {str(path) for interpreter in interpreters.values() for path in interpreter.imports}
    for path, interpreter in interpreters.items():
        interpreter.add_checks(is_library=path in libraries, ran=interpreters)
    program.refuse_repeated_names()


def _relation(value: object) -> LazyFrame:
    if not isinstance(value, LazyFrame):
        hint = "read a file with read_csv(…) or read_parquet(…)" if isinstance(value, str) else ""
        if isinstance(value, PendingSplit):
            raise DeclarationError("expected a relation; take a split's .accepted or .quarantined")
        raise DeclarationError(f"expected a relation, not {kind_of(value)}", hint=hint)
    return value


def declared_assertions(
    session: object, text: str, /, **bindings: object
) -> list[QualityAssertion]:
    """The assertions of a block or script, whose names and parameters `bindings` give values."""
    relations = {
        name: as_frame(value).named(name) for name, value in bindings.items() if is_relation(value)
    }
    others = {name: value for name, value in bindings.items() if name not in relations}
    program = Program()
    interpreter = Interpreter(session, Inputs(relations, others), program, declares_only=True)
    interpreter.read(Script.of_text(text), others)
    assertions = interpreter.assertions()
    for diagnostic in program.diagnostics:
        warnings.warn(diagnostic.message, stacklevel=3)
    return assertions
