"""`columns(…)`, the key of a block, and choosing the checks of a run."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import incql
from incql import DeclarationError, col, columns, parse_quality

TABLE = pa.table(
    {"a_id": [1, None, 3], "B_ID": [1, 1, 2], "x": [1.5, -2.0, 0.5], "s[0]": ["a", "b", None]}
)
CSV = "a_id,B_ID,x,s[0]\n1,1,1.5,a\n,1,-2.0,b\n3,2,0.5,\n"


def block(*items):
    return "quality {\n" + "".join(f"{item}\n" for item in items) + "}\n"


def statuses(observations):
    return {each.assertion.name: each.status.value for each in observations}


@pytest.fixture(params=["arrow", "csv"])
def data(request, tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    return TABLE if request.param == "arrow" else tmp_path / "t.csv"


@pytest.mark.parametrize(
    ("item", "by_hand"),
    [
        ('not_null(c) FOR c IN columns("*_id")', "not_null(c) FOR c IN [.a_id, .B_ID]"),
        ('c > 0 FOR c IN columns(type="number") AS up', "c > 0 FOR c IN [.a_id, .B_ID, .x] AS up"),
        ('unique(c) FOR c IN columns(exclude=["*id", .x])', 'unique(."s[0]")'),
        ('unique(c) FOR c IN columns("s[0]", "x")', 'unique(c) FOR c IN [.x, ."s[0]"]'),
        ('unique(columns(type="integer"))', "unique([.a_id, .B_ID])"),
        ('unique([c, .x]) FOR c IN columns("x", "b*")', "[unique([.B_ID, .x]), unique(.x)]"),
        ('between(columns("*_id"), 1, 2)', "between(c, 1, 2) FOR c IN [.a_id, .B_ID]"),
        (
            'WARN not_null(c).tolerate(rows=1) WHERE c != 3 GROUP BY .x FOR c IN columns("a*")',
            "WARN not_null(.a_id).tolerate(rows=1) WHERE .a_id != 3 GROUP BY .x",
        ),
    ],
)
def test_it_gives_the_checks_that_one_would_write(session, data, item, by_hand):
    found, expected = (
        session.observe_quality(data, parse_quality(block(i))) for i in (item, by_hand)
    )
    assert [o.assertion for o in found] == [o.assertion for o in expected]
    assert [(o.status, o.metrics, o.violations) for o in found] == [
        (o.status, o.metrics, o.violations) for o in expected
    ]


def test_python_loops_over_it_too():
    made = [incql.not_null(c) for c in columns("*_id", type="number")]
    assert made == parse_quality(block('not_null(c) FOR c IN columns("*_id", type="number")'))
    with pytest.raises(DeclarationError, match="cannot hold another"):
        [a != b for a in columns("*") for b in columns("*")]


@pytest.mark.parametrize(
    ("selector", "said"),
    [
        (columns("*_key"), "no column's name fits `*_key`"),
        (columns("*_id", "totl"), "no column's name fits `totl`"),
        (columns("*_id", type="date"), "no column of type date"),
        (columns(exclude="*"), "no column that is not excluded"),
    ],
)
def test_one_that_matches_nothing_is_errored(session, data, selector, said):
    found, other = session.observe_quality(data, [incql.not_null(selector), incql.row_count(1)])
    assert (found.status, other.status) == ("errored", "passed")
    assert found.diagnostics[0].code == "columns.no_match" and said in found.diagnostics[0].message


def test_it_sees_the_columns_after_the_steps(session, tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    frame = session.read(tmp_path / "t.csv").rename({"x": "x_id"}).drop("a_id")
    found = session.observe_quality(frame, [c > 0 for c in columns("*_id")])
    assert statuses(found) == {"satisfies:B_ID": "passed", "satisfies:x_id": "failed"}


def test_its_checks_quarantine_rows(session, data):
    split = session.split_quality(data, [incql.not_null(c).quarantine() for c in columns()])
    reasons = session.collect(split.quarantined)["failed_checks"].to_pylist()
    assert reasons == ["not_null:a_id", "not_null:s[0]"]
    assert session.collect(split.accepted).num_rows == 1


def test_a_run_sets_rows_aside_and_lists_them(incql_command, tmp_path):
    (tmp_path / "t.csv").write_text(CSV)
    (tmp_path / "s.incql").write_text(block('QUARANTINE not_null(c) FOR c IN columns("*_id")'))
    flags = ["--accepted", "a.csv", "--quarantined", "q.csv", "--violations", "v.csv"]
    assert incql_command("run", "s.incql", "t.csv", *flags).code == 0
    assert (tmp_path / "q.csv").read_text().splitlines()[1:] == [",1,-2.0,b,not_null:a_id"]
    assert '"not_null:a_id","t.csv","t.csv",3' in (tmp_path / "v.csv").read_text()
    redacted = incql_command("check", "s.incql", "t.csv", "--redact")
    assert redacted.code == 1 and "not_null:a_id" in redacted.out
    assert incql_command("lint", "s.incql", "t.csv").code == 0


@pytest.mark.parametrize("name", ["rules.yml", "rules.incql"])
def test_a_rule_set_keeps_the_selector(incql_command, tmp_path, name):
    (tmp_path / "t.csv").write_text(CSV)
    items = (
        'c >= 0 FOR c IN columns(type="number", exclude="a*") AS up',
        'unique(columns("*_id"))',
    )
    (tmp_path / "s.incql").write_text(block(*items))
    assert incql_command("rules", "save", "s.incql", name).code == 0
    report = json.loads(incql_command("check", name, "t.csv", "--format", "json").out)
    assert [(o["assertion"]["name"], o["status"]) for o in report["observations"]] == [
        ("up:B_ID", "passed"),
        ("up:x", "failed"),
        ("unique:a_id,B_ID", "passed"),
    ]


@pytest.mark.parametrize(
    ("options", "ran"),
    [
        ({"select": "not_null:a*"}, ["not_null:a_id"]),
        ({"select": "not_null:B_ID"}, ["not_null:B_ID"]),
        ({"select": "n*", "exclude": "*:a_id"}, ["not_null:B_ID"]),
        ({"select": "r*"}, ["row_count"]),
        ({"select": "relation:ord*", "exclude": "row_count"}, ["not_null:a_id", "not_null:B_ID"]),
        ({"exclude": "relation:orders"}, ["unique:x"]),
    ],
)
def test_select_takes_globs_and_relations(tmp_path, options, ran):
    first = block("FROM orders", 'not_null(c) FOR c IN columns("*_id")', "row_count(1)")
    (tmp_path / "s.incql").write_text(first + block("FROM lines", "unique(.x)"))
    found = incql.run_script(tmp_path / "s.incql", {"orders": TABLE, "lines": TABLE}, **options)
    assert [name for name, status in statuses(found).items() if status != "skipped"] == ran


@pytest.mark.parametrize("label", ["not_null:z*", "relation:other", "not_null:x"])
def test_a_label_that_selects_nothing_is_refused(session, label):
    with pytest.raises(DeclarationError, match="no check"):
        session.observe_quality(TABLE, [incql.not_null(columns("*_id", each=True))], select=label)


def test_a_primary_key_addresses_rows_that_have_no_line(session, tmp_path):
    pq.write_table(TABLE, tmp_path / "t.parquet")
    (tmp_path / "t.csv").write_text(CSV)

    def key(path, primary="B_ID", **options):
        checks = [col("x") > 0, incql.primary_key(primary)]
        return session.observe_quality(tmp_path / path, checks, **options)[0].violations[0].key

    assert key("t.parquet") == key("t.parquet", exclude="primary_key") == {"B_ID": "1"}
    assert key("t.parquet", key="s[0]") == {"s[0]": "b"}
    assert key("t.csv") is None
    assert key("t.parquet", primary="absent") is None


def test_a_parameter_is_filled_in_the_name_of_a_table():
    text = 'param env = "dev"\nquality { references(.id, table("${param.env}.people"), .id) }'
    [check] = parse_quality(text, env="live")
    assert dict(check.arguments)["other"].label == "live.people"
