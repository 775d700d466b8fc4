"""The assertions of one run: what makes a list of them valid, and which are selected."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence

from incql.checks.assertion import QualityAssertion
from incql.checks.registry import KINDS
from incql.frame.column import ColumnExpr, kind_of
from incql.frame.methods import Checkable
from incql.ir.errors import DeclarationError
from incql.ir.limits import MAX_ASSERTIONS
from incql.ir.names import did_you_mean

Checks = Checkable | Iterable["Checks"]


def flattened(items: object) -> Iterator[QualityAssertion]:
    """The assertions in nested lists. A bare condition is a `satisfies` check."""
    if isinstance(items, QualityAssertion):
        yield items
    elif isinstance(items, ColumnExpr):
        yield KINDS["satisfies"].declare(items)
    elif isinstance(items, Iterable) and not isinstance(items, str | bytes | Mapping):
        for item in items:
            yield from flattened(item)
    else:
        hint = "parse_quality() reads a block from text" if isinstance(items, str) else ""
        raise DeclarationError(
            f"expected an assertion or a condition, not {kind_of(items)}", hint=hint
        )


def as_suite(items: object) -> list[QualityAssertion]:
    """The assertions for one relation, or the reason that they cannot be run."""
    assertions = []
    for assertion in flattened(items):
        assertions.append(assertion)
        refuse_too_many(len(assertions))
    if not assertions:
        raise DeclarationError(
            "there is nothing to check: the list of assertions is empty",
            code="suite.empty",
            status=422,
        )
    repeated = first_repeated_name(assertions)
    if repeated is not None:
        raise DeclarationError(f"the name `{repeated.name}` is given twice on one relation")
    return assertions


def refuse_too_many(count: int) -> None:
    if count > MAX_ASSERTIONS:
        raise DeclarationError(
            f"a run may have {MAX_ASSERTIONS:,} assertions at most",
            code="limit.assertions",
            status=429,
        )


def first_repeated_name(assertions: Iterable[QualityAssertion]) -> QualityAssertion | None:
    seen: set[str] = set()
    for assertion in (a for a in assertions if a.is_named):
        if assertion.name in seen:
            return assertion
        seen.add(assertion.name)
    return None


def _labels(assertion: QualityAssertion) -> set[str]:
    # `AS n` under FOR names its checks `n:<subject>`, and `n` means them all.
    return {assertion.name, assertion.name.partition(":")[0], *assertion.tags}


def is_selected(assertion: QualityAssertion, select: Sequence[str], exclude: Sequence[str]) -> bool:
    labels = _labels(assertion)
    return (not select or not labels.isdisjoint(select)) and labels.isdisjoint(exclude)


def refuse_unknown_labels(assertions: Iterable[QualityAssertion], labels: Iterable[str]) -> None:
    """A mistyped selector would skip checks in silence."""
    known = {label for assertion in assertions for label in _labels(assertion)}
    for label in labels:
        if label not in known:
            raise DeclarationError(
                f"no check has the name or tag `{label}`", hint=did_you_mean(label, sorted(known))
            )
