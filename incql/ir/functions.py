"""The function table: one row for each operator, function and primitive.

Users' expressions call the rows that have a summary, and the operators. Bound expressions call
only primitives, which `sql.primitives` spells. A function that needs more than its row and its
SQL has a rule in `plan.bind`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from enum import Enum, Flag, auto
from typing import Any

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.types import DataType, Kind, Scalar

# The type of a call, from its argument expressions. None is a type that is not known.
TypeRule = Callable[[Sequence[Any]], DataType | None]


class Takes(Enum):
    ANY = auto()
    TEXT = auto()
    NUMBER = auto()
    FLOAT = auto()
    INTEGER = auto()
    MOMENT = auto()  # A date or time, as the wall clock of the session's zone shows it.
    CONDITION = auto()
    VALUE = auto()  # Like ANY, but a string is text, not a column's name.
    CONSTANT = auto()
    ORDER = auto()  # The fields that order rows.


class Trait(Flag):
    AGGREGATE = auto()
    WINDOW = auto()
    RAISES = auto()  # Some values end the query, as an overflow does.
    STRICT = auto()  # It is null just where an argument is.
    NEVER_NULL = auto()
    CHEAP = auto()  # It costs less for a row than finding the row's group would.
    PICKS = auto()  # Its value is one of those that it was given.
    ORDERS = auto()  # It asks which of its arguments' values is the less.
    VARIADIC = auto()  # The last parameter repeats.
    COUNTS = auto()  # Its value comes from numbers of rows alone, and so shows no cell.
    RISES = auto()  # More rows never lower it.
    FALLS = auto()  # More rows never raise it.
    ENCLOSES = auto()  # It says what the aggregates in its first argument are taken over.


class Merge(Enum):
    """How an aggregate's states over two sets of rows give its state over both."""

    ADD = auto()
    LEAST = auto()
    GREATEST = auto()
    MEAN = auto()  # By weight, so the state has the count too.
    MOMENTS = auto()  # The state has the count, the mean and the extremes too.


@frozen
class Parameter:
    name: str
    takes: Takes
    optional: bool = False
    default: Scalar = None
    choices: tuple[str, ...] = ()


@frozen
class Function:
    name: str
    returns: DataType | TypeRule
    traits: Trait = Trait(0)
    parameters: tuple[Parameter, ...] = ()
    # What the manual says of it. Only a function that users call has one.
    summary: str = ""
    # None where no state of a fixed size would do, as for a quantile.
    merge: Merge | None = None

    @property
    def is_ordered(self) -> bool:
        """Whether it takes `order_by`. `ir.windows` has the form of such a call."""
        return any(each.takes is Takes.ORDER for each in self.parameters)

    def parameter(self, index: int) -> Parameter:
        return self.parameters[min(index, len(self.parameters) - 1)]


def _first(arguments: Sequence[Any]) -> DataType | None:
    return types.widest([arguments[0].type])


def _widest(arguments: Sequence[Any]) -> DataType | None:
    return types.widest([each.type for each in arguments])


def _of_branches(arguments: Sequence[Any]) -> DataType | None:
    return _widest([*arguments[1::2], arguments[-1]])


def _of_difference(arguments: Sequence[Any]) -> DataType | None:
    are_times = all(each.type and each.type.is_temporal for each in arguments)
    return types.DURATION if are_times else _widest(arguments)


def _of_sum(arguments: Sequence[Any]) -> DataType | None:
    of = _first(arguments)
    return types.of_sum(of) if of and of.is_exact else of


def _of_element(arguments: Sequence[Any]) -> DataType | None:
    of: DataType | None = arguments[0].type
    return of and of.element


def _of_collected(arguments: Sequence[Any]) -> DataType:
    return types.list_of(arguments[0].type or types.NULL_TYPE)


def _of_field(arguments: Sequence[Any]) -> DataType | None:
    struct, name = arguments
    fields = struct.type.fields if struct.type else ()
    return next((each.type for each in fields if each.name == name.value), None)


_ANY = Parameter("value", Takes.ANY)
_TEXT = Parameter("value", Takes.TEXT)
_NUMBER = Parameter("value", Takes.NUMBER)
_FLOAT = Parameter("value", Takes.FLOAT)
_MOMENT = Parameter("value", Takes.MOMENT)
_CONDITION = Parameter("condition", Takes.CONDITION)
TIME_UNITS = ("year", "quarter", "month", "week", "day", "hour", "minute", "second")
_UNIT = Parameter("unit", Takes.CONSTANT, choices=TIME_UNITS)
_PART = (_TEXT, Parameter("part", Takes.TEXT))
_PATTERN = (_TEXT, Parameter("pattern", Takes.CONSTANT))
_SEVERAL = (_ANY, Parameter("others", Takes.VALUE))
_BOOL, _INT, _REAL, _STR = types.BOOLEAN, types.INTEGER, types.FLOAT64, types.TEXT
_PLAIN, _STRICT, _RAISES, _CHEAP = Trait(0), Trait.STRICT, Trait.RAISES, Trait.CHEAP
_CHOICE = Trait.PICKS | Trait.VARIADIC
_EXTREME = _CHOICE | Trait.ORDERS
_AGGREGATE = Trait.AGGREGATE | Trait.RAISES
_COUNT = Trait.AGGREGATE | Trait.COUNTS | Trait.RISES | Trait.NEVER_NULL
_ORDER = (
    Parameter("order_by", Takes.ORDER, True),
    Parameter("direction", Takes.CONSTANT, True, "asc"),
)
_NEIGHBOUR = (_ANY, *_ORDER, Parameter("rows", Takes.CONSTANT, True, 1))
_SOME_ROWS = Trait.WINDOW | Trait.ENCLOSES | Trait.PICKS

COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "modulo": "%"}
# The comparison that says the same with its sides exchanged.
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}

# fmt: off
_OPERATORS = (
    *(Function(name, _BOOL, _CHEAP) for name in ("and", "or")),
    *(Function(name, _BOOL, _CHEAP | _STRICT) for name in ("not", "eq", "ne")),
    *(Function(name, _BOOL, _STRICT | Trait.ORDERS) for name in ("lt", "le", "gt", "ge")),
    *(Function(name, _widest, _RAISES) for name in ("add", "multiply", "divide", "modulo")),
    Function("subtract", _of_difference, _RAISES),
    Function("negate", _first, _RAISES),
    Function("in", _BOOL),
    Function("is_null", _BOOL, _CHEAP | Trait.NEVER_NULL),
)
_FOR_USERS = (
    Function("lower", _STR, _STRICT, (_TEXT,), "The text in lower case."),
    Function("upper", _STR, _STRICT, (_TEXT,), "The text in upper case."),
    Function("trim", _STR, _STRICT, (_TEXT,), "The text without white space at either end."),
    Function("length", _INT, _STRICT, (_TEXT,),
             "The number of characters, or of a list's elements."),
    Function("contains", _BOOL, _STRICT, _PART, "Whether the text holds `part`."),
    Function("starts_with", _BOOL, _STRICT, _PART, "Whether the text starts with `part`."),
    Function("ends_with", _BOOL, _STRICT, _PART, "Whether the text ends with `part`."),
    Function("substring", _STR, _RAISES,
             (_TEXT, Parameter("start", Takes.INTEGER), Parameter("length", Takes.INTEGER, True)),
             "`length` characters, or all, from position `start`; the first is 1."),
    Function("replace", _STR, _PLAIN,
             (_TEXT, Parameter("find", Takes.TEXT), Parameter("replacement", Takes.TEXT)),
             "The text with every `find` replaced."),
    Function("concat", _STR, Trait.VARIADIC, _SEVERAL,
             "The values as text, end to end; null if any is null."),
    Function("is_blank", _BOOL, _PLAIN, (_ANY,),
             "Whether the value is an empty list, or text that is empty or only white space."),
    Function("is_match", _BOOL, _PLAIN, _PATTERN, "Whether the whole text matches a pattern."),
    Function("contains_match", _BOOL, _PLAIN, _PATTERN, "Whether a part of the text matches."),
    Function("extract", _STR, _PLAIN, (*_PATTERN, Parameter("group", Takes.CONSTANT, True)),
             "What a group of the pattern matched first: by default the first group, or the whole "
             "pattern if it has none. Null where nothing matches."),
    Function("split_part", _STR, _RAISES,
             (_TEXT, Parameter("delimiter", Takes.CONSTANT), Parameter("place", Takes.CONSTANT)),
             "One part between delimiters: 1 is the first, and -1 the last. Empty past the end."),
    Function("normalize", _STR, _STRICT, (_TEXT,),
             "The text in Unicode's composed form (NFC), in which each `é` is one character."),
    Function("abs", _first, _RAISES, (_NUMBER,), "The number without its sign."),
    Function("round", _first, _RAISES, (_NUMBER, Parameter("decimals", Takes.CONSTANT, True, 0)),
             "The number to `decimals` places; a half goes away from zero."),
    Function("floor", _first, _RAISES, (_NUMBER,),
             "The largest whole number that is not above it."),
    Function("ceil", _first, _RAISES, (_NUMBER,),
             "The smallest whole number that is not below it."),
    Function("sqrt", _REAL, _PLAIN, (_FLOAT,), "The square root; NaN below zero."),
    Function("ln", _REAL, _PLAIN, (_FLOAT,), "The natural logarithm; NaN below zero."),
    Function("exp", _REAL, _PLAIN, (_FLOAT,), "e to the power of the number."),
    Function("power", _REAL, _RAISES, (_FLOAT, Parameter("exponent", Takes.FLOAT)),
             "The number to a power."),
    Function("is_nan", _BOOL, _STRICT, (_NUMBER,), "Whether the number is NaN."),
    Function("is_finite", _BOOL, _PLAIN, (_NUMBER,),
             "Whether the number is no infinity; unknown for NaN."),
    Function("least", _widest, _EXTREME, _SEVERAL,
             "The smallest of the values that are not null."),
    Function("greatest", _widest, _EXTREME, _SEVERAL,
             "The largest of the values that are not null."),
    Function("coalesce", _widest, _CHOICE, _SEVERAL, "The first value that is not null."),
    Function("null_if", _first, Trait.PICKS, (_ANY, Parameter("other", Takes.VALUE)),
             "Null where the two are equal."),
    Function("nan_to_null", _first, _PLAIN, (_ANY,),
             "Null for NaN, as pandas sees it. Any other value, of any type, stays."),
    Function("if_else", _of_branches, Trait.PICKS,
             (_CONDITION, Parameter("then", Takes.VALUE), Parameter("otherwise", Takes.VALUE)),
             "`then` where the condition is true, `otherwise` where it is false or null."),
    Function("case", _of_branches, Trait.VARIADIC,
             (_CONDITION, Parameter("then", Takes.VALUE), Parameter("others", Takes.VALUE)),
             "Conditions and values in turn: the value after the first true condition, else the "
             "value that is left over, or null."),
    Function("year", _INT, _RAISES, (_MOMENT,), "The year."),
    Function("month", _INT, _RAISES, (_MOMENT,), "The month, from 1."),
    Function("day", _INT, _RAISES, (_MOMENT,), "The day of the month."),
    Function("weekday", _INT, _RAISES, (_MOMENT,),
             "The day of the week; Monday is 1 and Sunday 7."),
    Function("hour", _INT, _RAISES, (_MOMENT,), "The hour, from 0 to 23."),
    Function("minute", _INT, _RAISES, (_MOMENT,), "The minute."),
    Function("second", _INT, _RAISES, (_MOMENT,), "The whole second."),
    Function("date_trunc", _first, _RAISES, (_MOMENT, _UNIT),
             "The start of its year, quarter, month, week (Monday), day, hour, minute or second."),
    Function("date_diff", _INT, _RAISES,
             (Parameter("start", Takes.MOMENT), Parameter("end", Takes.MOMENT),
              evolve(_UNIT, optional=True, default="day")),
             "The whole units from `start` to `end`, as an age is counted; negative if `end` is "
             "earlier."),
    Function("to_date", types.DATE, _PLAIN, (_MOMENT, Parameter("layout", Takes.CONSTANT, True)),
             "The date on which a time falls, or of a text in a layout such as `%d/%m/%Y`."),
    Function("is_stored_time", _BOOL, _PLAIN, (_ANY,),
             "Whether the source stores the value as a date or time, and not as text or a number."),
    Function("to_number", _first, _PLAIN, (_NUMBER,), "The value as a number, converted strictly."),
    Function("to_text", _STR, _PLAIN, (_ANY,),
             "The value as text; a cell of a text file as it was written."),
    Function("now", types.INSTANT, _PLAIN, (), "The instant of the run."),
    Function("today", types.DATE, _PLAIN, (), "The date of the run."),
    Function("last_run", _first, Trait.PICKS,
             (Parameter("metric", Takes.ANY), Parameter("span", Takes.CONSTANT, True)),
             "The aggregate's value in the latest earlier period of the history, or over a "
             '`span` such as `"mean of 7"` or `"7 days ago"`.'),
    Function("count", _INT, _COUNT, (Parameter("value", Takes.ANY, True),),
             "The rows, or the values that are not null.", Merge.ADD),
    Function("count_if", _INT, _COUNT, (_CONDITION,),
             "The rows where the condition is true.", Merge.ADD),
    Function("count_distinct", _INT, _COUNT, (_ANY,), "The distinct values that are not null."),
    Function("sum", _of_sum, _AGGREGATE, (_NUMBER,), "The sum.", Merge.ADD),
    Function("mean", _REAL, _AGGREGATE, (_NUMBER,),
             "The arithmetic mean; exact for integers and decimals.", Merge.MEAN),
    Function("min", _first, _AGGREGATE | Trait.PICKS | Trait.ORDERS | Trait.FALLS, (_ANY,),
             "The smallest value.", Merge.LEAST),
    Function("max", _first, _AGGREGATE | Trait.PICKS | Trait.ORDERS | Trait.RISES, (_ANY,),
             "The largest value.", Merge.GREATEST),
    Function("stddev", _REAL, _AGGREGATE, (_NUMBER,),
             "The standard deviation of a sample.", Merge.MOMENTS),
    Function("variance", _REAL, _AGGREGATE, (_NUMBER,), "The variance of a sample.",
             Merge.MOMENTS),
    Function("corr", _REAL, _AGGREGATE, (_NUMBER, Parameter("other", Takes.NUMBER)),
             "Pearson's correlation over the rows that have both; null if either is constant."),
    Function("mode", _first, _AGGREGATE | Trait.PICKS | Trait.ORDERS, (_ANY,),
             "The commonest value; of several, the smallest."),
    Function("median", _REAL, _AGGREGATE, (_NUMBER,), "The middle value, interpolated linearly."),
    Function("quantile", _REAL, _AGGREGATE, (_NUMBER, Parameter("fraction", Takes.CONSTANT)),
             "The value at `fraction` (0 to 1) of the order, interpolated linearly."),
)
_OF_OTHER_ROWS = (
    Function("previous", _first, Trait.WINDOW | Trait.PICKS, _NEIGHBOUR,
             "The value in the row before, or so many `rows` before; null where there is none."),
    Function("following", _first, Trait.WINDOW | Trait.PICKS, _NEIGHBOUR,
             "The value in the next row, or so many `rows` on; null where there is none."),
    Function("row_number", _INT, Trait.WINDOW, _ORDER, "The row's place in the order, from 1."),
    Function("running_sum", _of_sum, Trait.WINDOW, (_NUMBER, *_ORDER),
             "The sum of the values up to the row's own, and with it."),
    Function("over", _first, _SOME_ROWS),
    # An aggregate of the rows up to this one, of those before it, and of those that do not follow.
    *(Function(name, _first, _SOME_ROWS | Trait.VARIADIC, _SEVERAL)
      for name in ("so_far", "before", "through_peers")),
    *(Function(name, _first, Trait.ORDERS, (_ANY,)) for name in ("ascending", "descending")),
    *(Function(name, _first, Trait.WINDOW) for name in ("lag", "lead")),
)
_OF_PARTS = (
    Function("split", types.list_of(_STR), _STRICT, (_TEXT, Parameter("delimiter", Takes.CONSTANT)),
             "The list of the parts between each `delimiter`."),
    Function("json_value", _STR, Trait.PICKS, (_ANY, Parameter("path", Takes.CONSTANT)),
             "The value at a path such as `$.items[0].sku` in JSON text; null if there is none."),
    *(Function(name, _of_element, Trait.PICKS | _RAISES) for name in ("each", "element_at")),
    Function("member", _of_field, Trait.PICKS),
    Function("of_elements", _first, Trait.ENCLOSES | Trait.PICKS),
    # The elements of a list, or the characters of any other value's text.
    Function("size", _INT, _STRICT, (_ANY,)),
    Function("collect", _of_collected, _AGGREGATE),
    *(Function(name, _INT, _STRICT) for name in ("list_length", "element_index")),
    Function("index_of", _INT),
    Function("list_of_one", _of_collected),
    *(Function(name, types.PARSED_JSON, _RAISES) for name in ("as_json", "parse_json")),
    Function("json_member", types.PARSED_JSON),
    Function("json_items", types.list_of(types.PARSED_JSON)),
    Function("json_text", _STR),
)
# What the catalogue's checks are made of. Their rules in `plan.bind` say what they mean.
_FOR_CHECKS = (
    Function("row_count", _INT, _COUNT, (), merge=Merge.ADD),
    Function("null_rate", _REAL, Trait.AGGREGATE | Trait.COUNTS, (_ANY,), merge=Merge.MEAN),
    Function("converts_to", _BOOL, _PLAIN, (_ANY, Parameter("type", Takes.CONSTANT))),
    Function("on_grid", _first, _PLAIN, (_ANY, Parameter("decimals", Takes.CONSTANT))),
    Function("measured_in", _first, _PLAIN, (_ANY, Parameter("unit", Takes.VALUE))),
    Function("last_moment", _first, _PLAIN, (_ANY,)),
    Function("one_step_on", _first, _PLAIN, (_ANY, Parameter("step", Takes.VALUE))),
    Function("months", types.MONTHS, _PLAIN, (Parameter("count", Takes.VALUE),)),
    Function("typed_divide", _widest, _RAISES, (_NUMBER, Parameter("divisor", Takes.NUMBER))),
    Function("fits_layout", _BOOL, _PLAIN, (_TEXT, Parameter("layout", Takes.CONSTANT))),
    Function("has_check_digits", _BOOL, _PLAIN, (_TEXT, Parameter("scheme", Takes.CONSTANT))),
    Function("is_json_text", _BOOL, _PLAIN, (_TEXT,)),
    Function("is_range", _BOOL, Trait.VARIADIC, _SEVERAL),
)
_FOR_PLANS = (
    Function("same", _BOOL, Trait.NEVER_NULL),
    Function("nullif", _first),
    Function("without_nan", _first),
    Function("refuse", _INT, _RAISES),
    Function("field", _of_field),
    Function("struct_of", DataType(Kind.STRUCT)),
    Function("by_code_point", _first, _STRICT),
    *(Function(name, _BOOL, _STRICT) for name in ("full_match", "search")),
    *(Function(name, _STR) for name in ("regexp_extract", "regexp_group", "replace_matches")),
    *(Function(name, _STR) for name in ("float_text", "translate")),
    Function("pad_left", _STR, _RAISES),
    Function("preferred_group", _STR),
    Function("add_months", types.TIMESTAMP, _RAISES),
    Function("covariance", _REAL, _AGGREGATE),
    Function("float_round", _REAL),
    Function("float_modulo", _widest, _RAISES),
    Function("to_instant", types.INSTANT, _RAISES),
    Function("to_local", types.TIMESTAMP, _RAISES),
    Function("add_days", types.DATE, _RAISES),
    Function("microseconds", types.DURATION, _RAISES),
    *(Function(name, _INT, _RAISES) for name in ("days_between", "epoch_microseconds")),
    *(Function(name, _INT, _RAISES) for name in ("to_byte", "whole_divide")),
    *(Function(name, _INT, _AGGREGATE) for name in ("approx_count_distinct", "distinct_bits")),
    *(Function(name, _REAL, _AGGREGATE) for name in ("approx_quantile", "correlation")),
    Function("cell_list", DataType(Kind.OTHER)),
    *(Function(name, DataType(Kind.OTHER), _AGGREGATE) for name in ("distinct_cells", "least_few")),
    Function("fingerprint", _INT, Trait.NEVER_NULL),
    Function("cell_at", _STR),
    Function("total", _INT, _COUNT, merge=Merge.ADD),
)
# fmt: on
FUNCTIONS = {
    row.name: row
    for row in (*_OPERATORS, *_FOR_USERS, *_OF_OTHER_ROWS, *_OF_PARTS, *_FOR_CHECKS, *_FOR_PLANS)
}
