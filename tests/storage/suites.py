"""Random suites with a check of every built-in kind, and awkward names and values."""

from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

from incql import col, lit
from incql.checks.registry import KINDS
from incql.ir.errors import DeclarationError

TEXTS = [
    *("NO", "010", "1.10", "09", "1e3", "null", "~", "true", "2024-01-05", "<<", "- a", "a: b"),
    *("x'; --", 'say "hi"', "back\\slash", "${x}", "%s", "#1", ".a", "a.b", " pad ", "expression"),
    *("two\nlines", "cr\r\n", "tab\t", "\x1b[0m", "\x85\u2028", "żółć", "😀", "\ufeff", "`t`"),
]
CONSTANTS = [
    *(0, -7, 2**70, 0.1, 1.0, 1e-7, 1e22, Decimal("0.12345678901234567890123"), float("inf")),
    *(True, date(2026, 1, 31), datetime(2026, 1, 31, 8, 0, 0, 5), time(8, 30)),
    *(datetime(2026, 1, 31, tzinfo=UTC), timedelta(hours=36), ""),
]


def _makers(random):
    def text():
        return random.choice(TEXTS)

    def name():
        return random.choice([text(), "id", "total"])

    def field():
        return random.choice([col(name()), col(name()).lower(), col(name()) * 2 + 0.5])

    def fields():
        return [col(each) for each in random.sample(TEXTS, random.randint(1, 3))]

    def constant():
        return random.choice([*CONSTANTS, *TEXTS])

    def condition():
        tests = [
            field() > constant(),
            field().is_in([constant(), constant()]),
            field().is_not_null(),
            col(name()).to_text().contains(text()),
            -field() <= abs(field()),
        ]
        first, second = random.sample(tests, 2)
        return random.choice([first, first & second, ~(first | second)])

    def flag():
        return random.random() < 0.5

    arguments = {
        "satisfies": lambda: [random.choice([condition(), field().mean() < 500])],
        "sql_condition": lambda: ["a > 'x''y' -- note", random.choice(["duckdb", "spark"])],
        "row_count": lambda: [random.randint(0, 3), random.choice([None, 10**12])],
        "null_rate": lambda: [field(), random.choice([0, 0.02, 1, 1e-9])],
        "group_row_count": lambda: [fields(), random.choice([None, 1, 2]), 9],
        "unique": lambda: [random.choice([field(), fields()]), random.choice([None, 0, 3])],
        "references": lambda: [field(), text(), field()],
        "no_overlap": lambda: [fields(), text()],
        "determines": lambda: [fields(), fields()],
        "monotonic": lambda: [field(), "decreasing", flag(), random.choice([None, fields()])],
        "no_gaps": lambda: [field(), random.choice([1, 0.5, "1d"])],
        "fresh": lambda: [field(), random.choice(["2h30m", "1y"])],
        "cross_relation_equal": lambda: [field().sum(), field().max(), 0.5],
        "cross_relation_rows_equal": lambda: [random.choice([None, fields()])],
        "has_columns": lambda: [random.sample(TEXTS, 2), flag(), flag()],
        "has_schema": lambda: [dict.fromkeys(random.sample(TEXTS, random.randint(1, 3)), "date")],
        "length_between": lambda: [field(), 1, 5],
        "has_format": lambda: [field(), random.choice(["email", "iban", "%Y%m%d"])],
        "has_type": lambda: [field(), "integer"],
        "close_to": lambda: [field(), random.choice([field(), col(name()), 3]), 0.01],
        "covers": lambda: [field(), [constant(), constant()]],
        "no_leakage": lambda: [col("target"), fields(), "suspicious", 0.9],
        "no_drift": lambda: [field(), text(), 0.2, random.choice([None, "psi"])],
        "sql_check": lambda: [text(), random.choice([None, condition()]), "t", {"o": text()}],
        "unsupported": lambda: [text()],
        "no_anomaly": lambda: [field().sum(), field(), "1mo", 2, 1.5, "down", ["2026-12-25"]],
        "schema_unchanged": list,
        "disjoint_ranges": lambda: [field(), field(), flag()],
        "no_outliers": lambda: [field(), random.choice([3, 2.5])],
        "not_after": lambda: [field(), field()],
    }
    alike = {
        "no_rows unique_rows cross_relation_row_count_equal": list,
        "primary_key not_null not_empty": lambda: [fields()],
        "is_absent not_nan finite": lambda: [field()],
        "matches does_not_match": lambda: [field(), text(), flag()],
        "one_of none_of": lambda: [field(), [constant(), constant(), col(name())], flag()],
        "between not_between": lambda: [
            field(),
            random.choice([constant(), col(name())]),
            None,
            "lower",
        ],
    }
    arguments |= {kind: make for kinds, make in alike.items() for kind in kinds.split()}
    modifiers = [
        lambda a: a.where(random.choice([condition(), col(name()), lit(True)])),
        lambda a: a.grouped_by(field()),
        lambda a: a.tolerate(percent=random.choice([None, 0.5, 100]), rows=3),
        lambda a: a.warn_above(rows=1),
        lambda a: a.allow_null(False),
        lambda a: a.allow_nan(),
        lambda a: a.allow_empty(),
        lambda a: a.keyed_by(fields()),
        lambda a: a.with_mode(random.choice(["require", "quarantine"])),
        lambda a: a.with_severity(random.choice(["info", "warning"])),
        lambda a: a.named(f"{text()}{random.getrandbits(40)}"),
        lambda a: a.message(text()),
        lambda a: a.tag("NO", "1.10"),
        lambda a: a.with_metadata({text(): text()}),
        lambda a: a.with_metadata({"n": [1, 1e-7, 1e22, None, {text(): True}], "e": {}}),
    ]
    return arguments, modifiers


def random_suite(random):
    arguments, modifiers = _makers(random)
    suite = []
    for kind in sorted(KINDS):
        if not KINDS[kind].define.__module__.startswith("incql."):
            continue
        assertion = KINDS[kind].declare(*arguments[kind]())
        for modify in random.sample(modifiers, random.randint(0, 6)):
            try:
                assertion = modify(assertion)
            except DeclarationError:
                continue  # Not every modifier fits every shape.
        suite.append(assertion)
    random.shuffle(suite)
    return suite
