"""What a run observes: blocks, DATA, parameters, imports and folders."""

import os

import pyarrow as pa
import pytest

from incql import IncqlError, parse_quality, run_script

POSITIVE = "satisfies:a"


def test_every_block_and_call_is_reported_once(observed):
    script = """
        good = read_csv("good.csv")
        bad = session.read_csv("bad.csv")
        shared = quality { .a > 0 }
        named = quality:
            FROM good
            shared
        observations = session.observe_quality(bad, shared)
        split_quality(bad, unique(.id))
        quality {
            FROM good, bad
            cross_relation_row_count_equal()
        }
        quality < row_count(3) >
    """
    assert observed(script, pa.table({"x": [1, 2, 3]}))[:4] == [
        ("good", POSITIVE, "passed"),
        ("bad", POSITIVE, "failed"),
        ("bad", "unique:id", "failed"),
        ("good, bad", "cross_relation_row_count_equal", "failed"),
    ]
    assert observed(script, "good.csv")[4:] == [("good.csv", "row_count", "failed")]


def test_declaring_reads_nothing():
    assert len(parse_quality('t = read_csv("/nowhere.csv")\nquality { FROM t\n unique(.a) }')) == 1


def test_a_script_can_name_data(observed):
    script = "late = DATA.filter(.id > 1)\nquality { FROM late\n .a > 0 }"
    assert observed(script, "bad.csv") == [("late", POSITIVE, "passed")]


def test_named_data_binds_or_replaces(observed):
    assert observed("quality { FROM t\n .a > 0 }", {"t": "bad.csv"}) == [("t", POSITIVE, "failed")]
    script = 't = read_csv("good.csv")\nu = t.filter(.id == 1)\nquality { FROM u\n .a > 0 }'
    assert observed(script) == [("u", POSITIVE, "passed")]
    assert observed(script, {"t": "bad.csv"}) == [("u", POSITIVE, "failed")]


def test_a_step_on_named_data_under_its_own_name_is_kept(observed):
    script = "t = t.filter(.id > 1)\nquality { FROM t\n row_count(1, 1) }"
    assert observed(script, {"t": "bad.csv"}) == [("t", "row_count", "passed")]


def test_a_replaced_file_keeps_the_readers_options(files, incql_command):
    script = 't = read_csv("good.csv", null_values=["?"])\nquality { FROM t\n not_null(.a) }'
    files({"s.incql": script, "other.csv": "id,a\n1,?\n"})
    assert incql_command("check", "s.incql", "--data", "t=other.csv").code == 1


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["bad.csv"], "nothing uses DATA"),
        (["--data", "order=bad.csv"], "`order`; did you mean `orders`?"),
        (["--data", "spare=bad.csv"], "nothing uses a relation named `spare`"),
        (["--data", "top=bad.csv"], "top"),
        (["--param", "tops=1"], "did you mean `top`?"),
        (["--param", "idle=1"], "nothing uses a parameter named `idle`"),
        (["--param", "top=high"], "like its default"),
    ],
)
def test_an_input_that_nothing_uses_is_refused(arguments, complaint, files, incql_command):
    script = """
        param top = 10
        param idle = 0
        orders = read_csv("good.csv")
        spare = read_csv("good.csv")
        quality:
            FROM orders
            .a < top
    """
    files({"s.incql": script})
    done = incql_command("check", "s.incql", *arguments)
    assert (done.code, done.out) == (2, "")
    assert complaint in done.err


def test_a_block_with_no_relation_is_refused(observed):
    with pytest.raises(IncqlError, match=r"s\.incql:1:1: this block has no FROM, and no DATA"):
        observed("quality { .a > 0 }")


@pytest.mark.parametrize(
    ("declaration", "item", "passing", "failing"),
    [
        ("param p = 1", ".a < p", "10", "7"),
        ("param p = 1.5", ".a < p", "7.1", "7"),
        ("param p", ".a < p", "10", "6.5"),
        ("param p", ".a < p * 2", "4", "3"),
        ("param p", "row_count(p)", "2", "3"),
        ("param p", "between(.a, 0, p)", "10", "6"),
        ("param p", ".a in [5, p]", "7", "8"),
        ("param p", "(.a < 6).tolerate(percent=p)", "50", "49"),
        ("param p = None", "row_count(1, p)", "2", "1"),
        ("param p = [1]", ".a in p", "5, 7", "5"),
        ("param p = true", "(.a > 0) == p", "true", "False"),
        ('param p = "x"', 'p == "007" or .a < 0', "007", "7"),
        ('param p = date("2026-01-01")', "year(p) - .a > 2000", "2026-02-01", "2001-01-01"),
    ],
)
def test_a_parameter_takes_the_type_of_its_default_or_its_place(
    declaration, item, passing, failing, observed
):
    script = f"{declaration}\nquality {{ {item} }}"
    assert observed(script, "good.csv", {"p": passing})[0][2] == "passed"
    assert observed(script, "good.csv", {"p": failing})[0][2] == "failed"


def test_a_parameter_is_never_code(observed):
    script = "param p\nquality { .s == p }"
    hostile = "x' OR 1=1 -- \" or true ${param.p}"
    table = pa.table({"s": [hostile]})
    assert observed(script, table, {"p": hostile})[0][2] == "passed"
    assert observed(script, pa.table({"s": ["x"]}), {"p": hostile})[0][2] == "failed"


def test_a_path_is_filled_in_and_relative_to_its_own_script(files, session):
    files(
        {
            "lib/[data]/2026-01-31.csv": "a\n-1\n",
            "lib/tables.incql": 'param day = date("2000-01-01")\n'
            't = read_csv("[data]/${param.day}.csv")',
            "main/s.incql": 'import "../lib/tables.incql"\nquality { FROM t\n .a > 0 }',
        }
    )
    [found] = run_script("main/s.incql", params={"day": "2026-01-31"}, session=session)
    assert os.path.samefile(found.violations[0].file, "lib/[data]/2026-01-31.csv")


def test_a_template_takes_the_scripts_parameters(observed):
    script = """
        param site = "a"
        t = DATA.derive("tag", "${param.site}-${id}")
        quality { FROM t
            .tag in ["b-1", "b-2"] }
    """
    assert observed(script, "good.csv", {"site": "b"})[0][2] == "passed"
    assert observed(script, "good.csv")[0][2] == "failed"


LIBRARY = """
    param top = 6
    bad = read_csv("bad.csv")
    common = quality { .a < top }
    spare = unique(.id)
    own = quality { FROM bad
        unique(.id) }
"""


def test_an_import_gives_names_and_observes_and_writes_nothing(files, incql_command):
    acts = '    observe_quality(bad, .a > 0)\n    bad.write_csv("leak.csv")'
    script = 'import "lib.incql"\nimport "./lib.incql"\nparam top = 6\nquality { common }'
    files({"lib.incql": LIBRARY + acts, "s.incql": script})
    done = incql_command("run", "s.incql", "good.csv", "--param", "top=8")
    assert done.code == 0
    assert "1 passed, 0 failed" in done.out
    assert "lib.incql:5:7: this imported block has a FROM and never ran" in done.out
    assert not os.path.exists("leak.csv")


def test_a_block_that_only_the_import_itself_observes_never_ran(files, session):
    script = 'import "lib.incql"\nquality { common }'
    files({"lib.incql": LIBRARY + "    observe_quality(bad, own)", "s.incql": script})
    found = run_script("s.incql", "good.csv", session=session)
    assert [each.code for each in found.diagnostics] == ["import.block_not_run"]


def test_naming_an_imported_block_runs_it(files, session):
    files({"lib.incql": LIBRARY, "s.incql": 'import "lib.incql"\nown'})
    found = run_script("s.incql", session=session)
    assert [(o.target.relation, o.status) for o in found] == [("bad", "failed")]
    assert found[0].assertion.location.file == "lib.incql"
    assert found.diagnostics == []


def test_an_imported_name_cannot_be_assigned_again(files, observed):
    files({"lib.incql": LIBRARY})
    with pytest.raises(IncqlError, match="`common` is assigned twice"):
        observed('import "lib.incql"\ncommon = quality { .a > 0 }')


def test_an_error_in_an_import_points_into_it(files, observed):
    files({"lib.incql": "\n# note\nx = uniqe(.a)"})
    with pytest.raises(IncqlError, match=r"^lib\.incql:2:5: "):
        observed('import "lib.incql"')


def test_a_folder_has_one_report_and_one_gate(files, incql_command):
    files(
        {
            "suite/a.incql": 'import "lib/rules.incql"\nt = read_csv("../good.csv")\n'
            "quality { FROM t\n common }",
            "suite/lib/rules.incql": "common = quality { .a > 0 }",
            "suite/z/b.incql": 't = read_csv("../../bad.csv")\nquality { FROM t\n unique(.id) }',
            "suite/.hidden/c.incql": "nonsense (",
        }
    )
    done = incql_command("check", "suite")
    assert done.code == 1
    assert "1 passed, 1 failed" in done.out


def test_a_folder_whose_scripts_only_import_each_other_does_not_pass(files, incql_command):
    files({"suite/a.incql": 'import "b.incql"', "suite/b.incql": "x = quality { .a > 0 }"})
    assert incql_command("check", "suite", "good.csv").code == 2


def test_a_folder_with_no_script_is_refused(files, incql_command):
    files({"suite/notes.txt": ""})
    assert "holds no .incql script" in incql_command("check", "suite").err
