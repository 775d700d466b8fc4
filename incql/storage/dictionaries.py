"""The dictionary form of a rule, for every kind in the registry."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from attrs import evolve

from incql.checks import arguments as sorts
from incql.checks.assertion import QualityAssertion, Tolerance
from incql.checks.catalogue.imported import unsupported
from incql.checks.other_relations import other_relations
from incql.checks.registry import KINDS, CheckKind, definition_of
from incql.frame.column import kind_of
from incql.importers import dqx
from incql.importers.placed import Numeral
from incql.ir.diagnostics import with_hint
from incql.ir.errors import DeclarationError, IncqlError, UnsupportedError
from incql.ir.expressions import UntypedText
from incql.ir.names import did_you_mean
from incql.storage.expressions import filter_of, filter_text
from incql.storage.values import (
    decoded,
    encoded,
    encoded_argument,
    json_value,
    number_or_text,
)
from incql.syntax.printing import stated_arguments

FORMAT_VERSION = 1
Check = dict[str, Any]
_Modifier = Callable[[QualityAssertion, Any], QualityAssertion]


def _limits_in(limits: object) -> dict[str, Any]:
    if not isinstance(limits, dict) or not limits.keys() <= {"percent", "rows"}:
        raise DeclarationError("must be a map with `percent`, `rows` or both")
    return {
        key: UntypedText(limit) if isinstance(limit, str) else limit
        for key, limit in decoded(limits).items()
    }


def _stored_limits(limits: Tolerance | None) -> dict[str, Any] | None:
    return None if limits is None else {k: encoded(v) for k, v in limits.stated.items()}


def _filtered(assertion: QualityAssertion, text: object) -> QualityAssertion:
    return assertion.where(filter_of(text)) if sorts.text(text).strip() else assertion  # type: ignore[arg-type]


# In the order in which they apply: `tolerate` fits an aggregate only once it is grouped.
_MODIFIERS: dict[str, _Modifier] = {
    "filter": _filtered,
    "group_by": lambda assertion, fields: assertion.grouped_by(decoded(fields)),
    "tolerate": lambda assertion, limits: assertion.tolerate(**_limits_in(limits)),
    "warn_above": lambda assertion, limits: assertion.warn_above(**_limits_in(limits)),
    "allow_null": QualityAssertion.allow_null,
    "allow_nan": QualityAssertion.allow_nan,
    "allow_empty": QualityAssertion.allow_empty,
    "allow_no_rows": QualityAssertion.allow_no_rows,
    "key": lambda assertion, fields: assertion.keyed_by(decoded(fields)),
    "message": QualityAssertion.message,
    "tags": QualityAssertion.tag,
    "user_metadata": QualityAssertion.with_metadata,
}
_KEYS = ("name", "criticality", "mode", "severity", "check", *_MODIFIERS, "format_version")
_CHECK_KEYS = ("function", "arguments", "for_each_column")
# The keys whose values are stored just as an assertion has them.
_VERBATIM_KEYS = frozenset(_KEYS) - {
    "filter",
    "group_by",
    "tolerate",
    "warn_above",
    "key",
    "user_metadata",
}
# What a criticality means unless `mode` or `severity` says otherwise.
_CRITICALITIES = {"error": ("quarantine", "error"), "warn": ("observe", "warning")}


def dictionary_of(assertion: QualityAssertion) -> Check:
    def fields(values: tuple[Any, ...]) -> Any:
        return encoded_argument(values, sorts.key_fields) if values else None

    arguments = {
        name: encoded_argument(value, definition_of(assertion).normalizers[name])
        for name, value in stated_arguments(assertion).items()
    }
    if assertion.kind == "satisfies":
        # As text, a condition is no column's name.
        arguments["condition"] = encoded(assertion.arguments[0][1])
    criticality = "error" if assertion.severity == "error" else "warn"
    mode, severity = _CRITICALITIES[criticality]
    entries = {
        "name": assertion.name if assertion.is_named else None,
        "criticality": criticality,
        "mode": None if assertion.mode == mode else assertion.mode.value,
        "severity": None if assertion.severity == severity else assertion.severity.value,
        "check": {"function": assertion.kind.value, "arguments": arguments},
        "filter": None if assertion.filter is None else filter_text(assertion.filter),
        "group_by": fields(assertion.added_group_by),
        "tolerate": _stored_limits(assertion.tolerance),
        "warn_above": _stored_limits(assertion.warning_limit),
        "allow_null": None if assertion.null_allowed else False,
        "allow_nan": assertion.nan_allowed or None,
        "allow_empty": assertion.empty_allowed or None,
        "allow_no_rows": assertion.no_rows_allowed or None,
        "key": fields(assertion.key),
        "message": assertion.advice,
        "tags": list(assertion.tags) or None,
        "user_metadata": None if assertion.metadata_json == "{}" else assertion.metadata,
        "format_version": FORMAT_VERSION,
    }
    return {key: value for key, value in entries.items() if value is not None}


def _reads_back(assertion: QualityAssertion, check: Check) -> bool:
    """A quick proof, for most rules, that the dictionary declares the assertion."""
    if assertion.evidence_refs or not check.keys() <= _VERBATIM_KEYS:
        return False
    kind, given = definition_of(assertion), dict(assertion.arguments)
    if kind is not KINDS[kind.name]:
        return False
    try:
        return all(
            sorts.structure(kind.normalizers[name](decoded(value))) == sorts.structure(given[name])
            for name, value in check["check"]["arguments"].items()
        )
    except IncqlError:
        return False


def _is_same(before: QualityAssertion, after: QualityAssertion) -> bool:
    if before == after:
        return True
    # Another relation comes back as its name alone.
    return bool(other_relations(before)) and dictionary_of(after) == dictionary_of(before)


class StoredRule:
    """One dictionary or assertion, in both forms. A fault is the path of a key, and a message."""

    def __init__(self, given: object) -> None:
        self.faults: list[tuple[tuple[str, ...], str]] = []
        self.check: Check = {}
        self.assertions: list[QualityAssertion] = []
        self.is_dqx = False
        # The faults that only say what has no counterpart here.
        self._refusals: set[str] = set()
        self._filter: Any = None
        with self._at():
            if isinstance(given, QualityAssertion):
                self._write(given)
            elif isinstance(given, Mapping):
                self.check = json_value(given)
                self._read(given)
            else:
                self._fault((), f"a rule must be a map with the key `check`, not {kind_of(given)}")

    @cached_property
    def canonical(self) -> list[Check]:
        """The dictionary of each assertion, as we would write it."""
        return [dictionary_of(assertion) for assertion in self.assertions]

    def _write(self, assertion: QualityAssertion) -> None:
        """It is read back, so that none is stored that would load as another."""
        self.check = json_value(dictionary_of(assertion))
        self.canonical = [self.check]
        if _reads_back(assertion, self.check):
            self.assertions = [assertion]
            return
        self._read(self.check)
        if self.faults:
            return
        if not _is_same(assertion, self.assertions[0]):
            self._fault((), f"`{assertion.name}` would not load back as it is")
        elif assertion.location is not None:
            self.assertions = [evolve(self.assertions[0], location=assertion.location)]

    def _fault(self, path: tuple[str, ...], message: str) -> None:
        if (path, message) not in self.faults:
            self.faults.append((path, message))

    @contextmanager
    def _at(self, *path: str) -> Iterator[None]:
        try:
            yield
        except IncqlError as error:
            self._fault(path, str(error))
            if isinstance(error, UnsupportedError) or error.code == "sql.refused":
                self._refusals.add(str(error))

    def stand_in(self) -> QualityAssertion | None:
        """For a rule of another tool whose only faults are that it cannot run here."""
        reasons = [message for _, message in self.faults]
        if "format_version" in self.check or not self._refusals.issuperset(reasons):
            return None
        name = self.check.get("name") or self.check["check"]["function"]
        check = unsupported("; ".join(reasons)).named(str(name))
        return check.with_severity("warning") if self.check.get("criticality") == "warn" else check

    def _refuse_unknown(self, given: Mapping[str, Any], known: Any, *path: str) -> None:
        for key in given:
            if key not in known:
                hint = did_you_mean(key, known) or f"the keys are {', '.join(known) or 'none'}"
                self._fault((*path, key), f"this key is unknown; {hint}")

    def _read(self, given: Mapping[str, Any]) -> None:
        check = self.check
        version = check.get("format_version")
        if version is not None and (type(version) is not int or version != FORMAT_VERSION):
            self._fault(
                ("format_version",),
                f"this release reads format {FORMAT_VERSION}, not `{version}`; upgrade IncQL",
            )
            return
        self._refuse_unknown(check, _KEYS if version else (*_KEYS, "message_expr"))
        self._filter = check.get("filter")
        declared = self._declared(given)
        # Where the check itself is faulty, a stand-in lets the other keys show their faults.
        subjects = declared or [(KINDS["not_null"].declare("_"), None)]
        modified = [self._modified(assertion, suffix) for assertion, suffix in subjects]
        self.assertions = [] if self.faults else modified

    def _declared(self, given: Mapping[str, Any]) -> list[tuple[QualityAssertion, str | None]]:
        """Each assertion of `check`, with the column that tells it from the others."""
        call = self.check.get("check")
        if not isinstance(call, dict) or not isinstance(call.get("function"), str):
            self._fault(("check",), "must be a map that names a `function`")
            return []
        self._refuse_unknown(call, _CHECK_KEYS, "check")
        function, arguments = call["function"], call.get("arguments")
        arguments, columns = {} if arguments is None else arguments, call.get("for_each_column")
        if not isinstance(arguments, dict):
            self._fault(("check", "arguments"), f"must be a map, not {kind_of(arguments)}")
            return []
        is_own = function in KINDS and (
            "format_version" in self.check or function not in dqx.FUNCTIONS
        )
        if not is_own and function not in dqx.FUNCTIONS:
            fault = f"`{function}` is no check here, and no DQX function with a counterpart"
            fault = with_hint(fault, did_you_mean(function, [*KINDS, *dqx.FUNCTIONS]))
            self._fault(("check", "function"), fault)
            self._refusals.add(fault)
            return []
        self.is_dqx = not is_own
        kind = KINDS[function] if is_own else dqx.FUNCTIONS[function]
        if isinstance(kind, dqx.Function):
            before = len(self.faults)
            with self._at():
                arguments, self._filter = dqx.arguments_and_filter(kind, call, self._filter)
            if len(self.faults) > before:
                self._filter = None
                return []
        if is_own and isinstance(given["check"].get("arguments"), Mapping):
            for name, value in given["check"]["arguments"].items():
                if isinstance(value, Numeral) and name in kind.normalizers:
                    arguments[name] = encoded(number_or_text(value, kind.normalizers[name]))
        if function == "satisfies" and isinstance(text := arguments.get("condition"), str):
            with self._at("check", "arguments", "condition"):
                arguments = {**arguments, "condition": encoded(filter_of(text))}
        if columns is None or (columns == [] and self.is_dqx and arguments):
            return [(each, None) for each in self._called(kind, arguments)]
        first = next(iter(kind.signature.parameters), None)
        if not isinstance(columns, list) or not columns:
            fault = "must be a list of at least one column"
        elif first is None or first in arguments:
            fault = f"fills the first argument of {function}, which " + (
                f"is given too, as `{first}`" if first else "has none"
            )
        else:
            return [
                (each, ",".join(map(str, column)) if isinstance(column, list) else each.subject)
                for column in columns
                for each in self._called(kind, {first: column, **arguments})
            ]
        self._fault(("check", "for_each_column"), fault)
        return []

    def _called(
        self, kind: CheckKind | dqx.Function, arguments: dict[str, Any]
    ) -> list[QualityAssertion]:
        path, before = ("check", "arguments"), len(self.faults)
        values: dict[str, Any] = {}
        with self._at(*path):
            values = {name: decoded(value) for name, value in arguments.items()}
            if isinstance(kind, dqx.Function):
                return kind.declare(**values)
            assertion = kind.declare(**values)
            if not isinstance(assertion, QualityAssertion):
                raise DeclarationError(f"{kind.name} states no bound, so it could never fail")
            return [assertion]
        # Declaring stops at the first fault, so look for each argument's own.
        whole, self.faults = self.faults[before:], self.faults[:before]
        parameters = kind.signature.parameters
        self._refuse_unknown(arguments, parameters, *path)
        for name, parameter in parameters.items():
            with self._at(*path, name):
                if name in arguments:
                    kind.normalizers[name](decoded(arguments[name]))
                elif parameter.default is parameter.empty:
                    raise DeclarationError(f"{kind.name} needs this argument")
        if len(self.faults) == before and not any(p[:2] == path for p, _ in self.faults):
            self.faults += whole
        return []

    def _modified(self, assertion: QualityAssertion, suffix: str | None) -> QualityAssertion:
        check = {**self.check, "filter": self._filter}
        if check.get("message_expr") is not None:
            with self._at("message_expr"):
                assertion = dqx.with_message(assertion, sorts.text(check["message_expr"]))
        for key, modify in _MODIFIERS.items():
            if check.get(key) is not None:
                with self._at(key):
                    assertion = modify(assertion, check[key])
        mode, severity = _CRITICALITIES["error"]
        if check.get("criticality") is not None:
            with self._at("criticality"):
                mode, severity = _CRITICALITIES[sorts.choice(*_CRITICALITIES)(check["criticality"])]
        for key, implied, modify in (
            ("mode", mode, QualityAssertion.with_mode),
            ("severity", severity, QualityAssertion.with_severity),
        ):
            stated: Any = implied if check.get(key) is None else check[key]
            if stated != getattr(assertion, key):
                with self._at(key):
                    assertion = modify(assertion, stated)
        if check.get("name") not in (None, ""):
            with self._at("name"):
                name = sorts.text(check["name"])
                assertion = assertion.named(name if suffix is None else f"{name}:{suffix}")
        return assertion
