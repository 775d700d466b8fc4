"""The registry of check kinds, through which scripts, Python and stores all declare."""

from __future__ import annotations

import functools
import inspect
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Concatenate, ParamSpec, overload

from attrs import frozen

from incql.checks.arguments import (
    Normalizer,
    Pairs,
    expressions_of,
    frozen_value,
    key_fields,
    relation,
    row_field,
)
from incql.checks.assertion import QualityAssertion
from incql.checks.enums import QualityAssertionScope, Shape, kind_named
from incql.checks.rules import AggregateRule, RowRule, Rule
from incql.frame.column import ColumnExpr, FieldLike, as_field, kind_of
from incql.ir.diagnostics import SemanticTarget
from incql.ir.errors import DeclarationError, in_context
from incql.ir.expressions import (
    Call,
    Expr,
    Literal,
    column_names,
    conjuncts,
    has_aggregate,
    is_condition,
    last_runs,
)
from incql.ir.printing import describe, print_expression, shortened
from incql.ir.windows import has_window, is_about_rows

# What the first release refused as the name of a user's check. No later name may join these.
_TAKEN = """
    col lit date datetime time duration float Some session DATA quality query param import and
    or not in is null true false from expect require quarantine warn where group for as read
    read_csv read_parquet read_json read_excel read_delta table schema explain collect
    collect_observed observe_quality observe_quality_pair split_quality apply_quality violations
    write_csv write_parquet write_json write_delta profile duplicates leakage suggest
    leakage_timing readable_lines to_native with_mode with_severity named grouped_by tolerate
    allow_null allow_nan allow_empty keyed_by message tag with_metadata lower upper trim length
    contains starts_with ends_with substring replace concat is_blank is_match contains_match abs
    round floor ceil sqrt ln exp power is_nan is_finite least greatest coalesce null_if if_else
    year month day weekday hour minute second to_date to_number to_text now today count count_if
    count_distinct sum mean min max stddev median quantile converts_to on_grid measured_in
    previous between close_to cross_relation_equal cross_relation_row_count_equal determines
    cross_relation_rows_equal does_not_match finite fresh group_row_count has_columns has_format
    has_schema has_type is_absent length_between matches monotonic no_gaps no_leakage no_overlap
    none_of not_after not_between not_empty not_nan not_null null_rate one_of primary_key
    references row_count satisfies sql_condition unique unique_rows
"""
_COUNT_KINDS = ("row_count", "group_row_count", "null_rate")
Rest = ParamSpec("Rest")


@frozen(eq=False)
class Unbounded:
    """What a definition returns for a call that states no bound: an expression, not a check."""

    expression: ColumnExpr


@frozen(eq=False)
class CheckKind:
    name: str
    define: Callable[..., Rule | Unbounded | ColumnExpr]
    signature: inspect.Signature
    normalizers: Mapping[str, Normalizer]
    is_built_in: bool

    @property
    def summary(self) -> str:
        return inspect.getdoc(self.define) or ""

    def declare(self, *args: Any, **kwargs: Any) -> Any:
        arguments = self._normalized(args, kwargs)
        try:
            defined = self.define(**dict(arguments))
            if isinstance(defined, Unbounded):
                return defined.expression
            return _assertion(self, arguments, _as_rule(defined))
        except DeclarationError as error:
            if self.name == "satisfies":
                raise
            raise in_context(error, f"{self.name}(): ") from None

    def refuse_fields_apart(self, args: Sequence[object]) -> None:
        """`unique(.a, .b)` would give `.b` to the next parameter."""
        first, *others = (*self.normalizers.values(), None)
        is_meant = others and others[0] in (key_fields, relation)
        are_fields = len(args) > 1 and all(
            isinstance(each, ColumnExpr) or (type(each) is str and each.isidentifier())
            for each in args
        )
        if first is key_fields and are_fields and not is_meant:
            listed = ", ".join(str(as_field(each)) for each in args)
            raise DeclarationError(
                f"{self.name}() takes several fields as one list",
                hint=f"write {self.name}([{listed}])",
                code="call.arguments",
            )

    def _normalized(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Pairs:
        self.refuse_fields_apart(args)
        try:
            bound = self.signature.bind(*args, **kwargs)
        except TypeError as error:
            raise DeclarationError(f"{self.name}{self.signature}: {error}") from None
        bound.apply_defaults()
        normalized = []
        for name, value in bound.arguments.items():
            # A released kind gains only keyword-only parameters. Left out, they change no id.
            is_added = self.is_built_in and name in bound.kwargs
            if is_added and self._is_default(name, value):
                continue
            try:
                normalized.append((name, self.normalizers[name](value)))
            except DeclarationError as error:
                raise in_context(error, f"`{name}` of {self.name}(): ") from None
        return Pairs(normalized)

    def _is_default(self, name: str, value: object) -> bool:
        default = self.signature.parameters[name].default
        return value is None or value is default or (isinstance(value, list | tuple) and not value)


BUILT_IN_KINDS: dict[str, CheckKind] = {}
DEFINED_KINDS: dict[str, CheckKind] = {}
# What a name means in a script or a rule set: a user's kind wins over a built-in one.
KINDS = ChainMap(DEFINED_KINDS, BUILT_IN_KINDS)


@overload
def check(define: Callable[..., Rule | ColumnExpr]) -> Callable[..., QualityAssertion]: ...
@overload
def check(define: Callable[..., Rule | Unbounded]) -> Callable[..., Any]: ...
def check(define: Callable[..., Rule | Unbounded | ColumnExpr]) -> Callable[..., Any]:
    """Register a built-in kind under the function's name, and return what declares it."""
    return _registered(define, BUILT_IN_KINDS)


def _registered(define: Callable[..., Any], kinds: dict[str, CheckKind]) -> Callable[..., Any]:
    signature = inspect.signature(define)
    normalizers: dict[str, Normalizer] = {}
    for index, parameter in enumerate(signature.parameters.values()):
        if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
            raise DeclarationError(
                f"`{parameter.name}` of {define.__name__}() must be a plain parameter"
            )
        stated = [n for n in getattr(parameter.annotation, "__metadata__", ()) if callable(n)]
        normalizers[parameter.name] = stated[0] if stated else frozen_value if index else row_field
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values()]
    kind = CheckKind(
        define.__name__, define, inspect.Signature(bare), normalizers, kinds is BUILT_IN_KINDS
    )
    kinds[kind_named(kind.name).value] = kind

    @functools.wraps(define)
    def declare(*args: Any, **kwargs: Any) -> Any:
        return kind.declare(*args, **kwargs)

    declare.__signature__ = kind.signature  # type: ignore[attr-defined]
    return declare


@overload
def define_check(
    define: Callable[Concatenate[ColumnExpr, Rest], ColumnExpr],
) -> Callable[Concatenate[FieldLike, Rest], QualityAssertion]: ...
@overload
def define_check(define: Callable[..., ColumnExpr]) -> Callable[..., QualityAssertion]: ...
def define_check(define: Callable[..., ColumnExpr]) -> Callable[..., QualityAssertion]:
    """Register a new kind of check from a function that returns its condition.

    The first parameter is a field; the others are values or expressions. The kind takes the
    function's name, and blocks that run in this process can then call it.
    """
    return define_kind(define, "define_check")


def define_kind(define: Callable[..., Any], decorator: str) -> Callable[..., QualityAssertion]:
    """Register a user's kind. `decorator` is the one that the user wrote."""
    name = getattr(define, "__name__", "")
    if not name.isidentifier():
        raise DeclarationError(f"{decorator} needs a function with a name")
    # A notebook cell that runs again defines its own check again.
    earlier = DEFINED_KINDS.get(name)
    if name in _TAKEN.split() or (earlier and earlier.define.__module__ != define.__module__):
        raise DeclarationError(f"the name `{name}` is taken", hint="give the check another")
    return _registered(define, DEFINED_KINDS)


def definition_of(assertion: QualityAssertion) -> CheckKind:
    kind = (BUILT_IN_KINDS if assertion.is_built_in else DEFINED_KINDS).get(assertion.kind)
    if kind is None:
        raise DeclarationError(f"the check `{assertion.kind}` is not defined in this process")
    return kind


def rule_of(assertion: QualityAssertion) -> Rule:
    return _as_rule(definition_of(assertion).define(**dict(assertion.arguments)))


def condition_rule(condition: ColumnExpr) -> Rule:
    """A row check, or an aggregate check where the condition reads rows only in aggregates."""
    node = condition.node
    printed = shortened(print_expression(node))
    if is_condition(node) is False:
        raise DeclarationError(
            f"`{printed}` is not a condition: it states no bound; "
            f"compare it, as in `{printed} >= 1`"
        )
    if (has_aggregate(node) or last_runs(node)) and not is_about_rows(node):
        return AggregateRule(condition)
    if not column_names(node) and not has_window(node):
        raise DeclarationError(
            f"`{printed}` reads no column, so it checks nothing; a field starts with a dot, "
            'as in .total or ."Unit Price"'
        )
    return RowRule(condition)


def _as_rule(defined: object) -> Rule:
    if isinstance(defined, ColumnExpr):
        return condition_rule(defined)
    if not isinstance(defined, Rule):
        raise DeclarationError(
            f"a check's function must return a condition, not {kind_of(defined)}"
        )
    return defined


def _stated_minimum(condition: Expr) -> int | None:
    """The fewest rows that a condition such as `row_count() >= 1` asks for."""
    for term in conjuncts(condition):
        match term:
            case Call(
                "ge" | "gt" | "eq" as test, (Call("row_count" | "count", ()), Literal(int(n)))
            ):
                return n + (test == "gt")
    return None


def _assertion(declared: CheckKind, arguments: Pairs, rule: Rule) -> QualityAssertion:
    kind, given = declared.name, dict(arguments)
    first = tuple(expressions_of(arguments[0][1])) if arguments else ()
    own = tuple(value for name, value in arguments if not name.startswith(("other", "right")))
    fields = column_names(*(expression.node for expression in expressions_of(own)))
    is_condition_kind = "condition" in given
    subject = ",".join(fields if is_condition_kind else (describe(e.node) for e in first))
    # A user's own kind may name a parameter `min_count` or `group_by`, and mean something else.
    bounds = given if kind in _COUNT_KINDS else {}
    min_count = bounds.get("min_count")
    if is_condition_kind and isinstance(rule, AggregateRule):
        min_count = _stated_minimum(rule.condition.node)
    if rule.compares_two_relations:
        scope = QualityAssertionScope.CrossRelation
    elif "group_by" in bounds:
        scope = QualityAssertionScope.Group
    elif fields and not (is_condition_kind and rule.shape is Shape.Aggregate):
        scope = QualityAssertionScope.Field
    else:
        scope = QualityAssertionScope.Relation
    return QualityAssertion(
        name=f"{kind}:{subject}" if subject else kind,
        kind=kind_named(kind),
        shape=rule.shape,
        target=SemanticTarget(fields=fields),
        scope=scope,
        arguments=arguments,
        subject=subject,
        is_built_in=declared.is_built_in,
        expression=first[0] if len(first) == 1 and "group_by" not in bounds else None,
        group_by=tuple(expressions_of(bounds.get("group_by"))),
        min_count=min_count,
        max_count=bounds.get("max_count"),
        max_rate=None if bounds.get("max_rate") is None else float(bounds["max_rate"]),
    )
