from pathlib import Path

import pytest

from incql import run_script

SAMPLES = Path(__file__).parent / "samples"
HOSTILE = [
    "<b>]]></pre><script>document.title='taken'</script>",
    "\x1b[31mred\x07",
    "a|b\\|c",
    "x\n::error::forged",
    "##[error]forged",
    "```` @team [link](x) {0} 100%0A",
]
ORDERS = """\
id,email,quantity,price,total,status
1,a@example.com,3,19.99,59.97,shipped
2,,3,19.99,95.97,shipped
3,c@example.com,1,12.00,twelve,new
3,d@example.com,2,5.00,,new
"""
SUITE = """\
orders = read_csv("orders.csv")
quality {
    FROM orders
    row_count(1).require()
    (.quantity * .price == .total).message("Ask billing.") AS totals_add_up
    WARN unique(.id)
    not_null(.email) WHERE .status == "new"
    between(.total, 0, 100).tolerate(percent=50.5).tag("money").with_metadata({owner: "é"})
    references(.id, orders, .id)
    mean(.quantity) < 5 GROUP BY .status
}
"""


@pytest.fixture
def orders(tmp_path, monkeypatch):
    """Five checks pass, one fails the gate and one warns."""
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text(ORDERS)
    Path("orders.incql").write_text(SUITE, encoding="utf-8")
    return "orders.incql"


@pytest.fixture
def hostile(tmp_path, monkeypatch):
    """A run with markup in its cells, and in the names of a column, a file and a check."""
    monkeypatch.chdir(tmp_path)
    cells = "".join(f'"{cell}"\n' for cell in HOSTILE)
    Path("a b,<i>.csv").write_text(f"::error <u>\n{cells}")
    Path("hostile.incql").write_text(
        r"""quality {
            FROM read_csv("a b,<i>.csv")
            (."::error <u>" == "ok").message("<s>\u001b`|\n::error::") AS "<b>|`\u001b\n::error::"
            count() > 5 GROUP BY ."::error <u>"
        }"""
    )
    return run_script("hostile.incql")
