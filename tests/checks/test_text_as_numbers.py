"""Text that serves as a number: it is converted before it is ranked, and no digit is guessed."""

import pyarrow as pa
import pytest

from incql import parse_quality

BELOW = 12345678901234567890123
RANKED = pa.table({"a": ["9", "1000", None], "b": ["10", "x", "3"]})
LONG = pa.table(
    {
        "long": [str(BELOW + 1), str(BELOW)],
        "fine": ["0.10000000000000000000001", "0"],
        "odd": [str(2**53 + 1), "2"],
        "n": [1, 2],
    }
)


def observe(session, table, item, **options):
    block = parse_quality(f"quality {{ {item} }}")
    return session.observe_quality(table, block, **options)[0]


@pytest.mark.parametrize(
    ("item", "rows"),
    [
        ("max(.a) - min(.a) < 991", [None]),
        ('coalesce(max(.a), "0") <= 500', [None]),
        ('if_else(count() > 0, max(.a), "0") <= 500', [None]),
        ('max(greatest(.a, "5")) <= 500', [None]),
        ("greatest(.a, .b) <= 9", [0, 1]),
        ("least(.a, .b) >= 4", [1, 2]),
    ],
)
def test_each_cell_is_converted_before_one_is_picked(session, item, rows):
    assert [each.row for each in observe(session, RANKED, item).violations] == rows


def test_a_stray_is_addressed_in_its_own_column(session):
    table = pa.table({"a": ["1", None], "b": ["y", "x"]})
    [found] = observe(session, table, "coalesce(.a, .b) > 0").violations
    assert (found.row, found.column, found.observed) == (1, "b", "x")


@pytest.mark.parametrize(
    "item",
    [
        f"max(.long) <= {BELOW}",
        f"max(.long) <= {BELOW} GROUP BY .n",
        f".long - {BELOW} < 0.5",
        f"one_of(.long, [{BELOW}])",
        f"count_if(.long > {BELOW}) == 0",
        f".n == 2 WHERE .long > {BELOW}",
        "monotonic(.long.to_number())",
        ".fine <= 0.1",
    ],
)
def test_lost_digits_decide_nothing(session, item):
    [cause] = observe(session, LONG, item, redact=True).diagnostics
    assert cause.code == "number.too_many_digits"


@pytest.mark.parametrize(
    ("item", "status"),
    [
        (".long > 0", "passed"),
        ("mean(.fine) < 0.2", "passed"),
        (".fine <= 0.1 WHERE .n == 2", "passed"),
        (".odd % 2 == 0", "failed"),
        (f"floor(.odd) <= {2**53}", "failed"),
        (f'greatest(.odd, "1") <= {2**53}', "failed"),
    ],
)
def test_what_the_kept_digits_decide_is_answered(session, item, status):
    assert observe(session, LONG, item).status == status
