"""`QualityAssertion`: a declared check, and the modifiers that derive others from it."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import StrEnum
from fractions import Fraction
from typing import Any, Literal, NoReturn, TypeVar

from attrs import evolve, field, frozen

from incql.checks import arguments
from incql.checks.arguments import Normalizer, Pairs, print_argument, structure
from incql.checks.enums import (
    QualityAssertionKind,
    QualityAssertionMode,
    QualityAssertionScope,
    Shape,
)
from incql.frame.column import ColumnExpr, FieldsLike, NotAValue, as_fields, kind_of
from incql.frame.lazy import LazyFrame, label_in_ids, row_condition
from incql.frame.methods import Checkable
from incql.ir.diagnostics import QualityAssertionSeverity, SemanticTarget, SourceLocation
from incql.ir.errors import DeclarationError, in_context
from incql.ir.expressions import has_aggregate
from incql.ir.identity import digest, identity_text
from incql.ir.literals import Hours, scalar
from incql.ir.printing import quote
from incql.ir.windows import is_about_rows

Member = TypeVar("Member", bound=StrEnum)


@frozen
class Tolerance:
    percent: Decimal | None = None
    rows: int | None = None

    def allows(self, violations: int, checked: int) -> bool:
        if self.rows is not None and violations > self.rows:
            return False
        return self.percent is None or violations * 100 <= Fraction(self.percent) * checked

    @property
    def stated(self) -> dict[str, Decimal | int]:
        limits = {"percent": self.percent, "rows": self.rows}
        return {unit: limit for unit, limit in limits.items() if limit is not None}


@frozen(repr=False)
class QualityAssertion(Checkable, NotAValue):
    """A declaration. It reads no data, and changes none when it is observed."""

    name: str
    kind: QualityAssertionKind
    shape: Shape
    target: SemanticTarget
    scope: QualityAssertionScope
    arguments: Pairs = field(eq=structure)
    subject: str = ""
    expression: ColumnExpr | None = field(default=None, eq=structure)
    group_by: tuple[ColumnExpr, ...] = field(default=(), eq=structure)
    min_count: int | None = None
    max_count: int | None = None
    max_rate: float | None = None
    severity: QualityAssertionSeverity = QualityAssertionSeverity.Error
    mode: QualityAssertionMode = QualityAssertionMode.Observe
    evidence_refs: tuple[str, ...] = ()
    is_named: bool = False
    filter: ColumnExpr | None = field(default=None, eq=structure)
    tolerance: Tolerance | None = None
    null_allowed: bool = True
    nan_allowed: bool = False
    empty_allowed: bool = False
    key: tuple[ColumnExpr, ...] = field(default=(), eq=structure)
    advice: str | None = None
    tags: tuple[str, ...] = ()
    metadata_json: str = "{}"
    location: SourceLocation | None = field(default=None, eq=False)
    no_rows_allowed: bool = False
    is_built_in: bool = True
    warning_limit: Tolerance | None = None
    assertion_id: str = field(init=False)

    def __attrs_post_init__(self) -> None:
        if self.tolerance and self.warning_limit:
            most, lower = self.tolerance.stated, self.warning_limit.stated
            if all(unit in most and most[unit] <= limit for unit, limit in lower.items()):
                raise DeclarationError(
                    f"`{self.name}` could never warn: warn_above() must be below tolerate()"
                )
        # Two relations of one name must differ here, so the plan stands in for the name.
        # To ids, 24 hours are a day.
        plain = Pairs((k, scalar(v) if isinstance(v, Hours) else v) for k, v in self.arguments)
        call = print_argument(plain, lambda frame: identity_text(frame.plan))
        identity = f"{self.kind}{call}{self._print_modifiers()}{identity_text(self.evidence_refs)}"
        object.__setattr__(self, "assertion_id", f"{self.kind}-{digest(identity)}")

    @property
    def metadata(self) -> dict[str, Any]:
        return dict(json.loads(self.metadata_json))

    @property
    def added_group_by(self) -> tuple[ColumnExpr, ...]:
        """The groups that `grouped_by` gave, without those that are an argument of the kind."""
        has_own = self.kind is QualityAssertionKind.GroupRowCount
        return self.group_by[len(dict(self.arguments)["group_by"]) if has_own else 0 :]

    def with_mode(
        self, mode: QualityAssertionMode | Literal["observe", "require", "quarantine"]
    ) -> QualityAssertion:
        """What a failure leads to: a report, a failed gate, or rows that are set aside."""
        return evolve(self, mode=_member(QualityAssertionMode, mode, "with_mode"))

    def with_severity(
        self, severity: QualityAssertionSeverity | Literal["info", "warning", "error"]
    ) -> QualityAssertion:
        """How much a failure weighs in reports and at the gate."""
        return evolve(self, severity=_member(QualityAssertionSeverity, severity, "with_severity"))

    def require(self) -> QualityAssertion:
        """A failure counts under every `fail_on` but `never`."""
        return self.with_mode(QualityAssertionMode.Require)

    def quarantine(self) -> QualityAssertion:
        """A split sets aside the rows that violate the check."""
        return self.with_mode(QualityAssertionMode.Quarantine)

    def named(self, name: str) -> QualityAssertion:
        """The name that reports give the check."""
        return evolve(self, name=_checked("named", arguments.label, name), is_named=True)

    def where(self, condition: ColumnExpr | str) -> QualityAssertion:
        """Check only the rows where the condition is true. Several conditions all apply."""
        self._refuse("where", self.shape is Shape.Schema, "reads no rows")
        added = ColumnExpr(row_condition(condition, "WHERE"))
        return evolve(self, filter=added if self.filter is None else self.filter & added)

    def grouped_by(self, *fields: FieldsLike) -> QualityAssertion:
        """Check each group on its own."""
        self._refuse("grouped_by", self.shape is Shape.Schema, "reads no rows")
        added = _checked("grouped_by", arguments.key_fields, fields)
        group_by = _checked("grouped_by", arguments.key_fields, (*self.group_by, *added))
        if self.scope is QualityAssertionScope.CrossRelation:
            return evolve(self, group_by=group_by)
        grouped = evolve(self, group_by=group_by, scope=QualityAssertionScope.Group)
        condition = dict(self.arguments).get("condition")
        if isinstance(condition, ColumnExpr) and is_about_groups(grouped, condition):
            return evolve(grouped, shape=Shape.Aggregate)
        return grouped

    def tolerate(
        self, *, percent: float | Decimal | None = None, rows: int | None = None
    ) -> QualityAssertion:
        """Pass with violations up to these limits. With both, both must hold."""
        return evolve(self, tolerance=self._limit("tolerate", percent, rows))

    def warn_above(
        self, *, percent: float | Decimal | None = None, rows: int | None = None
    ) -> QualityAssertion:
        """Above these limits, fail as a warning. Only what exceeds `tolerate` fails in full."""
        return evolve(self, warning_limit=self._limit("warn_above", percent, rows))

    def _limit(self, modifier: str, percent: object, rows: object) -> Tolerance:
        counts_rows = self.shape in (Shape.Row, Shape.Keyed) or bool(self.group_by)
        self._refuse(modifier, not counts_rows, "counts no violating rows; loosen its bound")
        if percent is None and rows is None:
            raise DeclarationError(f"{modifier}() needs percent= or rows=")
        return Tolerance(
            _checked(modifier, arguments.optional(arguments.percent), percent),
            _checked(modifier, arguments.optional(arguments.count), rows),
        )

    def allow_null(self, allow: bool = True) -> QualityAssertion:
        """With false, a row whose outcome is null is a violation."""
        return evolve(self, null_allowed=self._row_flag("allow_null", allow))

    def allow_nan(self, allow: bool = True) -> QualityAssertion:
        """A row whose outcome is NaN is no violation, and aggregates leave it out."""
        return evolve(self, nan_allowed=self._row_flag("allow_nan", allow))

    def allow_empty(self, allow: bool = True) -> QualityAssertion:
        """Blank text counts as null."""
        return evolve(self, empty_allowed=self._row_flag("allow_empty", allow))

    def allow_no_rows(self, allow: bool = True) -> QualityAssertion:
        """The check may see no rows, or only nulls, even in a strict run."""
        return evolve(self, no_rows_allowed=self._row_flag("allow_no_rows", allow))

    def keyed_by(self, *fields: FieldsLike) -> QualityAssertion:
        """Put these fields of the row on each address."""
        self._refuse("keyed_by", self.shape is Shape.Schema, "reads no rows")
        return evolve(self, key=_checked("keyed_by", arguments.key_fields, as_fields(fields)))

    def message(self, text: str) -> QualityAssertion:
        """The author's advice, which reports show beside a failure."""
        return evolve(self, advice=_checked("message", arguments.text, text))

    def tag(self, *tags: str | list[str]) -> QualityAssertion:
        """Labels for `select` and `exclude`."""
        flat = [
            t for given in tags for t in (given if isinstance(given, list | tuple) else [given])
        ]
        if not flat:
            raise DeclarationError("tag() needs at least one tag")
        added = {_checked("tag", arguments.label, tag) for tag in flat}
        return evolve(self, tags=tuple(sorted({*self.tags, *added})))

    def with_metadata(self, metadata: Mapping[str, Any]) -> QualityAssertion:
        """Attach JSON values, which reports and stores carry and nothing interprets."""
        if not isinstance(metadata, Mapping):
            raise DeclarationError(f"with_metadata() needs a map, not {kind_of(metadata)}")
        try:
            merged = {**self.metadata, **metadata}
            text = json.dumps(
                merged, sort_keys=True, allow_nan=False, ensure_ascii=False, default=_json
            )
        except (TypeError, ValueError) as error:
            raise DeclarationError(f"with_metadata() takes JSON values: {error}") from None
        return evolve(self, metadata_json=arguments.text(text))

    def refusal(self) -> DeclarationError:
        return DeclarationError(
            f"`{self.name}` is an assertion and cannot be used as a value; give each assertion "
            "a line of its own, or combine conditions such as `.a is not null`"
        )

    def _used_as_value(self, *_: object) -> NoReturn:
        raise self.refusal()

    __and__ = __rand__ = __or__ = __ror__ = __invert__ = _used_as_value
    __lt__ = __le__ = __gt__ = __ge__ = __add__ = __sub__ = __mul__ = __truediv__ = _used_as_value

    def __str__(self) -> str:
        """The assertion as a script would state it."""
        return self._spelled(_relation_name)

    def _spelled_in_ids(self) -> str:
        return self._spelled(lambda frame: quote(label_in_ids(frame)))

    def _spelled(self, relation: Callable[[LazyFrame], str]) -> str:
        given = (f"{k}={print_argument(v, relation)}" for k, v in self.arguments if v is not None)
        return f"{self.kind}({', '.join(given)}){self._print_modifiers()}"

    def __repr__(self) -> str:
        return f"QualityAssertion({self})"

    def _print_modifiers(self) -> str:
        def fields(values: tuple[ColumnExpr, ...]) -> str:
            return ", ".join(map(str, values))

        def limits(given: Tolerance | None) -> str:
            return (
                ", ".join(f"{k}={Decimal(v):f}" for k, v in given.stated.items()) if given else ""
            )

        calls = {
            "where": "" if self.filter is None else str(self.filter),
            "grouped_by": fields(self.added_group_by),
            "tolerate": limits(self.tolerance),
            "warn_above": limits(self.warning_limit),
            "allow_null": "" if self.null_allowed else "false",
            "allow_nan": "true" if self.nan_allowed else "",
            "allow_empty": "true" if self.empty_allowed else "",
            "allow_no_rows": "true" if self.no_rows_allowed else "",
            "keyed_by": fields(self.key),
            "with_mode": "" if self.mode == "observe" else quote(self.mode),
            "with_severity": "" if self.severity == "error" else quote(self.severity),
            "named": quote(self.name) if self.is_named else "",
            "message": "" if self.advice is None else quote(self.advice),
            "tag": ", ".join(map(quote, self.tags)),
            "with_metadata": _print_json(self.metadata) if self.metadata_json != "{}" else "",
        }
        return "".join(f".{name}({given})" for name, given in calls.items() if given)

    def _refuse(self, modifier: str, refused: bool, reason: str) -> None:
        if refused:
            raise DeclarationError(f"{modifier}() does not fit `{self.name}`, which {reason}")

    def _row_flag(self, modifier: str, allow: object) -> bool:
        self._refuse(modifier, self.shape is Shape.Schema, "reads no rows")
        return bool(_checked(modifier, arguments.flag, allow))


MODIFIERS = (
    "with_mode",
    "with_severity",
    "require",
    "quarantine",
    "named",
    "where",
    "grouped_by",
    "tolerate",
    "warn_above",
    "allow_null",
    "allow_nan",
    "allow_empty",
    "allow_no_rows",
    "keyed_by",
    "message",
    "tag",
    "with_metadata",
)


def _relation_name(frame: LazyFrame) -> str:
    return quote(frame.label)


def _print_json(value: Any) -> str:
    """A JSON value as a script spells it, which has `None` and fewer escapes."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{quote(k)}: {_print_json(v)}" for k, v in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_print_json, value)) + "]"
    return quote(value) if isinstance(value, str) else json.dumps(value).replace("null", "None")


def states_limit(assertion: QualityAssertion) -> bool:
    return assertion.tolerance is not None or assertion.warning_limit is not None


def limits_of(assertion: QualityAssertion) -> tuple[Tolerance, ...]:
    """It passes while its violations are within all of these."""
    stated = tuple(filter(None, (assertion.tolerance, assertion.warning_limit)))
    return stated or (Tolerance(rows=0),)


def is_about_groups(assertion: QualityAssertion, condition: ColumnExpr) -> bool:
    """Whether the condition reads nothing beside its aggregates but the keys of the groups."""
    if assertion.is_built_in and assertion.kind not in ("satisfies", "sql_condition"):
        return False
    keys = [each.node for each in assertion.group_by]
    return has_aggregate(condition.node) and not is_about_rows(condition.node, keys)


def _json(value: object) -> object:
    if isinstance(value, Decimal):
        return float(value)
    raise TypeError(f"{kind_of(value)} is none")


def _checked(modifier: str, normalize: Normalizer, value: object) -> Any:
    try:
        return normalize(value)
    except DeclarationError as error:
        raise in_context(error, f"{modifier}(): ") from None


def _member(members: type[Member], value: object, modifier: str) -> Member:
    given = value.lower() if isinstance(value, str) else value
    return members(_checked(modifier, arguments.choice(*members), given))
