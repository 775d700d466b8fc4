"""Every case file, on PostgreSQL, Spark and Trino."""

from itertools import groupby

import pytest

from incql import parse_quality
from tests.engines.support_table import declared_gap
from tests.support.cases import all_cases, evidence


def relation(host, table, session, folder):
    if table.columns is not None:
        return host.load(table.arrow(), session)
    path = folder / f"{table.name}.csv"
    path.write_text("".join(f"{line}\n" for line in table.lines), encoding="utf-8")
    return session.read(path)


def without_order(gives):
    """The same addresses, with no row numbers."""
    return [
        "rows=" + ",".join("None" for _ in entry.split(","))
        if entry.startswith("rows=") and entry != "rows=-"
        else entry
        for entry in gives
    ]


def marked_cases():
    """Trino is slow to plan, so without `--long` it has every fourth case of each file."""
    for _, cases in groupby(all_cases(), lambda case: case.name.partition(":")[0]):
        for place, case in enumerate(cases):
            yield pytest.param(case, id=case.name, marks=[] if place % 4 else pytest.mark.always)


@pytest.mark.parametrize("case", list(marked_cases()))
def test_case(host, case, tmp_path, python_kinds):
    with host.session(**case.options) as session:
        relations = {t.name: relation(host, t, session, tmp_path) for t in case.tables}
        assertions = parse_quality(case.block(), **relations)
        observe = session.observe_quality_pair if case.is_pair else session.observe_quality
        observations = observe(*(relations[name] for name in case.checked), assertions)
    gaps, wrong = [], []
    has_order = host.has_order or all(table.columns is None for table in case.tables)
    for check, observation in zip(case.checks, observations, strict=True):
        gives = check.gives if has_order else without_order(check.gives)
        found = evidence(observation, gives)
        if found != gives and (gap := declared_gap(host.name, observation)):
            gaps.append(gap)
        elif found != gives:
            wrong.append((check.script, found, gives, [d.message for d in observation.diagnostics]))
    assert not wrong, "\n".join(map(str, wrong))
    if gaps:
        pytest.xfail(gaps[0])
