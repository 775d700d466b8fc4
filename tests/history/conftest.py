from datetime import date, timedelta

import pyarrow as pa
import pytest

from incql import Session, parse_quality
from incql.frame.lazy import as_frame

FIRST = date(2026, 1, 5)


def day(number):
    return FIRST + timedelta(number)


def rows(count, **columns):
    return {"id": list(range(count)), **{name: [value] * count for name, value in columns.items()}}


@pytest.fixture
def store(tmp_path):
    return tmp_path / "history.db"


@pytest.fixture
def nightly(store):
    """Runs checks on the table of one day."""
    with Session(history=store) as session:

        def run(number, data, checks, **options):
            table = as_frame(pa.table(data) if isinstance(data, dict) else data).named("orders")
            suite = parse_quality(f"quality {{\n{checks}\n}}")
            return session.observe_quality(table, suite, period=day(number), **options)

        yield run
