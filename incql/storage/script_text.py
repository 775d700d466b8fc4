"""A rule set as the text of a script."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NoReturn

from incql.checks.assertion import QualityAssertion
from incql.frame.lazy import LazyFrame
from incql.importers.faults import CheckFault, EmptyRuleSetError, InvalidCheckError
from incql.ir.errors import DeclarationError, ScriptError
from incql.ir.printing import quote
from incql.ir.relations import Scan
from incql.ir.sources import FileSource
from incql.storage.rule_sets import RuleSet
from incql.storage.values import relation_name
from incql.syntax.interpreter import Interpreter
from incql.syntax.printing import call_text
from incql.syntax.program import Inputs, Program
from incql.syntax.text import Script


class _NoSession:
    """Its readers describe a relation and open nothing; only a relation's name is kept."""

    def __getattr__(self, reader: str) -> Callable[..., LazyFrame]:
        def describe(*given: object, **options: object) -> LazyFrame:
            return LazyFrame(Scan(FileSource(reader, None, (("call", repr((given, options))),))))

        return describe


class _WithoutImports(Interpreter):
    def _import_file(self, *_: Any) -> NoReturn:
        raise DeclarationError("a stored rule set reads no other file, so it cannot import one")


def parse_script(text: str, source: str) -> RuleSet:
    interpreter = _WithoutImports(_NoSession(), Inputs(), Program(), declares_only=True)
    try:
        interpreter.read(Script.of_text(text, source))
        return RuleSet.of_assertions(interpreter.assertions(), source)
    except ScriptError as error:
        if error.code == "suite.empty":
            raise EmptyRuleSetError(source) from None
        fault = CheckFault(error.message, file=source, line=error.location.line)
        raise InvalidCheckError([fault]) from None


def script_line(assertion: QualityAssertion) -> str:
    return call_text(assertion, lambda frame: quote(relation_name(frame)))


def script_block(assertions: Sequence[QualityAssertion]) -> str:
    return "quality {\n" + "".join(f"    {script_line(each)}\n" for each in assertions) + "}\n"


def print_script(rules: RuleSet) -> str:
    """The text, which is read back first: a script cannot spell all that a dictionary can."""
    text = script_block(rules.assertions)
    try:
        again = parse_script(text, "").assertions
        lost = [
            (number, "it would not load back as it is")
            for number, pair in enumerate(zip(rules.assertions, again, strict=True), 1)
            if pair[0] != pair[1]
        ]
    except InvalidCheckError as error:
        lost = [((fault.line or 2) - 1, fault.message) for fault in error.faults]
    if lost:
        advice = "a script cannot hold this rule ({}); save it as YAML, JSON or in a table"
        raise InvalidCheckError([CheckFault(advice.format(why), number) for number, why in lost])
    return text
