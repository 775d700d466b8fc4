"""The primitives that only shortcuts use, and so only an engine that has a probe needs."""

from sqlglot import exp

from incql.sql.nodes import Builder, Node, cast, function, infix, invoke, number

_UNSIGNED = "UBIGINT"


def _distinct_bits(value: Node) -> Node:
    place = cast(infix(exp.BitwiseAnd)(value, number(63)), _UNSIGNED)
    bit = infix(exp.BitwiseLeftShift)(cast(number(1), _UNSIGNED), place)
    return invoke("bit_count", invoke("bit_or", bit))


def _fingerprint(*values: Node) -> Node:
    return cast(infix(exp.BitwiseRightShift)(invoke("hash", *values), number(1)), "BIGINT")


PRIMITIVES: dict[str, Builder] = {
    # The quotient of two integers that are not negative, without its remainder.
    "whole_divide": infix(exp.IntDiv),
    # An aggregate: how many distinct remainders by 64 the integers have.
    "distinct_bits": _distinct_bits,
    # An aggregate: a list of the least values, as many as its second argument says.
    "least_few": function("min"),
    # An integer that is not negative and never null. Values that share a group have the same.
    "fingerprint": _fingerprint,
    # A list of texts, the one in a place that counts from 1, and as an aggregate each text once.
    "cell_list": function("list_value"),
    "cell_at": function("list_extract"),
    "distinct_cells": lambda text: invoke("list", exp.Distinct(expressions=[text])),
}
