"""The checks of suite.incql as plain data, for the contenders that are not IncQL."""

REQUIRED = (
    "orderkey",
    "partkey",
    "suppkey",
    "linenumber",
    "quantity",
    "extendedprice",
    "shipdate",
    "shipmode",
)
RANGES = {
    "quantity": ("1", "50"),
    "discount": ("0", "0.10"),
    "tax": ("0", "0.08"),
    "extendedprice": ("900", "105000"),
}
SETS = {
    "returnflag": ["A", "N", "R"],
    "linestatus": ["F", "O"],
    "shipmode": ["AIR", "FOB", "MAIL", "RAIL", "REG AIR", "SHIP", "TRUCK"],
}
INSTRUCTION = "[A-Z ]+"
COMMENT_LENGTH = (10, 44)
