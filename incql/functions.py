"""The functions of expressions, under the names that scripts use.

A string in first place names a column; anywhere else it is text.
"""

import incql.checks.condition_methods  # noqa: F401
from incql.frame.column import PUBLIC_FUNCTIONS, col, lit
from incql.frame.constants import date, datetime, duration, time

abs = PUBLIC_FUNCTIONS["abs"]
case = PUBLIC_FUNCTIONS["case"]
ceil = PUBLIC_FUNCTIONS["ceil"]
coalesce = PUBLIC_FUNCTIONS["coalesce"]
concat = PUBLIC_FUNCTIONS["concat"]
contains = PUBLIC_FUNCTIONS["contains"]
contains_match = PUBLIC_FUNCTIONS["contains_match"]
corr = PUBLIC_FUNCTIONS["corr"]
count = PUBLIC_FUNCTIONS["count"]
count_distinct = PUBLIC_FUNCTIONS["count_distinct"]
count_if = PUBLIC_FUNCTIONS["count_if"]
date_diff = PUBLIC_FUNCTIONS["date_diff"]
date_trunc = PUBLIC_FUNCTIONS["date_trunc"]
day = PUBLIC_FUNCTIONS["day"]
ends_with = PUBLIC_FUNCTIONS["ends_with"]
exp = PUBLIC_FUNCTIONS["exp"]
extract = PUBLIC_FUNCTIONS["extract"]
floor = PUBLIC_FUNCTIONS["floor"]
following = PUBLIC_FUNCTIONS["following"]
greatest = PUBLIC_FUNCTIONS["greatest"]
hour = PUBLIC_FUNCTIONS["hour"]
if_else = PUBLIC_FUNCTIONS["if_else"]
is_blank = PUBLIC_FUNCTIONS["is_blank"]
is_finite = PUBLIC_FUNCTIONS["is_finite"]
is_match = PUBLIC_FUNCTIONS["is_match"]
is_nan = PUBLIC_FUNCTIONS["is_nan"]
json_value = PUBLIC_FUNCTIONS["json_value"]
is_stored_time = PUBLIC_FUNCTIONS["is_stored_time"]
last_run = PUBLIC_FUNCTIONS["last_run"]
least = PUBLIC_FUNCTIONS["least"]
length = PUBLIC_FUNCTIONS["length"]
ln = PUBLIC_FUNCTIONS["ln"]
lower = PUBLIC_FUNCTIONS["lower"]
max = PUBLIC_FUNCTIONS["max"]
mean = PUBLIC_FUNCTIONS["mean"]
median = PUBLIC_FUNCTIONS["median"]
min = PUBLIC_FUNCTIONS["min"]
minute = PUBLIC_FUNCTIONS["minute"]
mode = PUBLIC_FUNCTIONS["mode"]
month = PUBLIC_FUNCTIONS["month"]
nan_to_null = PUBLIC_FUNCTIONS["nan_to_null"]
normalize = PUBLIC_FUNCTIONS["normalize"]
now = PUBLIC_FUNCTIONS["now"]
null_if = PUBLIC_FUNCTIONS["null_if"]
power = PUBLIC_FUNCTIONS["power"]
previous = PUBLIC_FUNCTIONS["previous"]
quantile = PUBLIC_FUNCTIONS["quantile"]
replace = PUBLIC_FUNCTIONS["replace"]
round = PUBLIC_FUNCTIONS["round"]
row_number = PUBLIC_FUNCTIONS["row_number"]
running_sum = PUBLIC_FUNCTIONS["running_sum"]
second = PUBLIC_FUNCTIONS["second"]
split = PUBLIC_FUNCTIONS["split"]
split_part = PUBLIC_FUNCTIONS["split_part"]
sqrt = PUBLIC_FUNCTIONS["sqrt"]
starts_with = PUBLIC_FUNCTIONS["starts_with"]
stddev = PUBLIC_FUNCTIONS["stddev"]
substring = PUBLIC_FUNCTIONS["substring"]
sum = PUBLIC_FUNCTIONS["sum"]
to_date = PUBLIC_FUNCTIONS["to_date"]
to_number = PUBLIC_FUNCTIONS["to_number"]
to_text = PUBLIC_FUNCTIONS["to_text"]
today = PUBLIC_FUNCTIONS["today"]
trim = PUBLIC_FUNCTIONS["trim"]
upper = PUBLIC_FUNCTIONS["upper"]
variance = PUBLIC_FUNCTIONS["variance"]
weekday = PUBLIC_FUNCTIONS["weekday"]
year = PUBLIC_FUNCTIONS["year"]

__all__ = [
    "abs",
    "case",
    "ceil",
    "coalesce",
    "col",
    "concat",
    "contains",
    "contains_match",
    "corr",
    "count",
    "count_distinct",
    "count_if",
    "date",
    "date_diff",
    "date_trunc",
    "datetime",
    "day",
    "duration",
    "ends_with",
    "exp",
    "extract",
    "floor",
    "following",
    "greatest",
    "hour",
    "if_else",
    "is_blank",
    "is_finite",
    "is_match",
    "is_nan",
    "is_stored_time",
    "json_value",
    "last_run",
    "least",
    "length",
    "lit",
    "ln",
    "lower",
    "max",
    "mean",
    "median",
    "min",
    "minute",
    "mode",
    "month",
    "nan_to_null",
    "normalize",
    "now",
    "null_if",
    "power",
    "previous",
    "quantile",
    "replace",
    "round",
    "row_number",
    "running_sum",
    "second",
    "split",
    "split_part",
    "sqrt",
    "starts_with",
    "stddev",
    "substring",
    "sum",
    "time",
    "to_date",
    "to_number",
    "to_text",
    "today",
    "trim",
    "upper",
    "variance",
    "weekday",
    "year",
]
