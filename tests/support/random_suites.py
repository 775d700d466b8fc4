"""Random assertions of every kind, with every modifier, about the columns of `random_table`."""

import datetime as dt
import operator
from decimal import Decimal

import incql
from incql import col, functions, lit
from incql.checks.catalogue.conditions import sql_condition
from tests.support.random_tables import COLUMNS, WORDS

COMPARISONS = [operator.eq, operator.ne, operator.lt, operator.le, operator.gt, operator.ge]
PATTERNS = ["[a-z]+", r"\w\d?", "a.*", "(?:ab|b)c?", r"\s", "[^a]{1,2}", "^a", "b$"]
FORMATS = ["email", "url", "uuid", "ipv4", "ipv6", "iso_date", "iso_datetime"]
TYPE_NAMES = ["string", "integer", "number", "boolean", "date", "datetime"]
# Each with the condition that it means.
SQL_CONDITIONS = {
    "x > 0.5": col("x") > 0.5,
    "n BETWEEN k AND 9": (col("n") >= col("k")) & (col("n") <= 9),
    "m / k < 1 OR s LIKE 'a%'": (col("m") / col("k") < 1) | col("s").starts_with("a"),
    "n NOT IN (1, 2) AND d IS NOT NULL": col("n").not_in([1, 2]) & col("d").is_not_null(),
}


def _constant(random):
    return random.choice([0, 1, 2, 5, -1, Decimal("0.5"), Decimal("1.25")])


def _day(random):
    return dt.date(2026, 1, random.randint(1, 12))


def random_number(random, names, depth=2):
    column = col(random.choice(names))
    if depth == 0 or random.random() < 0.4:
        return column
    inner = random_number(random, names, depth - 1)
    other = random.choice([column, _constant(random)])
    return random.choice(
        [
            inner + other,
            inner - other,
            other - inner,
            inner * other,
            abs(inner),
            -inner,
            inner.floor(),
            inner.round(1) if "m" in names else inner.round(),
            col("n") % col("k"),
            column.coalesce(_constant(random)),
            column.greatest(col("k")),
            (column > 1).if_else(col("k"), col("n")),
        ]
    )


def random_condition(random, depth=2):
    if depth and random.random() < 0.4:
        a, b = random_condition(random, depth - 1), random_condition(random, depth - 1)
        return random.choice([a & b, a | b, ~a])
    # Tenths and floats stay apart, since together they would round.
    names = random.choice(["nkm", "xnk"])
    compare, number = random.choice(COMPARISONS), random_number(random, names)
    return random.choice(
        [
            compare(number, _constant(random)),
            compare(number, _constant(random)),
            compare(number, random_number(random, names, 1)),
            compare(number / col("k"), _constant(random)),
            number.is_in([_constant(random) for _ in range(3)]),
            compare(col("d"), _day(random)),
            compare(col("d").day(), col("n")),
            compare(col("s"), random.choice(WORDS)),
            compare(col("s").length(), col("k")),
            compare(col("d").date_trunc("week"), _day(random)),
            compare((col("d") + functions.duration("1mo")).day(), col("n")),
            compare(col("d").date_diff(_day(random), random.choice(["day", "week"])), col("k")),
            compare(col("s").split_part("b", random.choice([1, 2, -1])), "a"),
            compare(col("s").extract("(?i)([a-b]+)"), "ab"),
            functions.case(col("k") > 2, col("n"), col("k") > 0, 5) >= _constant(random),
            col("s").lower().contains("b"),
            col(random.choice(list(COLUMNS))).is_null(),
        ]
    )


def random_aggregate(random):
    value, anything = col(random.choice("nmx")), col(random.choice("nxsd"))
    return random.choice(
        [
            *(getattr(value, name)() for name in ("sum", "mean", "min", "max", "median")),
            value.quantile(0.25),
            value.mode(),
            value.variance().round(3),
            value.corr(col("k")).round(3),
            value.stddev().round(3),
            anything.count(),
            anything.count_distinct(),
            functions.count_if(random_condition(random, 0)),
            incql.row_count(),
        ]
    )


def _fields(random, names="knxsgd"):
    return random.sample(names, random.choice([1, 1, 2]))


def _range(random):
    name = random.choice("nmxds")
    draw = {"d": _day, "s": lambda random: random.choice(WORDS)}.get(name, _constant)
    low, high = sorted([draw(random), draw(random)])
    closed = "both" if low == high else random.choice(["both", "lower", "upper", "none"])
    return name, *random.choice([(low, high), (low, high), (low, None), (None, high)]), closed


def _members(random):
    if random.random() < 0.5:
        return random.choice("nmx"), [_constant(random) for _ in range(4)]
    return "s", random.sample(WORDS, 4), random.random() < 0.5


def _margins(random):
    absolute, relative = {"absolute": random.choice([0, 1, 2.5])}, {"relative": 0.5}
    return random.choice([absolute, relative, absolute | relative])


def _satisfies(random):
    if random.random() < 0.6:
        return incql.satisfies(random_condition(random))
    return incql.satisfies(random.choice(COMPARISONS)(random_aggregate(random), _constant(random)))


def _references(random):
    fields = _fields(random, "knxsd")
    return incql.references(fields, "other", fields)


def _monotonic(random):
    return incql.monotonic(
        random.choice("nmxds"),
        random.choice(["increasing", "decreasing"]),
        strict=random.random() < 0.5,
        order_by=random.choice([None, None, "k", "d", ["g", "x"]]),
    )


def _has_columns(random):
    names = random.choice([list(COLUMNS), random.sample([*COLUMNS, "absent"], 3)])
    return incql.has_columns(names, exact=random.random() < 0.3, ordered=random.random() < 0.5)


def _has_schema(random):
    wanted = {"n": "integer", "x": "number", "s": "string", "d": "date", "k": "date", "z": "date"}
    return incql.has_schema(dict(random.sample(list(wanted.items()), 2)))


def _cross_relation_equal(random):
    aggregate = random_aggregate(random)
    return incql.cross_relation_equal(aggregate, aggregate, **random.choice([{}, _margins(random)]))


KINDS = {
    "satisfies": _satisfies,
    "sql_condition": lambda r: sql_condition(r.choice(list(SQL_CONDITIONS))),
    "row_count": lambda r: incql.row_count(r.choice([0, 3, 8]), r.choice([None, 8, 16])),
    "no_rows": lambda r: incql.no_rows(),
    "null_rate": lambda r: incql.null_rate(r.choice("nxs"), r.choice([0, 0.125, 0.25, 0.5])),
    "group_row_count": lambda r: incql.group_row_count(
        _fields(r, "nxsd"), r.choice([1, 2]), r.choice([None, 3])
    ),
    "not_null": lambda r: incql.not_null(_fields(r)),
    "not_empty": lambda r: incql.not_empty(_fields(r, "snx")),
    "is_absent": lambda r: incql.is_absent(r.choice("snx")),
    "not_nan": lambda r: incql.not_nan(r.choice("xxn")),
    "finite": lambda r: incql.finite(r.choice("xxm")),
    "between": lambda r: r.choice(
        [incql.between(*_range(r)), incql.between(random_aggregate(r), 1, r.choice([2, 5]))]
    ),
    "not_between": lambda r: incql.not_between(*_range(r)),
    "one_of": lambda r: incql.one_of(*_members(r)),
    "none_of": lambda r: incql.none_of(*_members(r)),
    "covers": lambda r: incql.covers(*_members(r)[:2]),
    "close_to": lambda r: incql.close_to(r.choice("mx"), r.choice(["n", lit(1)]), **_margins(r)),
    "matches": lambda r: incql.matches("s", r.choice(PATTERNS), r.random() < 0.5),
    "does_not_match": lambda r: incql.does_not_match("s", r.choice(PATTERNS), r.random() < 0.5),
    "length_between": lambda r: incql.length_between(r.choice("sun"), r.choice([None, 2]), 2),
    "has_format": lambda r: incql.has_format("u", r.choice(FORMATS)),
    "has_type": lambda r: incql.has_type("u", r.choice(TYPE_NAMES)),
    "has_columns": _has_columns,
    "has_schema": _has_schema,
    "unique": lambda r: r.choice(
        [incql.unique(_fields(r), nulls_equal=r.random() < 0.5), incql.unique(_fields(r, "mxs"), 0)]
    ),
    "primary_key": lambda r: incql.primary_key(_fields(r)),
    "unique_rows": lambda r: incql.unique_rows(),
    "references": _references,
    "determines": lambda r: incql.determines(_fields(r, "ndx"), _fields(r, "kgmx")),
    "monotonic": _monotonic,
    "no_gaps": lambda r: incql.no_gaps(*r.choice([("n", 2), ("m", 0.3), ("x", 0.25), ("d", "2d")])),
    "fresh": lambda r: incql.fresh("d", r.choice(["1h", "1d", "3d"])),
    "disjoint_ranges": lambda r: incql.disjoint_ranges(*r.sample("knmx", 2), r.random() < 0.5),
    "no_outliers": lambda r: incql.no_outliers(r.choice("nmx"), r.choice([0.5, 1, 3.5])),
}
PAIR_KINDS = {
    "cross_relation_row_count_equal": lambda r: incql.cross_relation_row_count_equal(
        **r.choice([{}, _margins(r)])
    ),
    "cross_relation_equal": _cross_relation_equal,
    "cross_relation_rows_equal": lambda r: incql.cross_relation_rows_equal(
        r.choice([None, "n", ["k", "x"]])
    ),
}


def makers_of(python_kinds):
    """As `KINDS`, for the checks that are written in Python."""
    whole, exceeds, shorter = (python_kinds[n] for n in ("is_whole", "exceeds", "is_shorter"))
    return {
        "is_whole": lambda r: whole(random_number(r, r.choice(["nkm", "xnk"]), 1)),
        "exceeds": lambda r: exceeds(*r.sample("xnk", 2), by=r.choice([0, 2])),
        "is_shorter": lambda r: shorter(r.choice("sun"), r.choice([2, 3])),
    }


def modified(random, assertion):
    """The assertion with some of the modifiers that fit it."""
    if assertion.shape == "schema":
        return assertion
    if random.random() < 0.35:
        assertion = assertion.where(random_condition(random, 1))
    taken = {str(field) for field in assertion.group_by}
    if assertion.kind != "cross_relation_rows_equal" and random.random() < 0.25:
        assertion = assertion.grouped_by(random.choice([n for n in "ggxn" if f".{n}" not in taken]))
    if (assertion.shape != "aggregate" or assertion.group_by) and random.random() < 0.3:
        limits = random.choice([{"rows": 2}, {"percent": 25}, {"percent": 50, "rows": 4}])
        assertion = assertion.tolerate(**limits)
        if random.random() < 0.4:
            assertion = assertion.warn_above(**random.choice([{"rows": 1}, {"percent": 10}]))
    for modifier, *arguments in [
        ("allow_null", False),
        ("allow_nan",),
        ("allow_empty",),
        ("keyed_by", "k", "s"),
        ("with_severity", "warning"),
        ("quarantine",),
        ("tag", "nightly"),
        ("message", 'ask "finance"'),
        ("with_metadata", {"owners": ["é", 1, None], "weight": 0.5}),
    ]:
        if random.random() < 0.2:
            assertion = getattr(assertion, modifier)(*arguments)
    return assertion


def random_suite(random, size=None, kinds=KINDS):
    """One assertion of each kind, or `size` of them. `references` needs a relation `other`."""
    names = list(kinds) if size is None else random.choices(list(kinds), k=size)
    return [modified(random, kinds[name](random)) for name in names]
