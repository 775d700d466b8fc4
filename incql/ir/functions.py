"""The function table: each function that an expression may call, once.

A function whose row says all there is to know (`primitive` is set) needs no other code
than its SQL. The rest have a rule in `plan.bind`.
"""

from __future__ import annotations

from enum import Enum, auto

from attrs import frozen

from incql.ir import types
from incql.ir.expressions import Call, Expr, Literal, Scalar, walk
from incql.ir.types import DataType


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


@frozen
class Parameter:
    name: str
    takes: Takes
    optional: bool = False
    default: Scalar = None


@frozen
class Function:
    name: str
    parameters: tuple[Parameter, ...]
    returns: DataType | None  # None where it depends on the arguments.
    summary: str
    primitive: bool = False
    aggregate: bool = False
    variadic: bool = False  # The last parameter repeats.
    public: bool = True


_ANY = Parameter("value", Takes.ANY)
_TEXT = Parameter("value", Takes.TEXT)
_NUMBER = Parameter("value", Takes.NUMBER)
_FLOAT = Parameter("value", Takes.FLOAT)
_MOMENT = Parameter("value", Takes.MOMENT)
_CONDITION = Parameter("condition", Takes.CONDITION)
_PART = Parameter("part", Takes.TEXT)
_OTHERS = Parameter("others", Takes.VALUE)
_PATTERN = Parameter("pattern", Takes.CONSTANT)
_BOOL, _INT, _REAL, _STR = types.BOOLEAN, types.INTEGER, types.FLOAT64, types.TEXT


def _plain(name: str, returns: DataType, summary: str, *parameters: Parameter) -> Function:
    return Function(name, parameters, returns, summary, primitive=True)


def _ruled(name: str, returns: DataType | None, summary: str, *parameters: Parameter) -> Function:
    return Function(name, parameters, returns, summary)


def _variadic(name: str, returns: DataType | None, summary: str) -> Function:
    return Function(name, (_ANY, _OTHERS), returns, summary, variadic=True)


def _aggregate(name: str, summary: str, *parameters: Parameter, public: bool = True) -> Function:
    return Function(name, parameters, None, summary, aggregate=True, public=public)


def _internal(name: str, returns: DataType | None, summary: str, *given: Parameter) -> Function:
    return Function(name, given, returns, summary, public=False)


_ROWS = (
    _plain("lower", _STR, "The text in lower case.", _TEXT),
    _plain("upper", _STR, "The text in upper case.", _TEXT),
    _ruled("trim", _STR, "The text without white space at either end.", _TEXT),
    _plain("length", _INT, "The number of characters.", _TEXT),
    _plain("contains", _BOOL, "Whether the text holds `part`.", _TEXT, _PART),
    _plain("starts_with", _BOOL, "Whether the text starts with `part`.", _TEXT, _PART),
    _plain("ends_with", _BOOL, "Whether the text ends with `part`.", _TEXT, _PART),
    _ruled(
        "substring",
        _STR,
        "`length` characters, or all, from position `start`; the first is 1.",
        _TEXT,
        Parameter("start", Takes.INTEGER),
        Parameter("length", Takes.INTEGER, optional=True),
    ),
    _plain(
        "replace",
        _STR,
        "The text with every `find` replaced.",
        _TEXT,
        Parameter("find", Takes.TEXT),
        Parameter("replacement", Takes.TEXT),
    ),
    _variadic("concat", _STR, "The values as text, end to end; null if any is null."),
    _ruled("is_blank", _BOOL, "Whether the value is text that is empty or only white space.", _ANY),
    _ruled("is_match", _BOOL, "Whether the whole text matches a pattern.", _TEXT, _PATTERN),
    _ruled("contains_match", _BOOL, "Whether a part of the text matches.", _TEXT, _PATTERN),
    _ruled("abs", None, "The number without its sign.", _NUMBER),
    _ruled(
        "round",
        None,
        "The number to `decimals` places; a half goes away from zero.",
        _NUMBER,
        Parameter("decimals", Takes.CONSTANT, optional=True, default=0),
    ),
    _ruled("floor", None, "The largest whole number that is not above it.", _NUMBER),
    _ruled("ceil", None, "The smallest whole number that is not below it.", _NUMBER),
    _plain("sqrt", _REAL, "The square root; NaN below zero.", _FLOAT),
    _plain("ln", _REAL, "The natural logarithm; NaN below zero.", _FLOAT),
    _plain("exp", _REAL, "e to the power of the number.", _FLOAT),
    _plain("power", _REAL, "The number to a power.", _FLOAT, Parameter("exponent", Takes.FLOAT)),
    _ruled("is_nan", _BOOL, "Whether the number is NaN.", _NUMBER),
    _ruled("is_finite", _BOOL, "Whether the number is no infinity; unknown for NaN.", _NUMBER),
    _variadic("least", None, "The smallest of the values that are not null."),
    _variadic("greatest", None, "The largest of the values that are not null."),
    _variadic("coalesce", None, "The first value that is not null."),
    _ruled("null_if", None, "Null where the two are equal.", _ANY, Parameter("other", Takes.VALUE)),
    _ruled(
        "if_else",
        None,
        "`then` where the condition is true, `otherwise` where it is false or null.",
        _CONDITION,
        Parameter("then", Takes.VALUE),
        Parameter("otherwise", Takes.VALUE),
    ),
    _plain("year", _INT, "The year.", _MOMENT),
    _plain("month", _INT, "The month, from 1.", _MOMENT),
    _plain("day", _INT, "The day of the month.", _MOMENT),
    _plain("weekday", _INT, "The day of the week; Monday is 1 and Sunday 7.", _MOMENT),
    _plain("hour", _INT, "The hour, from 0 to 23.", _MOMENT),
    _plain("minute", _INT, "The minute.", _MOMENT),
    _plain("second", _INT, "The whole second.", _MOMENT),
    _ruled("to_date", types.DATE, "The date on which a time falls.", _MOMENT),
    _ruled("to_number", None, "The value as a number, converted strictly.", _NUMBER),
    _ruled("to_text", _STR, "The value as text; a cell of a text file as it was written.", _ANY),
    _ruled("now", types.INSTANT, "The instant of the run."),
    _ruled("today", types.DATE, "The date of the run."),
    _aggregate(
        "count", "The rows, or the values that are not null.", Parameter("value", Takes.ANY, True)
    ),
    _aggregate("count_if", "The rows where the condition is true.", _CONDITION),
    _aggregate("count_distinct", "The distinct values that are not null.", _ANY),
    _aggregate("sum", "The sum.", _NUMBER),
    _aggregate("mean", "The arithmetic mean; exact for integers and decimals.", _NUMBER),
    _aggregate("min", "The smallest value.", _ANY),
    _aggregate("max", "The largest value.", _ANY),
    _aggregate("stddev", "The standard deviation of a sample.", _NUMBER),
    _aggregate("median", "The middle value, interpolated linearly.", _NUMBER),
    _aggregate(
        "quantile",
        "The value at `fraction` (0 to 1) of the order, interpolated linearly.",
        _NUMBER,
        Parameter("fraction", Takes.CONSTANT),
    ),
    # The checks of these two names give them to users.
    _aggregate("row_count", "The rows.", public=False),
    _aggregate("null_rate", "The share of null values; 0 over no rows.", _ANY, public=False),
    _internal(
        "converts_to",
        _BOOL,
        "Whether the cell converts strictly to a named type.",
        _ANY,
        Parameter("type", Takes.CONSTANT),
    ),
    _internal(
        "on_grid",
        None,
        "A number rounded for use as a key; any other value as it is.",
        _ANY,
        Parameter("decimals", Takes.CONSTANT),
    ),
    _internal(
        "measured_in",
        None,
        "Text as a time where the unit is a span, else as a number; any other value as it is.",
        _ANY,
        Parameter("unit", Takes.VALUE),
    ),
    _internal("previous", None, "The value in the row before, in an ordered check.", _ANY),
)
FUNCTIONS = {function.name: function for function in _ROWS}

COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
ARITHMETIC = {"add": "+", "subtract": "-", "multiply": "*", "divide": "/", "modulo": "%"}
# The comparison that says the same with its sides exchanged.
MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_LOGIC = ("and", "or", "not", "in", "is_null")


def is_aggregate_call(node: Expr) -> bool:
    function = FUNCTIONS.get(node.function) if isinstance(node, Call) else None
    return function is not None and function.aggregate


def has_aggregate(expression: Expr) -> bool:
    return any(map(is_aggregate_call, walk(expression)))


def is_condition(expression: Expr) -> bool | None:
    """Whether it is true or false in each row; None where only the data can tell."""
    if isinstance(expression, Literal):
        return isinstance(expression.value, bool)
    if not isinstance(expression, Call):
        return None
    name = expression.function
    if name in COMPARISONS or name in _LOGIC:
        return True
    if name in ("coalesce", "if_else", "null_if", "min", "max", "least", "greatest"):
        return None
    return name in FUNCTIONS and FUNCTIONS[name].returns == types.BOOLEAN
