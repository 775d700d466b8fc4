"""Checks on the rows that share a key, here or in another relation."""

from incql.checks.arguments import Decimals, Fields, Flag, OtherRelation
from incql.checks.registry import check
from incql.checks.rules import DependencyRule, KeyRule, LookupRule
from incql.frame.column import ColumnExpr, call_function, combine, output_name
from incql.ir.errors import DeclarationError

_ALONE = call_function("count") <= 1
_DUPLICATE_GROUPS = "duplicate_group_count"


def on_grid(fields: tuple[ColumnExpr, ...], decimals: int | None) -> tuple[ColumnExpr, ...]:
    """A key whose numbers are rounded to `decimals` places, if that is given."""
    if decimals is None:
        return fields
    return tuple(call_function("on_grid", f, decimals).alias(output_name(f)) for f in fields)


@check
def unique(field: Fields, decimals: Decimals = None, *, nulls_equal: Flag = False) -> KeyRule:
    """No two rows share a key. Rows with a null key part are left out, unless `nulls_equal`."""
    return KeyRule(
        on_grid(field, decimals),
        _ALONE,
        "unique",
        null_keys="equal" if nulls_equal else "left_out",
        failing_groups_metric=_DUPLICATE_GROUPS,
    )


@check
def primary_key(field: Fields) -> KeyRule:
    """Every row has the whole key, and no two share it."""
    return KeyRule(
        field, _ALONE, "unique", null_keys="violate", failing_groups_metric=_DUPLICATE_GROUPS
    )


@check
def unique_rows() -> KeyRule:
    """No two rows are the same in every column. Here null equals null."""
    return KeyRule(
        None, _ALONE, "a unique row", null_keys="equal", failing_groups_metric=_DUPLICATE_GROUPS
    )


@check
def references(fields: Fields, other: OtherRelation, other_fields: Fields) -> LookupRule:
    """Every key occurs in another relation. Rows with a null key part are counted and left out."""
    if len(fields) != len(other_fields):
        raise DeclarationError(
            f"a key of {len(fields)} fields cannot refer to one of {len(other_fields)}", status=407
        )
    return LookupRule(fields, other, other_fields)


@check
def determines(field: Fields, dependent: Fields) -> DependencyRule:
    """Rows that share a key agree on the dependent fields, wherever those are not null."""
    agree = combine("and", *(each.count_distinct() <= 1 for each in dependent))
    expected = f"one value for each {', '.join(map(output_name, field))}"
    return DependencyRule(field, agree, expected, shown=dependent)
