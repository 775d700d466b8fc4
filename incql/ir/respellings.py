"""What SQL, pandas and Polars call the things that IncQL spells otherwise."""

from __future__ import annotations

CASE = "write if_else(condition, then, otherwise), or case(condition, value, …, otherwise)"
POWER = "write power(.x, 2)"
INTERVAL = 'write duration("30d"), duration("2h") or duration("1mo")'
CAST = 'write to_number(.x), to_text(.x) or to_date(.x); has_type(.x, "integer") checks a type'
WINDOW = "write mean(.x).over(.group), or previous(.x, order_by=.t).over(.group)"
EACH = "write .items[] for each element, and count_if(.items[] == 1) > 0 for any of them"

# Ours, and the names that others have for it.
_OURS = {
    "length(.x)": "len len_chars char_length character_length strlen str_len size array_length "
    "cardinality array_size",
    "stddev(.x)": "std stdev std_dev stddev_samp",
    "variance(.x)": "var var_samp",
    "mean(.x)": "avg average",
    "quantile(.x, 0.9)": "percentile percentile_cont quantile_cont approx_quantile",
    "count_distinct(.x)": "nunique n_unique distinct_count countdistinct",
    "ln(.x), or ln(.x) / ln(10) for another base": "log log10 log2",
    "power(.x, 2)": "pow",
    "ceil(.x)": "ceiling",
    "`.a % .b`": "mod",
    "trim(.x)": "strip strip_chars btrim ltrim rtrim lstrip rstrip",
    "lower(.x)": "lcase to_lowercase casefold",
    "upper(.x)": "ucase to_uppercase",
    "substring(.x, start, length)": "substr slice left right mid",
    'starts_with(.x, "a")': "startswith",
    'ends_with(.x, "a")': "endswith",
    'extract(.x, "pattern")': "regexp_extract regexp_substr regex_extract",
    'is_match(.x, "pattern"), or the check matches(…)': "regexp_like rlike like ilike regex regexp "
    "regexp_matches regexp_full_match match fullmatch",
    'split(.x, ",")': "string_split str_split string_to_array",
    "previous(.x, order_by=.t)": "lag shift prev",
    "`.x - previous(.x, order_by=.t)`": "diff",
    "following(.x, order_by=.t)": "lead next",
    "row_number(order_by=.t)": "rank dense_rank row_num cumcount",
    "WHERE row_number(order_by=.t) == 1 to choose the row": "first last first_value last_value",
    "running_sum(.x, order_by=.t)": "cumsum cum_sum cumulative_sum",
    "`.x + previous(.x) + previous(.x, rows=2)` for a moving sum": "rolling rolling_sum "
    "rolling_mean moving_average",
    "weekday(.x), where Monday is 1": "day_of_week dayofweek dow isodow isoweekday",
    "day(.x)": "day_of_month dayofmonth",
    "year(.x), month(.x), day(.x) or hour(.x)": "date_part datepart",
    'date_diff(.start, .end, "day")': "datediff timestampdiff days_between months_between age",
    'date_trunc(.x, "month")': "trunc truncate datetrunc",
    '`.x + duration("30d")`': "date_add dateadd date_sub add_months timedelta interval offset_by",
    'to_date(.x, "%d/%m/%Y")': "strptime to_datetime to_timestamp parse_date",
    "today()": "current_date curdate",
    "now()": "current_timestamp getdate utcnow sysdate",
    "coalesce(.x, 0)": "ifnull nvl fillna fill_null",
    "null_if(.x, 0)": "nullif",
    "`.x is null`": "isnull isna is_null",
    "`.x is not null`": "notnull notna isnotnull is_not_null",
    "`.x in [1, 2]`, or the check one_of(…)": "isin accepted_values in_set",
    "is_nan(.x)": "isnan",
    "between(.x, 1, 9)": "is_between in_range",
    "unique(.x)": "is_unique duplicated is_duplicated",
    "references(.x, other, .id)": "relationships foreign_key",
    "monotonic(.x)": "is_sorted is_monotonic is_monotonic_increasing",
    'json_value(.x, "$.k")': "json_extract get_json_object json_extract_string json_path_match",
    **{
        f'has_format(.x, "{name}")': f"is_{name} is_valid_{name} valid_{name}"
        for name in ("email", "url", "uuid", "ipv4", "ipv6", "iban", "json", "phone")
    },
}
_HINTS = {
    **{theirs: f"write {ours}" for ours, names in _OURS.items() for theirs in names.split()},
    **dict.fromkeys(("cast", "try_cast", "astype", "int", "str", "to_numeric"), CAST),
    **dict.fromkeys(("if", "iif", "iff", "when", "ifelse", "decode"), CASE),
    **dict.fromkeys(("unnest", "explode", "flatten", "array_contains", "list_contains"), EACH),
    "all": "write the condition alone, which must hold for every row, and with [] every element",
    "any": "write count_if(.x > 0) > 0 for any row, or count_if(.items[] == 1) > 0 for an element",
}
# Words that stand alone, with no brackets. Others of `_HINTS` may well name a column.
_WORD_HINTS = {
    **{name: _HINTS[name] for name in ("current_date", "current_timestamp", "sysdate")},
    **dict.fromkeys(("df", "pd", "pl", "np"), "a column is written `.name`, with nothing before"),
    "null": "write `is null` or `is not null`",
}
_ARGUMENT_HINTS = {
    **dict.fromkeys(("partition_by", "group_by", "by"), "write GROUP BY .g, or .over(.g)"),
    "order_by": "previous(), following(), row_number() and running_sum() take it",
    "mostly": "write .tolerate(percent=5) after the check",
    "severity": "write WARN before the check",
    **dict.fromkeys(("where", "filter", "row_condition"), "write WHERE after the check"),
    "min_value": "write min=",
    "max_value": "write max=",
}
# What pandas and Polars put between a column and a method.
ACCESSORS = ("str", "dt", "list", "arr", "struct")


def our_spelling(name: str) -> str:
    """The hint for a function or method of another tool; empty if it is none that we know."""
    return _HINTS.get(name.lower(), "")


def our_word(name: str) -> str:
    """Like `our_spelling`, for a name that is not called."""
    return _WORD_HINTS.get(name.lower(), "")


def our_argument(name: str) -> str:
    """Like `our_spelling`, for the name of an argument."""
    return _ARGUMENT_HINTS.get(name, "")
