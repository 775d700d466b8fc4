"""DQX's checks of keys and of the schema."""

from typing import Annotated

from incql.checks.assertion import QualityAssertion
from incql.importers.dqx.arguments import Fields, Flag, OptionalNames, OptionalText, refused
from incql.importers.dqx.functions import check_of, function, other_relation, within
from incql.importers.entries import no_counterpart
from incql.ir.stored_types import stored_type_name
from incql.sql.column_lists import column_types

_SPARK_TYPES = {"float": "float32", "timestampntz": "timestamp", "array": "list"}
_SPARK_TYPES |= {"varbinary": "binary", "char": "string"}
# Unless it is strict, DQX takes any type of a family for another.
_FAMILIES = {"int": "number", "float": "number", "decimal": "number"}
_FAMILIES |= {"date": "datetime", "timestamp": "datetime"}


@function
def is_unique(
    columns: Fields,
    nulls_distinct: Flag = True,
    row_filter: OptionalText = None,
    trim_strings: Flag = False,
) -> QualityAssertion:
    if trim_strings:
        # Spark trims spaces alone.
        columns = [each.to_text().extract(r"^ *((?:.|\n)*?) *$") for each in columns]
    if nulls_distinct:
        return within(check_of("unique", columns), row_filter)
    # Null is a group, where `unique` would leave it out.
    return within(check_of("group_row_count", columns, 1, 1), row_filter)


@function
def foreign_key(
    columns: Fields,
    ref_columns: Fields,
    ref_df_name: OptionalText = None,
    ref_table: OptionalText = None,
    negate: Flag = False,
    row_filter: OptionalText = None,
    null_safe: Annotated[None, refused("`null_safe`")] = None,
    broadcast_ref: Flag = False,
) -> QualityAssertion:
    other = other_relation(ref_df_name, ref_table)
    if not negate:
        return within(check_of("references", columns, other, ref_columns), row_filter)
    if [each.node for each in columns] != [each.node for each in ref_columns]:
        raise no_counterpart("`negate` of foreign_key, with other `ref_columns` than `columns`,")
    return within(check_of("no_overlap", columns, other), row_filter)


def _type(spark_type: str, is_strict: bool) -> str:
    head = spark_type.partition("(")[0].partition("<")[0]
    name = stored_type_name(_SPARK_TYPES.get(head, spark_type)) or stored_type_name(head)
    if name is None or name in ("list", "struct"):
        raise no_counterpart(f"the type `{spark_type}` in DQX's schema")
    loose = (family for start, family in _FAMILIES.items() if name.startswith(start))
    return name if is_strict else next(loose, name)


@function
def has_valid_schema(
    expected_schema: OptionalText = None,
    ref_df_name: Annotated[None, refused("schema of another relation")] = None,
    ref_table: Annotated[None, refused("schema of another relation")] = None,
    columns: OptionalNames = None,
    strict: Flag = False,
    exclude_columns: OptionalNames = None,
) -> list[QualityAssertion]:
    listed = column_types(expected_schema or "", "spark")
    types = {name: _type(of, strict) for name, of in listed.items()}
    left_out = set(exclude_columns or ())
    if left_out & types.keys() or (columns and set(columns) - left_out != types.keys()):
        raise no_counterpart("a choice of other columns than those of `expected_schema`")
    if strict and (columns or left_out):
        raise no_counterpart("`strict`, for a choice of columns,")
    names = check_of("has_columns", list(types), strict, strict, case_sensitive=True)
    return [check_of("has_schema", types), names]
