import csv
import gzip
import io
import json
import random
from contextlib import suppress
from datetime import date, timedelta
from decimal import Decimal

import duckdb
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from incql import IncqlError

WORDS = ["Zoë", "a,b", "a;b", "a|b", "a\tb", 'say "hi"', "two\nlines", "gap\n\nhere", "€ x", "#x"]
DATE_FORMATS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%B %d, %Y"]
MARKS = [(".", ""), (",", ""), (".", ","), (",", "."), (",", "\u00a0"), (".", "'")]


def random_table(chance):
    size = chance.choice([1, 3, 8, 260])
    makers = {
        "price": lambda: Decimal(chance.randint(-(10**8), 10**8)).scaleb(-2),
        "big": lambda: chance.randint(0, 10 ** chance.randint(1, 30)),
        "day": lambda: date(2026, 1, 1) + timedelta(chance.randint(0, 40)),
        "note": lambda: chance.choice(WORDS),
        "code": lambda: f"{chance.randint(0, 999):05}",
        "paid": lambda: chance.random() < 0.5,
    }
    table = {"id": list(range(1, size + 1))}
    for name in chance.sample(list(makers), chance.randint(1, len(makers))):
        table[name] = [
            makers[name]() if not i or chance.random() < 0.8 else None for i in range(size)
        ]
    return table


def saved_at_random(table, chance):
    """The bytes, the line of each row, and the format of the dates."""
    delimiter, (point, group) = chance.choice(",;\t|"), chance.choice(MARKS)
    date_format, marker = chance.choice(DATE_FORMATS), chance.choice(["", "NA", "NULL", "\\N"])
    ends = chance.choice([["\n"], ["\n"], ["\r\n"], ["\r"], ["\n", "\r\n"]])
    quoting, extra = chance.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), chance.choice([0, 0, 0, 2])
    gaps = chance.choice([0, 0, 0.01, 0.3])

    def cell(name, value):
        if value is None:
            return "" if name in ("note", "code") else marker
        if name == "price":
            return f"{value:,}".translate({ord(","): group, ord("."): point})
        return value.strftime(date_format) if name == "day" else str(value)

    def line(cells):
        out = io.StringIO()
        csv.writer(out, delimiter=delimiter, quoting=quoting).writerow([*cells, *[""] * extra])
        return out.getvalue().removesuffix("\r\n") + chance.choice(ends)

    above = chance.choice([[], [], ["Report", ""], ["# made, today"], [f"sep={delimiter}"]])
    text, lines = "".join(each + ends[0] for each in above) + line(table), []
    for row in zip(*table.values(), strict=True):
        if chance.random() < gaps:
            text += chance.choice([ends[0], line([""] * len(table))])
        lines.append(len(text.encode().splitlines()) + 1)
        text += line(map(cell, table, row))
    content = text.encode(chance.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    packers = [bytes, bytes, gzip.compress, lambda raw: pa.compress(raw, "zstd", asbytes=True)]
    return chance.choice(packers)(content), lines, date_format


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_reads_back(read, observe, seed):
    chance = random.Random(seed)
    table = random_table(chance)
    content, lines, date_format = saved_at_random(table, chance)
    days, options = set(filter(None, table.get("day", []))), {}
    is_unsettled = all(d.day <= 12 for d in days) and any(d.day != d.month for d in days)
    if is_unsettled and date_format in ("%d.%m.%Y", "%m/%d/%Y"):
        read(content)
        [found] = observe("t.csv", "year(.day) == 2026")
        assert (found.status, "date_format" in found.diagnostics[0].message) == ("errored", True)
        options = {"date_format": date_format}
    assert read(content, **options) == table
    [found] = observe("t.csv", ".id < 0", max_reports=1_000)
    assert [violation.line for violation in found.violations] == lines


@pytest.mark.parametrize("seed", range(4))
def test_the_direct_scan_and_the_tidy_copy_agree(session, saved, seed):
    """A quote in a title sends a file through the copy, and changes nothing else."""
    chance = random.Random(seed)

    def outcome(text):
        try:
            frame = session.read_csv(saved(text), delimiter=",", skip_rows=1)
            return session.collect(frame).to_pydict()
        except IncqlError as error:
            return str(error)

    cells = ["x", "x", "", " ", '"x"', '""', '"x,\n"', ' "x" ', '"x""y"', 'x"', '"', '"x"y', ","]
    for _ in range(20):
        rows = [",".join(chance.choices(cells, k=2)) for _ in range(2)]
        body = "a,b\n" + "p,q\n" * 210 + "\n".join(rows) + chance.choice(["", "\n", "\n\n"])
        assert outcome(f"title\n{body}") == outcome(f'"title"\n{body}'), rows


def sound_files(folder):
    table = pa.table({"id": [1, 2, 3], "name": ["Zoë", "a,b", None]})
    text = 'id,name,day\n1,Zoë,31.01.2026\n2,"a,\nb",01.02.2026\n3,,NA\n'
    records = [{"id": 1, "to": {"city": "Zoë"}}, {"id": 2.5, "tags": [1]}]
    pq.write_table(table, folder / "t.parquet")
    with pa.ipc.new_file(folder / "t.arrow", table.schema) as writer:
        writer.write(table)
    with duckdb.connect(folder / "t.duckdb") as db:
        db.execute("CREATE TABLE t AS SELECT 1 AS id")
    book = openpyxl.Workbook()
    for row in (["id", "name"], [1, "Zoë"]):
        book.active.append(row)
    book.save(folder / "t.xlsx")
    return {
        **{path.name: path.read_bytes() for path in sorted(folder.iterdir())},
        "t.csv": text.encode(),
        "wide.csv": text.encode("utf-16"),
        "t.csv.gz": gzip.compress(text.encode(), mtime=0),
        "t.csv.zst": pa.compress(text.encode(), "zstd", asbytes=True),
        "t.json": json.dumps(records).encode(),
        "t.jsonl": "\n".join(map(json.dumps, records)).encode(),
    }


def mangled(content, chance):
    data = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(len(data) + 1)
        noise = chance.choice([chance.randbytes(1), chance.randbytes(4), *b'" , ; { [ \\'.split()])
        end = chance.choice([at, at + len(noise), at + len(noise), at + 9, len(data)])
        data[at:end] = chance.choice([noise, noise, b"", b"\r", b"\n"])
    return bytes(data)


@pytest.mark.parametrize("seed", range(3))
def test_mangled_bytes_raise_only_our_errors(read, tmp_path, seed):
    chance, refused = random.Random(seed), 0
    for name, content in sound_files(tmp_path).items():
        assert read(content, name)["id"][0] == 1
        for _ in range(10):
            refused += 1
            with suppress(IncqlError):
                read(mangled(content, chance), name)
                refused -= 1
    assert refused > 30
