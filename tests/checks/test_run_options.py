"""Selection, keys, the budget, the timeout and redaction."""

import datetime as dt
import inspect

import duckdb
import polars as pl
import pyarrow as pa
import pytest

import incql
from incql import DeclarationError, IncqlError, Session, col, gate, satisfies
from incql.frame.lazy import as_frame
from incql.runtime.options import OPTIONS, GivenTo, RunOptions, SessionOptions, options_for

X = col("x")
TABLE = pa.table({"id": [10, 11, 12, 13], "x": [1, -1, 2, -2]})


def statuses(observations):
    return " ".join(observation.status for observation in observations)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"select": "positive"}, "failed skipped skipped"),
        ({"select": ["keys", "not_null:x"]}, "skipped passed passed"),
        ({"exclude": "nightly"}, "skipped skipped passed"),
        ({"select": "nightly", "exclude": "keys"}, "failed skipped skipped"),
    ],
)
def test_select_and_exclude_by_name_or_tag(session, options, expected):
    suite = [
        satisfies(X > 0).named("positive").tag("nightly"),
        incql.unique("id").tag("keys", "nightly"),
        incql.not_null("x"),
    ]
    assert statuses(session.observe_quality(TABLE, suite, **options)) == expected


def test_a_mistyped_selector_or_option_is_refused(session):
    with pytest.raises(DeclarationError, match="did you mean `nightly`"):
        session.observe_quality(TABLE, [satisfies(X > 0).tag("nightly")], exclude="nigthly")
    with pytest.raises(DeclarationError, match="did you mean `max_rows`"):
        session.observe_quality(TABLE, [X > 0], max_row=1)
    with pytest.raises(DeclarationError, match="Europe/Berlin"):
        Session(timezone="Europe/Berln")


def test_keys_are_on_each_address(session):
    suite = [X > 0, satisfies(X > 0).keyed_by("x"), satisfies(X > -9).keyed_by("nope")]
    by_run, by_check, unknown = session.observe_quality(TABLE, suite, key="id")
    assert [violation.key for violation in by_run.violations] == [{"id": "11"}, {"id": "13"}]
    assert [violation.key for violation in by_check.violations] == [{"x": "-1"}, {"x": "-2"}]
    assert unknown.status == "errored"


@pytest.mark.parametrize(("limit", "rows"), [(0, []), (1, [1]), (2, [1, 3]), (3, [1, 3])])
def test_max_reports_bounds_the_addresses_and_not_the_count(session, limit, rows):
    [observation] = session.observe_quality(TABLE, [X > 0], max_reports=limit)
    assert [violation.row for violation in observation.violations] == rows
    assert (observation.metric("violation_count"), observation.reports_truncated) == (2, limit < 2)


def test_a_budget_fails_only_what_its_rows_prove(session):
    suite = [X > 0, X > -2, satisfies(X > 0).tolerate(percent=25), X.sum() > 0, X.min() > 0]
    observations = session.observe_quality(TABLE, suite, max_rows=2)
    assert statuses(observations) == "failed skipped skipped skipped failed"
    for observation in observations:
        counts = [observation.metric(m) for m in ("rows_checked", "rows_not_checked", "row_count")]
        assert counts == [2, 2, 4] and observation.work_truncated
    assert gate(observations, "never").exit_code == 2


def test_a_budget_that_covers_the_table_changes_nothing(session):
    observations = session.observe_quality(TABLE, [X > -9], max_rows=4)
    assert gate(observations) and observations[0].metric("rows_not_checked") == 0


def test_a_budget_leaves_the_parent_of_a_reference_whole(session):
    check = incql.references("x", pa.table({"x": [7, 8, 9, 1]}), "x")
    assert statuses(session.observe_quality(TABLE, [check], max_rows=1)) == "skipped"


def test_a_prefix_proves_nothing_about_a_pair(session):
    suite = [incql.cross_relation_rows_equal(), incql.cross_relation_equal(X.sum(), X.sum())]
    reordered = TABLE.take([3, 2, 1, 0])
    observations = session.observe_quality_pair(TABLE, reordered, suite, max_rows=1)
    assert statuses(observations) == "skipped skipped"


def test_a_timeout_stops_the_engine_and_the_session_goes_on(session):
    with duckdb.connect() as connection:
        endless = connection.sql("SELECT range AS x FROM range(100000000000000)")
        observations = session.observe_quality(endless, [X >= 0, incql.unique("x")], timeout=0.3)
    assert statuses(observations) == "skipped skipped"
    assert all(o.work_truncated and o.diagnostics[0].code == "budget.timeout" for o in observations)
    assert gate(observations).exit_code == 2
    assert statuses(session.observe_quality(TABLE, [X > 0])) == "failed"


SECRETS = ("7351", "sesame", "1987")
SECRET_CSV = """id,x,name,born,big
73511,73512,sesame,1987-03-04,7351000000000000000
73511,sesame,sesame2,1987-03-02,1
73514,73513,sesame2,1987-03-09,1
73515,73513,,1987-03-10,1
"""


def revealing(other):
    return [
        col("id") > X,
        satisfies(X < 0).keyed_by("name"),
        satisfies(col("id") < 0).where(X > 0).grouped_by("name"),
        X.max() < col("id").min(),
        satisfies(col("id").mean() < 0).grouped_by("born"),
        col("name").max() == "",
        col("big") * col("big") * col("big") > col("id"),
        incql.unique("id"),
        incql.determines("id", "name"),
        incql.references("name", other, "born"),
        incql.group_row_count("name", 5),
        incql.monotonic("born"),
        incql.no_gaps("id", 1),
        incql.fresh("born", "1d"),
        incql.close_to("id", "x", absolute=0),
        incql.matches("name", "z"),
        incql.has_schema({"x": "integer"}),
    ]


def test_redaction_keeps_counts_and_lines_and_nothing_else(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("redaction"))
    with open("t.csv", "w") as file:
        file.write(SECRET_CSV)
    pairs = [incql.cross_relation_rows_equal("id"), incql.cross_relation_equal(X.max(), X.min())]

    def observe(redact):
        with Session(redact=redact, now=dt.datetime(2026, 1, 1)) as session:
            table = session.read_csv("t.csv")
            changed = table.with_column("x", col("id"))
            return [
                *session.observe_quality(table, revealing(table)),
                *session.observe_quality_pair(table, changed, pairs),
            ]

    def shows_a_secret(observation):
        said = [observation.metrics, observation.violations, observation.diagnostics]
        return any(secret in repr(said) for secret in SECRETS)

    for plain, redacted in zip(observe(False), observe(True), strict=True):
        assert shows_a_secret(plain) or plain.assertion.kind == "has_schema", plain.assertion
        assert not shows_a_secret(redacted), redacted
        assert (redacted.status, redacted.redacted) == (plain.status, True)
        assert redacted.metric("violation_count") == plain.metric("violation_count")
        assert [v.line for v in redacted.violations] == [v.line for v in plain.violations]


def test_a_raised_error_is_redacted_with_its_causes():
    table = pa.table({"big": [7351000000000000000]})
    with Session(redact=True) as session, pytest.raises(IncqlError) as raised:
        session.collect(as_frame(table).select(col("big") * col("big")))
    error = raised.value
    assert "7351" not in repr([str(error), error.args, error.__cause__, error.__context__])


@pytest.mark.parametrize(
    "broken",
    [
        lambda: duckdb.connect().sql(
            "SELECT CAST(s AS INT) AS x FROM (SELECT 'ses' || 'ame' AS s)"
        ),
        lambda: pl.LazyFrame({"x": ["sesame"]}).cast({"x": pl.Int64}),
    ],
    ids=["duckdb", "polars"],
)
def test_another_librarys_message_is_redacted_too(session, broken):
    [plain], [redacted] = (
        session.observe_quality(broken(), [X > 0], redact=redact) for redact in (False, True)
    )
    assert (plain.status, redacted.status) == ("errored", "errored")
    assert "sesame" in repr(plain) and "sesame" not in repr(redacted)


def test_signatures_and_flags_follow_the_record_of_options(incql_command):
    assert SessionOptions.__annotations__.keys() == options_for(GivenTo.SESSION).keys()
    assert RunOptions.__annotations__.keys() == options_for(GivenTo.CALL).keys()
    assert list(inspect.signature(Session).parameters) == list(options_for(GivenTo.SESSION))
    helped = incql_command("check", "--help").out
    flagged = [name.replace("_", "-") for name, option in OPTIONS.items() if option.help]
    assert [name for name in flagged if f"-{name}" not in helped] == []
