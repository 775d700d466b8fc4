import gzip
import json
import os
from datetime import date
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

from incql import IncqlError, col, dq
from incql.frame.lazy import as_frame
from incql.outputs.files import replacing

TABLE = pa.table(
    {
        "id": [2, 1],
        'say "hi", é': ["it's\n", ""],
        "price": pa.array([Decimal("1.50"), None], pa.decimal128(5, 2)),
        "day": [date(2026, 1, 31), None],
    }
)


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_each_format_holds_the_rows(session):
    session.write_parquet(TABLE, "new/it's [1].parquet")
    session.write_json(TABLE, "t.json")
    session.write_csv(TABLE, Path("t.csv.gz"))
    assert pq.ParquetFile("new/it's [1].parquet").read().to_pydict() == TABLE.to_pydict()
    assert list(map(json.loads, Path("t.json").read_text().splitlines())) == [
        {"id": 2, 'say "hi", é': "it's\n", "price": 1.5, "day": "2026-01-31"},
        {"id": 1, 'say "hi", é': "", "price": None, "day": None},
    ]
    assert gzip.decompress(Path("t.csv.gz").read_bytes()).decode() == (
        'id,"say ""hi"", é",price,day\n2,"it\'s\n",1.50,2026-01-31\n1,"",,\n'
    )
    assert sorted(os.listdir()) == ["new", "t.csv.gz", "t.json"]


def test_cells_of_a_text_file_go_out_as_they_came(session):
    text = (
        "n,f,b,at,code\n1.5,1e3,TRUE,2026-01-05T10:00:00+02:00,007\n"
        "+2.25,NaN,false,,1\ntwelve,2,true,,2\n"
    )
    Path("in.csv").write_text(text)
    session.write_csv("in.csv", "out.csv")
    session.write_parquet("in.csv", "out.parquet")
    assert Path("out.csv").read_text() == text
    assert pq.read_table("out.parquet")["n"].to_pylist() == ["1.5", "+2.25", "twelve"]


def test_a_sort_is_not_misled_by_the_names_written(session):
    frame = as_frame(pa.table({"a": [2, 1], "b": [1, 2]})).sort("a").rename({"a": "b", "b": "a"})
    session.write_csv(frame, "t.csv")
    assert Path("t.csv").read_text() == "b,a\n1,2\n2,1\n"


def test_a_delta_table_that_exists_needs_a_mode(session):
    def ids():
        return sorted(pa.table(DeltaTable("t").scan())["id"].to_pylist())

    session.write_delta(TABLE.select(["id"]), "t")
    with pytest.raises(IncqlError, match='give mode="append"'):
        session.write_delta(TABLE.select(["id"]), "t")
    session.write_delta(pa.table({"id": [3]}), "t", mode="append")
    with pytest.raises(IncqlError, match="cannot be written"):
        session.write_delta(pa.table({"other": [3], "more": [1]}), "t", mode="append")
    assert ids() == [1, 2, 3]
    session.write_delta(TABLE.slice(0, 0), "t", mode="overwrite")
    assert ids() == []
    assert os.listdir() == ["t"]


@pytest.mark.parametrize(
    ("old", "new"), [("1", "2.5"), ("1.5", "1.25"), ("true", "5"), ("1", "007"), ("1e3", 2**53 + 1)]
)
def test_an_append_that_would_change_a_value_is_refused(old, new, session):
    Path("old.csv").write_text(f"a\n{old}\n")
    Path("new.csv").write_text(f"a\n{new}\n")
    session.write_delta("old.csv", "t")
    with pytest.raises(IncqlError, match=r"keeps `a` as .* would change values"):
        session.write_delta("new.csv", "t", mode="append")
    assert DeltaTable("t").version() == 0


def test_an_append_may_have_larger_numbers_and_fill_an_empty_column(session):
    Path("old.csv").write_text("a,b\n1.25,\n")
    Path("new.csv").write_text("a,b\n12345.5,x\n")
    session.write_delta("old.csv", "t")
    session.write_delta("new.csv", "t", mode="append")
    rows = pa.table(DeltaTable("t").scan()).to_pylist()
    assert {(float(row["a"]), row["b"]) for row in rows} == {(1.25, None), (12345.5, "x")}


def test_rows_that_a_filter_cannot_judge_give_a_warning(session):
    frame = as_frame(pa.table({"a": ["1", "x"]})).filter(col("a") > 0)
    with pytest.warns(UserWarning, match='"x" at row 1'):
        session.write_csv(frame, "t.csv")
    with pytest.warns(UserWarning, match='"x" at row 1'):
        assert session.collect(frame)["a"].to_pylist() == ["1"]


def test_a_name_that_ends_as_a_folders_takes_no_file(session):
    with pytest.raises(IncqlError, match="no regular file"):
        session.write_csv(TABLE, "out/")
    assert not os.listdir()


def test_a_delta_table_takes_quality_columns_and_other_unsigned_integers(session):
    table = pa.table({"a": pa.array([2**64 - 1, None], pa.uint64())})
    action = dq.DataQuality("t", dq.IsPositive("a"), dq.Enrich())
    session.write_delta(session.apply_quality(table, action)["t"], "t")
    written = pa.table(DeltaTable("t").scan()).to_pydict()
    assert written == {"a": [2**64 - 1, None], "a_is_positive": [1, 255]}


def test_what_would_lose_data_is_refused_and_leaves_nothing(session):
    Path("in.csv").write_text("a\n1\n2\nx\n")
    Path("old.csv").write_text("old")
    Path("link.csv").symlink_to("in.csv")
    Path("folder").mkdir()
    Path("folder/precious.txt").write_text("precious")
    refused = [
        (session.write_csv, "in.csv", "link.csv", "is an input"),
        (session.write_csv, TABLE, "folder", "no regular file"),
        (session.write_delta, TABLE, "folder", "no Delta table"),
        (session.write_csv, TABLE, "old.csv/t.csv", "cannot be written"),
        (session.write_csv, TABLE, "t.csv.zst", "cannot be compressed"),
        (session.write_csv, pa.table({"a": [1], "A": [2]}), "old.csv", "differ only in case"),
        (session.write_csv, as_frame("in.csv").convert("a", "integer"), "old.csv", "in.csv:4"),
        (session.write_csv, as_frame("in.csv").filter(col("b") > 0), "old.csv", "no column `b`"),
    ]
    for write, data, path, complaint in refused:
        with pytest.raises(IncqlError, match=complaint):
            write(data, path)
    assert sorted(os.listdir()) == ["folder", "in.csv", "link.csv", "old.csv"]
    assert (Path("old.csv").read_text(), os.listdir("folder")) == ("old", ["precious.txt"])


def test_only_a_delta_table_takes_the_place_of_an_empty_folder(session):
    Path("out").mkdir()
    with pytest.raises(IncqlError, match="no regular file"):
        session.write_csv(TABLE, "out")
    session.write_delta(TABLE.select(["id"]), "out")
    assert (os.listdir(), DeltaTable("out").version()) == (["out"], 0)


def test_if_one_rename_fails_the_earlier_ones_are_taken_back():
    Path("a").write_text("old")
    with pytest.raises(IncqlError), replacing(["a", "b", "c"]) as drafts:
        for draft in drafts[:2]:
            draft.write_text("new")
    assert (os.listdir(), Path("a").read_text()) == (["a"], "old")
