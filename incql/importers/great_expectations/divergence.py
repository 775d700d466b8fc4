"""The Kullback-Leibler divergence of a column from stated weights, as one aggregate."""

from __future__ import annotations

import math
from decimal import Context, Decimal
from itertools import pairwise
from typing import Any

from incql.checks.arguments import rate
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.schema import has_columns
from incql.frame.column import ColumnExpr, combine, value_list
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.great_expectations.expectation import Expectation
from incql.importers.scalars import as_number

# The rows of a cell of the partition, and its weight.
Cell = tuple[ColumnExpr, Decimal]
_FLOAT_DIGITS = Context(15)
_MOST_CELLS = 1_000


def _weights(given: object) -> list[Decimal]:
    return [Decimal(rate(each)) for each in value_list(given)]


def _edges(given: object) -> list[Any]:
    """JSON's `Infinity` is a float."""
    return [each if isinstance(each, float) else as_number(each) for each in value_list(given)]


def divergence_below(e: Expectation) -> QualityAssertion:
    partition, threshold = e.given.child("partition_object"), e.given.get("threshold", as_number)
    tail, inner = (
        Decimal(e.given.get(f"{part}_weight_holdout", rate, 0)) for part in ("tail", "internal")
    )
    e.flag("bucketize_data")
    if threshold is None or not partition.value:  # It only reports the divergence.
        return e.of_schema(has_columns([e.name]))
    weights = partition.require("weights", _weights)
    if len(weights) > _MOST_CELLS:
        raise no_counterpart(f"a partition of more than {_MOST_CELLS:,} weights")
    cells = (
        _bins(e.value, partition, weights, tail, inner)
        if "bins" in partition
        else _categories(e.value, partition, weights, tail)
    )
    total, counted = sum(weight for _, weight in cells), e.value.count()
    terms, impossible = [], []
    for rows, weight in cells:
        if weight:
            found, expected = rows.count_if(), _FLOAT_DIGITS.divide(weight, total)
            terms.append(found * (found.greatest(1) / counted / expected).ln())
        else:
            impossible.append(rows.count_if() == 0)
    if not terms:
        raise MalformedError("`weights` must add up to 1", partition.line)
    divergence = combine("add", *terms) / counted
    return e.scoped(satisfies(combine("and", divergence <= threshold, *impossible)))


def _categories(
    value: ColumnExpr, partition: Entry, weights: list[Decimal], tail: Decimal
) -> list[Cell]:
    members = partition.require("values", value_list)
    if len(members) != len(weights):
        raise MalformedError("`values` and `weights` must be of one length", partition.line)
    if tail:
        raise no_counterpart("a `tail_weight_holdout` for categories")
    cells = [(value == each, weight) for each, weight in zip(members, weights, strict=True)]
    return [*cells, (value.not_in(members), Decimal(0))]


def _bins(
    value: ColumnExpr, partition: Entry, weights: list[Decimal], tail: Decimal, inner: Decimal
) -> list[Cell]:
    """A bin has its lower edge, and the last its upper one too. The tails lie beyond them."""
    edges = partition.require("bins", _edges)
    if len(edges) != len(weights) + 1 or not weights:
        raise MalformedError("`bins` must have one edge more than `weights`", partition.line)
    empty = weights.count(Decimal(0))
    weights = [each * (1 - tail - inner) if each else inner / empty for each in weights]
    bins = [
        (value >= low) & (value <= high if high == edges[-1] else value < high)
        for low, high in pairwise(edges)
    ]
    ends = [(value < edges[0], edges[0]), (value > edges[-1], edges[-1])]
    tails = [rows for rows, edge in ends if math.isfinite(edge)]
    shares = partition.get("tail_weights", _weights, [tail / len(tails) for _ in tails])
    if len(shares) != len(tails):
        raise MalformedError("`tail_weights` must have a weight for each tail", partition.line)
    return list(zip([*bins, *tails], [*weights, *shares], strict=True))
