"""Guards: one call or decorator that checks a frame, and raises unless the gate passes."""

from __future__ import annotations

import functools
import inspect
import os
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, TypeGuard, TypeVar, Unpack, cast

from attrs import frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityObservationStatus as Status
from incql.checks.gate import FailOn, GateResult, QualityGateError, gate
from incql.checks.observations import Observations
from incql.checks.suite import Checks, as_suite
from incql.frame.column import kind_of
from incql.frame.in_memory import is_stream
from incql.frame.lazy import as_frame
from incql.ir.codes import SAW_NOTHING
from incql.ir.diagnostics import Severity
from incql.ir.errors import DeclarationError, QualityWarning, in_context, reworded
from incql.ir.names import did_you_mean
from incql.report.outline import Outline
from incql.report.terminal import text_report
from incql.report.wording import printable
from incql.runtime.options import RunOptions
from incql.session.scripts import Suite, parse_quality
from incql.session.session import Session
from incql.syntax.program import DATA
from incql.syntax.suites import scripts_at
from incql.syntax.text import Script

if TYPE_CHECKING:
    from incql.importers.rule_file import RuleFile

# Assertions, the text of a block, or the path of a script, a folder of them or a file of rules.
GivenChecks = Checks | str | os.PathLike[str]
Data = TypeVar("Data")
Function = TypeVar("Function", bound=Callable[..., Any])
_RULE_FILES = (".yml", ".yaml", ".json")


def _is_path(checks: object) -> TypeGuard[str | os.PathLike[str]]:
    if isinstance(checks, str) and "\n" not in checks:
        return checks.lower().endswith((".incql", *_RULE_FILES)) or os.path.isdir(checks)
    return isinstance(checks, os.PathLike)


def names_scripts(checks: object) -> TypeGuard[str | os.PathLike[str]]:
    return _is_path(checks) and not os.fspath(checks).lower().endswith(_RULE_FILES)


def rule_file_at(checks: object, params: Mapping[str, object]) -> RuleFile | None:
    """Another tool's rules, if that is what the path leads to."""
    if not (_is_path(checks) and os.path.isfile(checks)):
        return None
    from incql.importers.formats import read_rule_file

    return read_rule_file(os.fspath(checks), params)


def imported_suite(
    session: Session, file: RuleFile, data: object, params: Mapping[str, object]
) -> Suite:
    from incql.session.importing import ImportedSuite

    return ImportedSuite(session, file, data, params)


def assertions_in(checks: Any, params: Mapping[str, object]) -> list[QualityAssertion]:
    """Those of whatever is given but scripts and other tools' rules, which need data first."""
    if isinstance(checks, str) and not _is_path(checks):
        return parse_quality(checks, **params)
    if params:
        raise DeclarationError("only a script has parameters, so nothing uses params=")
    if not _is_path(checks):
        return as_suite(checks)
    from incql.storage.by_location import load_checks

    return as_suite(load_checks(checks))


def with_evidence(
    kind: type[QualityGateError], result: GateResult, observations: Observations
) -> QualityGateError:
    """The error of a gate, with the report in its message."""
    report = text_report(Outline(observations, result)).rstrip()
    error = reworded(kind(result), lambda text: f"{text}\n{report}")
    error.observations = observations
    return error


@functools.cache
def _shared_session(process: int) -> Session:
    """One for each process, since a forked child cannot use its parent's engine."""
    return Session()


@frozen(eq=False)
class _Guard:
    """It has one of `scripts`, `rule_file` and `assertions`."""

    scripts: Sequence[Script]
    rule_file: RuleFile | None
    assertions: Sequence[QualityAssertion]
    params: Mapping[str, object]
    fail_on: FailOn
    strict: bool
    session: Session | None
    options: RunOptions

    @classmethod
    def of(cls, checks: GivenChecks, params: Mapping[str, object] | None, *settings: Any) -> _Guard:
        params = params or {}
        if names_scripts(checks):
            return cls(scripts_at(checks), None, (), params, *settings)
        if file := rule_file_at(checks, params):
            return cls((), file, (), params, *settings)
        return cls((), None, assertions_in(checks, params), {}, *settings)

    def observe(self, data: object, name: str | None) -> Observations:
        if is_stream(data):
            raise DeclarationError(
                f"checking {name or kind_of(data)} would use up the stream, and leave no rows",
                hint="read it into a table first",
            )
        session, frame = self.session or _shared_session(os.getpid()), as_frame(data)
        frame = frame if name is None else frame.named(name)
        if self.assertions:
            return session.observe_quality(frame, self.assertions, **self.options)
        relations = dict(self.options.get("relations") or {})
        if file := self.rule_file:
            relations[name if name and name in file.checks_by_table() else DATA] = frame
            suite = imported_suite(session, file, relations, self.params)
        else:
            relations[DATA] = frame
            suite = Suite(session, self.scripts, relations, self.params, data_name=frame.name)
        return suite.observe(self.options)

    def enforce(self, observations: Observations) -> None:
        """Raise, or warn of what the gate lets through, since no one reads a report of it."""
        __tracebackhide__ = True
        result = gate(observations, self.fail_on, strict=self.strict)
        if not result:
            raise with_evidence(QualityGateError, result, observations)
        for text in _warnings(Outline(observations, result)):
            warnings.warn(text, QualityWarning, stacklevel=3)


def _warnings(outline: Outline) -> Iterator[str]:
    for entry in outline.entries:
        head = printable(f"{entry.name} of {entry.relation}")
        if entry.status is Status.Failed and entry.level is Severity.Warning:
            yield "\n  ".join([f"{head} failed: {entry.finding}", *entry.details()])
        else:
            allowed = SAW_NOTHING if entry.observation.assertion.no_rows_allowed else ()
            notes = (
                n for n in entry.notes if n.severity is Severity.Warning and n.code not in allowed
            )
            yield from (f"{head}: {printable(each.message)}" for each in notes)
    yield from (printable(r.message) for r in outline.remarks if r.severity is Severity.Warning)


def validate(
    data: Data,
    checks: GivenChecks,
    *,
    name: str | None = None,
    params: Mapping[str, object] | None = None,
    fail_on: FailOn = "error",
    strict: bool = False,
    session: Session | None = None,
    **options: Unpack[RunOptions],
) -> Data:
    """Return `data` itself if the gate passes, or raise `QualityGateError` with the addresses.

    `checks` are assertions, the text of a block, or the path of a script or a file of rules.
    `name` is what messages call the data. What the gate lets through is a `QualityWarning`.
    """
    __tracebackhide__ = True
    guard = _Guard.of(checks, params, fail_on, strict, session, options)
    guard.enforce(guard.observe(data, name))
    return data


def checked(
    arguments: Mapping[str, GivenChecks] | None = None,
    /,
    *,
    returns: GivenChecks | None = None,
    fail_on: FailOn = "error",
    strict: bool = False,
    session: Session | None = None,
    **named: GivenChecks,
) -> Callable[[Function], Function]:
    """Guard a function's arguments, by name, and its result, as `validate` would.

    An argument whose name this function takes for itself goes in the first mapping.
    """
    if not isinstance(arguments, Mapping | None) or not (arguments or named or returns is not None):
        raise DeclarationError(
            "checked() needs the checks of an argument or of the result",
            hint="write @checked(orders=[…], returns=[…])",
        )
    given = {**(arguments or {}), **named}

    def guard_of(checks: GivenChecks) -> _Guard:
        return _Guard.of(checks, None, fail_on, strict, session, {})

    guards = {name: guard_of(checks) for name, checks in given.items()}
    of_result = None if returns is None else guard_of(returns)

    def decorate(function: Function) -> Function:
        return cast(Function, _guarded(function, guards, of_result))

    return decorate


def _signature(function: Callable[..., Any], guards: Mapping[str, _Guard]) -> inspect.Signature:
    if isinstance(function, type | staticmethod | classmethod) or not callable(function):
        raise DeclarationError(
            f"checked() guards a function, not {kind_of(function)}",
            hint="put it directly above the def",
        )
    signature = inspect.signature(function)
    for name in guards.keys() - signature.parameters.keys():
        raise DeclarationError(
            f"{_title(function)} has no parameter `{name}`",
            hint=did_you_mean(name, signature.parameters),
        )
    return signature


def _title(function: Callable[..., Any]) -> str:
    return f"{getattr(function, '__name__', 'the function')}()"


def _frames_in(parameter: inspect.Parameter, value: Any) -> dict[str, object]:
    """By the name that messages show. An optional frame may be left out."""
    if parameter.kind is parameter.VAR_POSITIONAL:
        return {f"{parameter.name}[{index}]": each for index, each in enumerate(value)}
    if parameter.kind is parameter.VAR_KEYWORD:
        return {f"{parameter.name}[{key!r}]": each for key, each in value.items()}
    return {} if value is None and parameter.default is None else {parameter.name: value}


def _guarded(
    function: Callable[..., Any], guards: Mapping[str, _Guard], of_result: _Guard | None
) -> Callable[..., Any]:
    signature, title = _signature(function, guards), _title(function)
    yields = inspect.isgeneratorfunction(function) or inspect.isasyncgenfunction(function)
    if of_result and yields:
        raise DeclarationError(
            f"{title} yields, so it has no result for returns= to check",
            hint="yield validate(frame, checks)",
        )

    def inputs(args: Any, kwargs: Any) -> Iterator[tuple[_Guard, object, str]]:
        try:
            bound = signature.bind(*args, **kwargs)
        except TypeError as error:
            raise TypeError(f"{title}: {error}") from None
        bound.apply_defaults()
        for name, guard in guards.items():
            frames = _frames_in(signature.parameters[name], bound.arguments[name])
            yield from ((guard, frame, shown) for shown, frame in frames.items())

    def observed(guard: _Guard, data: object, name: str) -> Observations:
        try:
            return guard.observe(data, name)
        except DeclarationError as error:
            raise in_context(error, f"checking `{name}` of {title}: ") from None

    @functools.wraps(function)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        __tracebackhide__ = True
        for guard, data, name in inputs(args, kwargs):
            guard.enforce(observed(guard, data, name))
        result = function(*args, **kwargs)
        if of_result:
            of_result.enforce(observed(of_result, result, "result"))
        return result

    @functools.wraps(function)
    async def guarded_async(*args: Any, **kwargs: Any) -> Any:
        from asyncio import to_thread

        __tracebackhide__ = True
        # Checking on the loop's own thread would hold up its other tasks.
        for guard, data, name in inputs(args, kwargs):
            guard.enforce(await to_thread(observed, guard, data, name))
        result = await function(*args, **kwargs)
        if of_result:
            of_result.enforce(await to_thread(observed, of_result, result, "result"))
        return result

    return guarded_async if inspect.iscoroutinefunction(function) else guarded
