"""The paths for large text files give what the full ones do."""

import json
import random

import pytest

from incql import Session, parse_quality
from incql.engines.duckdb import delimited, opening, uniform_json
from incql.readers.grid.table import Grid

CHECKS = [
    *(".id > 0", "unique(.id)", "not_null(.price)", "between(.price, 0, 98)", ".price != 7.5"),
    *('.day <= date("2026-01-28")', "not_null(.day)", 'one_of(.flag, ["A", "B", "C"])'),
    *("length_between(.note, 1, 9)", 'matches(.note, "[a-z ]+")', ".id * 2 > .price"),
    *('.price > 1 WHERE .flag == "B"', "sum(.price) > 0", 'has_type(.id, "integer")'),
    *(
        'has_schema({"price": "number", "day": "date"})',
        "unique([.flag, .day])",
        "not_empty(.note)",
        "row_count(1)",
    ),
]
ODD = {
    "id": ["", "NA", "007", "-1", "1.5", "x", " 4", "+5", "9" * 19, "1e3", "3"],
    "price": ["", "null", "7.5", "-0.00", "123456.78", "1,5", "NaN", "free", "1.234", "(2.00)"],
    "day": ["", "2026-02-30", "2026-1-5", "31.01.2026", "2026-01-31 10:00:00", "infinity"],
    "size": ["", "-1", "big"],
    "flag": ["", "NA", "D", "1", " A", "true"],
    "note": ["", " ", "two\nlines", "gap\n\nhere", 'say "hi"', "a,b", "None", "12", "Zoë"],
}


def random_rows(chance):
    share, rows = chance.choice([0, 0.003, 0.02]), []
    turned = chance.choice([None, None, *ODD])
    for place in range(600):
        row = {
            "id": str(place + 1),
            "price": f"{chance.randint(0, 9900) / 100:.2f}",
            "day": f"2026-01-{chance.randint(1, 28):02}",
            "size": str(chance.randint(1, 99)),
            "flag": chance.choice("ABC"),
            "note": "".join(chance.choices("abc", k=5)),
        }
        for name in row:
            # Below the first rows, one column may turn into something else.
            if chance.random() < (0.9 if name == turned and place > 220 else share):
                row[name] = chance.choice(ODD[name])
        rows.append(row)
    return rows


def answers(path, checks, **options):
    with Session(max_reports=50, **options) as session:
        found = session.observe_quality(
            path, parse_quality("quality {\n" + "\n".join(checks) + "\n}")
        )
    said = [(o.status, o.metrics, [d.message for d in o.diagnostics], o.violations) for o in found]
    return said, " ".join(execution.sql for execution in found.executions)


def quoted(cell):
    return '"' + cell.replace('"', '""') + '"' if set(cell) & set('",\n') else cell


@pytest.mark.parametrize("seed", range(14))
def test_one_scan_of_csv_agrees_with_the_full_path(saved, monkeypatch, seed):
    chance = random.Random(seed)
    rows, end, blanks = random_rows(chance), chance.choice(["\n", "\r\n"]), chance.choice([0, 0.01])
    text, lines = ",".join(ODD) + end, []
    # Excel ends rows with CRLF, and the lines within a cell with LF.
    in_cells = "\n" if seed % 2 else end
    for row in rows:
        text += end * (chance.random() < blanks)
        lines.append(text.count("\n") + 1)
        text += ",".join(map(quoted, row.values())).replace("\n", in_cells) + end
    path, checks = saved(text), [*chance.sample(CHECKS, 6), ".size > 0"]
    with monkeypatch.context() as fast:
        fast.setattr(opening, "LARGE_FILE_BYTES", 0)
        fast.delattr(Grid, "clean_copy")
        quick, sql = answers(path, checks)
    assert '"notable"' in sql
    monkeypatch.setattr(delimited._DelimitedFile, "_looks_regular", lambda _: False)
    for one, other in zip(quick, answers(path, checks, optimize=False)[0], strict=True):
        for part, same in zip(one, other, strict=True):
            assert part == same
    listed = [v for *_, violations in quick for v in violations if v.row is not None]
    assert all(each.line == lines[each.row] for each in listed)


@pytest.mark.parametrize("with_feed", range(6))
@pytest.mark.parametrize("cell", ["", "x", '"x"', '"x\ny"'])
def test_any_row_may_end_otherwise_than_the_rest(saved, answer, with_feed, cell):
    rows = ["Title", "n,s", f"-1,{cell}", "", f"2,{cell}", f"-3,{cell}"]
    text = "".join(row + ("\n" if n == with_feed else "\r\n") for n, row in enumerate(rows))
    assert answer(saved(text), ".n > 0") == [3, 6 + 2 * cell.count("\n")]


@pytest.mark.parametrize("seed", range(6))
def test_uniform_json_lines_agree_with_the_parser(saved, session, monkeypatch, seed):
    chance = random.Random(seed)
    comma, colon = chance.choice([(",", ":"), (", ", ": ")])
    strings = [*ODD["note"], "back\\", "x:", '"', "😀", "null", "a, ", ":x", '":":', None]
    numbers = ["null", "7.5", "0.10", "-3", "12345678901234567890.123456789", '"free"', "true"]

    def line(row):
        note = chance.choice(strings) if chance.random() < 0.03 else row["note"]
        own = {k: json.dumps(v, ensure_ascii=seed % 2) for k, v in (row | {"note": note}).items()}
        own["price"] = chance.choice(numbers) if chance.random() < 0.02 else "12.50"
        own["id"] = str(chance.randint(-1, 900))
        return "{" + comma.join(f'"{key}"{colon}{value}' for key, value in own.items()) + "}"

    end = chance.choice(["\n", "\r\n"])
    path = saved(end.join(map(line, random_rows(chance))) + end * (seed % 3), "t.jsonl")
    checks = chance.sample(CHECKS, 6)
    parsed, rows = answers(path, checks)[0], session.collect(session.read(path))
    monkeypatch.setattr(uniform_json, "LARGE_LINES_BYTES", 0)
    monkeypatch.setattr(opening, "LARGE_FILE_BYTES", 0)
    quick, sql = answers(path, checks)
    assert "read_json" not in sql
    assert (quick, session.collect(session.read(path))) == (parsed, rows)


@pytest.mark.parametrize(
    "odd",
    [
        *('{"n":1,"s":"x","new":2}', '{"n":1,"n":-1}', '{"s":"x","n":-1}', '{"n":"1","s":"x"}'),
        *('{"n":1,"s":":x"}', '{"n":1,"s":"\\ud800"}', '{"n":01,"s":"x"}', '{"n":1e3,"s":"x"}', ""),
    ],
)
def test_one_odd_line_sends_json_to_the_parser(saved, monkeypatch, odd):
    usual = '{"n":1,"s":"x"}\n' * 3
    path = saved(f'{usual}{odd}\n{usual}{{"n":-1,"s":"x"}}\n', "t.jsonl")
    checks = [".n > 0", 'has_columns(["n", "s"], exact=true)']
    parsed = answers(path, checks)[0]
    monkeypatch.setattr(uniform_json, "LARGE_LINES_BYTES", 0)
    monkeypatch.setattr("incql.readers.json.uniform._SAMPLE_BYTES", 20)
    assert answers(path, checks)[0] == parsed


@pytest.mark.parametrize("first", ['{ "n" : 1 }', "{}", '""'])
def test_a_first_line_with_no_plain_key_sends_json_to_the_parser(saved, monkeypatch, first):
    path = saved(f'{first}\n{{"n":-1}}\n', "t.jsonl")
    parsed = answers(path, [".n > 0"])[0]
    monkeypatch.setattr(uniform_json, "LARGE_LINES_BYTES", 0)
    assert answers(path, [".n > 0"])[0] == parsed
