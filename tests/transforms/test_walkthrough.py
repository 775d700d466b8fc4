import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "pipeline"


@pytest.mark.parametrize("amount", ["", "twelve"])
def test_the_pipeline_fails_until_its_amount_is_corrected(incql_command, tmp_path, session, amount):
    for name in ("payments.incql", "payments.csv"):
        shutil.copy(EXAMPLE / name, tmp_path)
    data, output = tmp_path / "payments.csv", tmp_path / "clean_payments.csv"
    unfinished = data.read_text().rstrip("\n")

    data.write_text(f"{unfinished}{amount}\n")
    failed = incql_command("run", "payments.incql")
    assert (failed.code, output.exists()) == (1, False)
    assert "payments.csv:4" in failed.out

    data.write_text(f"{unfinished}7.25\n")
    assert incql_command("run", "payments.incql").code == 0
    assert session.collect(output).to_pydict() == {
        "id": [1, 2, 3],
        "name": ["ADA", "GRACE", "LINUS"],
        "amount": [10.5, 20, 7.25],
    }


def test_a_script_has_every_transform(incql_command, tmp_path):
    (tmp_path / "t.csv").write_text("id,who,n\n1,a-b,\n2,c-d,5\n2,e-f,6\n")
    (tmp_path / "s.incql").write_text(
        """
        param top
        param day = "mon"
        t = read_csv("t.csv")
        out = t.dedupe(.id)
            .defaults(.n, 0)
            .replace(.who, "A", "x", case_sensitive=false)
            .split(.who, "-", [.p, .q], keep_source=false)
            .concat([.q, .p], "qp", separator="+")
            .derive(.label, "${qp}@${param.day}")
            .join(t.aggregate(.id, "sum", .n, "total"),
                  conditions=[[.id, .id]], validate="one_to_one")
            .rename({total: "sum"})
            .drop(.p, .q, .qp, .right_id)
            .sort(.id, "desc")
            .limit(top)
        quality {
            FROM out
            unique(.id)
        }
        write_csv(out.union(out.limit(1)), "out.csv")
        """
    )
    finished = incql_command("run", "s.incql", "--param", "top=2")
    assert finished.code == 0, finished.err
    assert (tmp_path / "out.csv").read_text().splitlines() == [
        "id,n,label,sum",
        "2,5,d+c@mon,11",
        "1,0,b+x@mon,",
        "2,5,d+c@mon,11",
    ]
