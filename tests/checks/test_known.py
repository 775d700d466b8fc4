import json
import random
from collections import Counter
from pathlib import Path

import pyarrow as pa
import pytest

from incql import (
    DeclarationError,
    SourceError,
    between,
    col,
    gate,
    not_null,
    parse_quality,
    references,
    render_report,
    row_count,
    unique,
)

SAMPLE = Path(__file__).parent / "samples" / "known-1.jsonl"
DIRTY = "id,email,total\n1,,5\n2,b@x,-1\n3,,7\n4,d@x,8\n"
RULES = "quality {\n not_null(.email)\n .total >= 0\n}\n"


def counts(observation):
    return tuple(observation.metric(f"{name}_count") for name in ("known", "new", "fixed"))


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known.jsonl"


@pytest.fixture
def check(incql_command, tmp_path):
    def run(data, *flags, rules=RULES, name="orders.csv"):
        (tmp_path / "rules.incql").write_text(rules)
        (tmp_path / name).write_text(data)
        return incql_command(
            "check", "rules.incql", name, "--key", "id", "--known", "known.jsonl", *flags
        )

    return run


def test_a_recorded_table_passes_and_its_file_is_the_kept_sample(check, known):
    recorded = check(DIRTY, "--update-known")
    assert recorded.code == 0 and "3 added, 0 removed" in recorded.out
    assert known.read_text() == SAMPLE.read_text()
    again = check(DIRTY)
    assert again.code == 0 and "3 known, 0 new, 0 fixed" in again.out


def test_rows_may_move_and_the_file_may_have_another_name(check, known):
    known.write_text(SAMPLE.read_text())
    head, *rows = DIRTY.splitlines()
    assert check("\n".join([head, "9,z@x,1", *rows[::-1]]), name="tomorrow.csv").code == 0


def test_a_fixed_violation_does_not_hide_a_new_one_and_only_the_new_one_is_shown(check):
    check(DIRTY, "--update-known")
    swapped = check("id,email,total\n1,a@x,5\n2,b@x,-1\n3,,7\n4,,8\n")
    assert swapped.code == 1 and "2 known, 1 new, 1 fixed" in swapped.out
    assert "orders.csv:5" in swapped.out and "orders.csv:4" not in swapped.out


def test_another_bad_value_in_a_known_row_is_new(check):
    check(DIRTY, "--update-known")
    assert check(DIRTY.replace("-1", "-2")).code == 1


@pytest.mark.parametrize("format", ["text", "json", "junit", "sarif", "markdown", "github", "html"])
def test_every_report_says_how_many(check, format):
    check(DIRTY, "--update-known")
    assert "2 known, 1 new, 1 fixed" in check(DIRTY.replace("-1", "-2"), "--format", format).out


def test_pruning_only_shrinks(check, known):
    check(DIRTY, "--update-known")
    before = set(known.read_text().splitlines())
    assert check(DIRTY.replace("-1", "-2"), "--prune-known").code == 1
    after = set(known.read_text().splitlines())
    assert after < before and len(before - after) == 1


@pytest.mark.parametrize(
    ("data", "flags"),
    [
        ("id,other\n1,2\n", ()),
        ("id,email,total\n", ()),
        (DIRTY.replace("1,,5", "1,a@x,5"), ("--max-rows", "1")),
    ],
)
@pytest.mark.parametrize("change", ["--update-known", "--prune-known"])
def test_what_was_not_seen_is_not_fixed(check, known, data, flags, change):
    check(DIRTY, "--update-known")
    before = known.read_text()
    assert check(data, change, *flags).code == 2
    assert known.read_text() == before


def test_a_check_that_is_left_out_keeps_its_entries_and_a_removed_one_loses_them(check, known):
    check(DIRTY, "--update-known")
    assert check(DIRTY, "--prune-known", "--select", "not_null:email").code == 0
    assert known.read_text() == SAMPLE.read_text()
    assert "belong to no check" in check(DIRTY, rules="quality { not_null(.email) }").out
    check(DIRTY, "--prune-known", rules="quality { not_null(.email) }")
    assert "total" not in known.read_text()


def test_a_bad_line_is_never_accepted(check):
    data = DIRTY + "5,e@x,1,too,many\n"
    assert check(data, "--update-known", "--on-bad-line", "report").code == 1


def test_a_changed_bound_or_message_keeps_entries_and_another_condition_does_not(check):
    check(DIRTY, "--update-known", rules="quality {\n between(.total, 0, 9)\n .total >= 0\n}")
    kept = 'quality {\n (.total >= 0).message("Ask sales")\n between(.total, 1, 99)\n}'
    assert check(DIRTY, rules=kept).code == 0
    assert check(DIRTY, rules="quality { .total != -1 }").code == 1


@pytest.mark.parametrize(
    "spell",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.replace("\n", "  \n\n").replace('": ', '":').encode(),
        lambda text: text.encode("utf-16"),
    ],
)
def test_the_file_reads_as_an_editor_saves_it(check, known, spell):
    known.write_bytes(spell(SAMPLE.read_text()))
    assert "3 known, 0 new, 0 fixed" in check(DIRTY).out


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (DIRTY, "known.jsonl:1: this is no file of known violations"),
        ('{"known_violations": 2}\n', "version 2"),
        ('{"known_violations": 1}\n<<<<<<< HEAD\n', "known.jsonl:2: a merge is not resolved"),
        ('{"known_violations": 1}\n\n{"check": "x"}\n', "known.jsonl:3"),
    ],
)
def test_a_damaged_file_is_named_and_left_alone(check, known, text, said):
    known.write_text(text)
    finished = check(DIRTY, "--update-known")
    assert finished.code == 2 and said in finished.err and known.read_text() == text


def test_a_missing_file_is_no_empty_one(session, known):
    with pytest.raises(SourceError, match="--update-known"):
        session.observe_quality(pa.table({"x": [1]}), [not_null("x")], known=known)
    with pytest.raises(DeclarationError, match="need known"):
        session.observe_quality(pa.table({"x": [1]}), [not_null("x")], prune_known=True)


def test_no_report_may_replace_the_file(incql_command, tmp_path):
    (tmp_path / "r.incql").write_text(RULES)
    (tmp_path / "o.csv").write_text(DIRTY)
    (tmp_path / "k.txt").write_text(SAMPLE.read_text())
    flags = ("--key", "id", "--known", "k.txt", "--output", "k.txt")
    assert incql_command("check", "r.incql", "o.csv", *flags).code == 2
    assert (tmp_path / "k.txt").read_text() == SAMPLE.read_text()


def test_it_needs_a_key_of_the_row_and_accepts_no_aggregate(session, known):
    orders, customers = pa.table({"id": [1, 2], "of": [7, 7]}), pa.table({"id": [1]})
    checks = [references("of", customers, "id"), row_count(3)]
    lookup, _ = session.observe_quality(orders, checks, known=known, update_known=True)
    assert lookup.status == "errored" and lookup.diagnostics[0].code == "known.no_key"
    found = session.observe_quality(orders, checks, known=known, update_known=True, key="id")
    assert [each.status for each in found] == ["passed", "failed"]


def test_one_more_repeat_of_a_known_key_is_new(session, known):
    options = {"known": known, "key": "id"}
    session.observe_quality(pa.table({"id": [1, 1]}), [unique("id")], update_known=True, **options)
    found = session.observe_quality(pa.table({"id": [1, 1, 1]}), [unique("id")], **options)
    assert found[0].status == "failed" and counts(found[0]) == (2, 1, 0)
    assert "known.shared_key" not in {each.code for each in found[0].diagnostics}


def test_a_key_that_rows_share_warns_and_stops_a_strict_run(session, known):
    table = pa.table({"country": ["DE", "DE"], "x": [None, 1]})
    found = session.observe_quality(
        table, [not_null("x")], known=known, update_known=True, key="country"
    )
    assert gate(found) and gate(found, strict=True).outcome == "errored"


def test_a_tolerance_is_for_the_new_ones(session, known):
    def observed(values, **options):
        table = pa.table({"id": range(len(values)), "x": values})
        checks = [(col("x") > 0).tolerate(rows=1)]
        return session.observe_quality(table, checks, known=known, key="id", **options)[0]

    observed([0, 0, 0], update_known=True)
    assert [observed([0] * n).status for n in (4, 5)] == ["passed", "failed"]


def test_redaction_shows_no_cell_and_writes_none(session, known):
    old, new = (pa.table({"id": ["ann", "bob"], "x": [-111, last]}) for last in (1, -222))
    checks, options = [between("x", 0, 9)], {"known": known, "key": "id"}
    with pytest.raises(DeclarationError, match="redact"):
        session.observe_quality(old, checks, update_known=True, redact=True, **options)
    session.observe_quality(old, checks, update_known=True, **options)
    found = session.observe_quality(new, checks, redact=True, **options)
    assert counts(found[0]) == (1, 1, 0) and [each.row for each in found[0].violations] == [1]
    assert not any(word in render_report(found, "json") for word in ("bob", "-222", "-111"))


def test_awkward_text_stays_on_one_sorted_line(session, known):
    texts = ["a\nb", "c\u2028d", '"', "\x1b[0m", "é", "\U000e0001", "", "\x85"]
    table, options = pa.table({"id": texts, "x": texts}), {"known": known, "key": "id"}
    session.observe_quality(table, [col("x") == "ok"], update_known=True, **options)
    _, *lines = known.read_text().splitlines()
    assert lines == sorted(lines)
    assert {json.loads(line)["key"]["id"] for line in lines} == set(texts)
    assert session.observe_quality(table, [col("x") == "ok"], **options).passed


def test_counts_and_addresses_are_those_of_a_difference_of_bags(session, known):
    draw = random.Random(5)
    for _ in range(15):
        old, new = (
            [(draw.randrange(6), draw.randrange(-2, 2)) for _ in range(12)] for _ in range(2)
        )
        tables = [pa.table(list(zip(*rows, strict=True)), ["id", "x"]) for rows in (old, new)]
        options = {"known": known, "key": "id", "max_reports": 99}
        session.observe_quality(tables[0], [col("x") >= 0], update_known=True, **options)
        [found] = session.observe_quality(tables[1], [col("x") >= 0], **options)
        before, after = (Counter(row for row in rows if row[1] < 0) for rows in (old, new))
        expected = (before & after, after - before, before - after)
        assert counts(found) == tuple(each.total() for each in expected)
        assert Counter(new[each.row] for each in found.violations) == after - before
        assert found.passed == (not after - before)


def judged_again(session, known, text, old, new):
    """One check's observation of the new columns, with the old ones' violations known."""
    checks, options = parse_quality(f"quality {{\n{text}\n}}"), {"known": known, "key": "id"}
    for columns, update in ((old, True), (new, False)):
        table = pa.table({"id": range(len(next(iter(columns.values())))), **columns})
        [found] = session.observe_quality(table, checks, update_known=update, **options)
    return found


@pytest.mark.parametrize(
    "text", [".x <= 2 * mean(.x)", "no_outliers(.x)", ".x - previous(.x) < 9", ".x / sum(.x) < 0.5"]
)
def test_a_change_in_other_rows_leaves_a_violation_known(session, known, text):
    old, new = {"x": [1, 2, 3, 4, 500]}, {"x": [2, 3, 5, 6, 500, 7]}
    assert counts(judged_again(session, known, text, old, new)) == (1, 0, 0)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (".x[] > 0", {"x": [[-1, 2]]}, {"x": [[-1, -2]]}),
        (".x[].p[] > 0", {"x": [[{"p": [-1]}]]}, {"x": [[{"p": [-1]}, {"p": [0]}]]}),
        ("unique(.x[])", {"x": [[1, 1, 2]]}, {"x": [[1, 1, 2, 2]]}),
        ('split(.x, ",")[] != "a"', {"x": ["a,b"]}, {"x": ["a,a"]}),
        ('json_value(.x, "$.p[*]") > 0', {"x": ['{"p": [0, 1]}']}, {"x": ['{"p": [0, 0]}']}),
        (".x > 0 and .y > 0", {"x": [-1], "y": [1]}, {"x": [-1], "y": [-1]}),
        ('sql_condition("x > 0 and y > 0")', {"x": [-1], "y": [1]}, {"x": [-1], "y": [-1]}),
        ("length(.x) < 9", {"x": ["a" * 2000]}, {"x": ["a" * 1999 + "b"]}),
    ],
)
def test_a_second_fault_does_not_hide_behind_the_first_of_its_row(session, known, text, old, new):
    assert counts(judged_again(session, known, text, old, old)) == (1, 0, 0)
    assert counts(judged_again(session, known, text, old, new)) == (0, 1, 1)


def test_warn_above_is_about_the_new_ones(session, known):
    text = "(.x > 0).tolerate(rows=2).warn_above(rows=1)"
    found = [judged_again(session, known, text, {"x": [0] * 5}, {"x": [0] * n}) for n in (6, 7, 8)]
    assert [(each.passed, bool(gate([each]))) for each in found] == [
        (True, True),
        (False, True),
        (False, False),
    ]
