"""`suggest` on several tables."""

from pathlib import Path

import pandas as pd
import psycopg
import pytest

from incql import Session

ROWS = range(200)
TABLES = {
    "customers": {"id": list(range(1, 41)), "country": ["de", "fr"] * 20},
    "countries": {"iso": ["de", "es", "fr"], "size": [357, 506, 644]},
    "order": {
        "id": [n + 1 for n in ROWS],
        "customer_id": [n % 40 + 1 for n in ROWS],
        "quantity": [n % 9 + 1 for n in ROWS],
        "ship to": ["xx" if n < 4 else ["de", "es", "fr"][n % 3] for n in ROWS],
    },
}
REFERENCES = {
    "references(.country, countries, .iso)  # all 40 values",
    "references(.customer_id, customers, .id)  # all 200 values",
    '# references(."ship to", countries, .iso)  # broken by 4 of 200 rows',
}


def references(suite):
    return {line.strip() for line in suite.splitlines() if "references(" in line}


def test_a_folder_gives_a_script_that_runs_from_anywhere(incql_command):
    for folder in ("data", "rules"):
        Path(folder).mkdir()
    for name in ("customers", "order"):
        pd.DataFrame(TABLES[name]).to_csv(f"data/{name}.csv", sep="^", index=False)
    pd.DataFrame(TABLES["countries"]).to_parquet("data/countries.parquet")
    made = incql_command("suggest", "data", "--delimiter", "^", "--output", "rules/all.incql")
    assert references(made.out) == REFERENCES
    assert 'customers = read("../data/customers.csv", delimiter="^")' in made.out
    assert incql_command("check", "rules/all.incql").code == 0
    assert incql_command("fmt", "--check", "rules/all.incql").code == 0
    Path("data/customers.csv").write_text("id^country\n1^de\n2^fr\n")
    assert "references:customer_id" in incql_command("check", "rules/all.incql").out


def test_no_table_takes_the_name_of_a_reader(incql_command):
    Path("data").mkdir()
    for name in ("read", "sent"):
        Path(f"data/{name}.csv").write_text(f"{name}\n1\n")
    incql_command("suggest", "data", "--output", "all.incql")
    assert incql_command("check", "all.incql").code == 0


def test_a_dict_of_frames(session):
    suite = session.suggest({name: pd.DataFrame(table) for name, table in TABLES.items()})
    assert references(suite) == REFERENCES
    assert "FROM" not in session.suggest({"a": pd.Series([1, 2]), "b": pd.Series([3, 4])})


def test_a_column_that_refers_is_no_amount(session):
    sales = {"customer": [n * 7 % 40 + 1 for n in ROWS]}
    assert "mean(.customer)" in session.suggest(sales)
    suite = session.suggest(
        {"customers": pd.DataFrame(TABLES["customers"]), "sales": pd.DataFrame(sales)}
    )
    assert references(suite) == {"references(.customer, customers, .id)  # all 200 values"}
    assert "mean(.customer)" not in suite and "between(.customer" not in suite


@pytest.mark.parametrize(
    "files",
    [
        {"north.csv": "a,b\n1,2\n", "south.csv": "b,a\n3,4\n"},
        {"day-01.csv": "a\n1\n", "day-02.csv": "a,b\n3,4\n"},
        {"r=north/x.csv": "a\n1\n", "r=south/x.csv": "a,b\n3,4\n"},
    ],
)
def test_a_folder_of_parts_is_still_one_table(session, tmp_path, files):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    assert session.suggest(tmp_path).startswith("quality {\n    row_count(1)  # 2 rows")


def test_any_file_name_gives_a_name(incql_command):
    Path("d").mkdir()
    names = ["2026 sales.csv", "count.csv", "a-b.csv", "a_b.csv", "from.csv", "read.csv", "表.csv"]
    for at, name in enumerate(names):
        Path("d", name).write_text(f"c{at}\n1\n")
    assert incql_command("suggest", "d", "--output", "s.incql").out.count("FROM") == len(names)
    assert incql_command("check", "s.incql").code == 0


def test_init_on_a_folder_of_tables(incql_command):
    Path("shop").mkdir()
    for name, table in TABLES.items():
        pd.DataFrame(table).to_csv(f"shop/{name}.csv", index=False)
    assert incql_command("init", "shop").code == 0
    assert references(Path("shop.incql").read_text()) == REFERENCES
    assert incql_command("check").code == 0


def test_a_schema(postgres_url, incql_command):
    with psycopg.connect(postgres_url, autocommit=True) as connection:
        connection.execute("""
            CREATE SCHEMA suggested;
            CREATE TABLE suggested."Customers" AS SELECT n AS id FROM generate_series(1, 40) n;
            CREATE TABLE suggested.orders AS
            SELECT n AS id, n % 40 + 1 AS customer_id, 'A-' || n AS code
            FROM generate_series(1, 2500) n
        """)
    with Session(engine=postgres_url) as session:
        suite = session.suggest(session.table("suggested"))
    assert references(suite) == {"references(.customer_id, Customers, .id)  # all 2,500 values"}
    assert 'matches(.code, "A-[0-9]+")' in suite
    Path("s.incql").write_text(suite)
    assert incql_command("check", "s.incql", "--engine", postgres_url).code == 0
    missing = incql_command("suggest", "nowhere", "--engine", postgres_url)
    assert (missing.code, "nowhere" in missing.err) == (2, True)
