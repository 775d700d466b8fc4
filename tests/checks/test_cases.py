import pyarrow.parquet as pq
import pytest

from incql import Session, parse_quality, run_script
from incql.checks.suite import as_suite
from tests.support.cases import all_cases, evidence

pytestmark = pytest.mark.usefixtures("python_kinds")
each_case = pytest.mark.parametrize("case", all_cases(), ids=lambda case: case.name)


def save(table, folder):
    if table.columns is None:
        path = folder / f"{table.name}.csv"
        path.write_text("".join(f"{line}\n" for line in table.lines), encoding="utf-8")
    else:
        path = folder / f"{table.name}.parquet"
        pq.write_table(table.arrow(), path)
    return path


def assert_evidence(case, observations):
    for check, observation in zip(case.checks, observations, strict=True):
        assert evidence(observation, check.gives) == check.gives, (
            check.script,
            observation.diagnostics,
        )


@each_case
def test_through_a_script(case, tmp_path):
    reads = "".join(f'{t.name} = read("{save(t, tmp_path).name}")\n' for t in case.tables)
    (tmp_path / "suite.incql").write_text(reads + case.block(), encoding="utf-8")
    with Session(**case.options) as session:
        assert_evidence(case, run_script(tmp_path / "suite.incql", session=session))


@each_case
def test_through_python(case, tmp_path):
    with Session(**case.options) as session:
        relations = {
            t.name: session.read(save(t, tmp_path)) if t.columns is None else t.arrow()
            for t in case.tables
        }
        assertions = as_suite([check.declared(relations) for check in case.checks])
        assert assertions == parse_quality(case.block(), **relations)
        observe = session.observe_quality_pair if case.is_pair else session.observe_quality
        assert_evidence(case, observe(*(relations[name] for name in case.checked), assertions))
