"""A run says which run it was."""

import json
from datetime import UTC, date, datetime
from pathlib import Path

from incql import Session, run_script
from incql.report.formats import render_report
from incql.report.saved import read_report
from tests.report.conftest import SAMPLES


def test_a_run_has_an_id_a_time_a_period_and_its_parameters(tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\n")
    script = tmp_path / "t.incql"
    script.write_text(
        'param least = 0\nparam token = ""\nquality { .x >= least\nto_text(.x) != token }'
    )
    before = datetime.now(UTC)
    with Session(now="2026-01-31T23:30:00Z", timezone="Asia/Tokyo") as session:
        first, second = (
            run_script(script, tmp_path / "t.csv", {"least": 1, "token": "abc"}, session=session)
            for _ in range(2)
        )
    assert first.run.id != second.run.id
    assert before <= first.run.started <= second.run.started <= datetime.now(UTC)
    assert first.run.period == date(2026, 2, 1)
    assert first.run.params == {"least": "1", "token": "***"}
    saved = Path(tmp_path / "run.json")
    assert json.loads(render_report(first, "json", output=saved))["run"]["period"] == "2026-02-01"
    assert read_report(saved).observations.run == first.run


def test_a_report_of_the_first_release_names_no_run():
    assert read_report(SAMPLES / "version-1.json").observations.run is None
