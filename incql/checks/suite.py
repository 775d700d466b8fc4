"""The assertions of one run: what makes a list of them valid, and which are selected."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from incql.checks.assertion import QualityAssertion
from incql.checks.registry import KINDS
from incql.frame.column import ColumnExpr, kind_of
from incql.frame.methods import Checkable
from incql.ir.errors import DeclarationError
from incql.ir.limits import MAX_ASSERTIONS
from incql.ir.names import did_you_mean

Checks = Checkable | Iterable["Checks"]
RELATION_PREFIX = "relation:"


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


def labels_of(assertions: Iterable[QualityAssertion], relations: Iterable[str]) -> set[str]:
    """What `select` and `exclude` can name a check by."""
    # `AS n` under FOR names its checks `n:<subject>`, and `n` means them all.
    own = ((each.name, each.name.partition(":")[0], *each.tags) for each in assertions)
    return {label for labels in own for label in labels} | {RELATION_PREFIX + r for r in relations}


def _names_any(glob: str, labels: Collection[str]) -> bool:
    is_of_relations = glob.startswith(RELATION_PREFIX)
    return glob in labels or any(
        fnmatchcase(label, glob) and label.startswith(RELATION_PREFIX) == is_of_relations
        for label in labels
    )


def is_selected(labels: Collection[str], select: Sequence[str], exclude: Sequence[str]) -> bool:
    is_wanted = not select or any(_names_any(glob, labels) for glob in select)
    return is_wanted and not any(_names_any(glob, labels) for glob in exclude)


def refuse_unknown_labels(known: Collection[str], globs: Iterable[str]) -> None:
    """A mistyped selector would skip checks in silence."""
    for glob in (glob for glob in globs if not _names_any(glob, known)):
        is_of_relations = glob.startswith(RELATION_PREFIX)
        alike = sorted(
            each for each in known if each.startswith(RELATION_PREFIX) == is_of_relations
        )
        if is_of_relations:
            fault = f"no check is about a relation named `{glob.removeprefix(RELATION_PREFIX)}`"
            raise DeclarationError(fault, hint=f"there are checks of {', '.join(alike)}")
        raise DeclarationError(
            f"no check has the name or tag `{glob}`", hint=did_you_mean(glob, alike)
        )
