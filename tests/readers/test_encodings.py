"""Bytes as text, for data, scripts and rule files."""

import bz2
import gzip
import lzma

import pytest

from incql import IncqlError, col
from incql.readers.decoding import encoding_of, text_of

TEXT = "id,name\n1,Zoë\n2,€ 5 – Müller\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_data_and_scripts_decode_alike(read, encoding):
    assert text_of(TEXT.encode(encoding)) == TEXT
    assert read(TEXT.encode(encoding))["name"] == ["Zoë", TEXT.split(",")[-1].strip()]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_the_only_telling_character_may_come_late(read, encoding):
    assert read(("name\n" + "abcdefghi\n" * 150_000 + "é\n").encode(encoding))["name"][-1] == "é"


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le", "utf-32"])
@pytest.mark.parametrize("text", ["id,name\n1,Ann\n", '"é","b"\n1,2\n3,4\n'])
def test_wide_text_is_known_whatever_its_first_line(encoding, text):
    assert text_of(text.encode(encoding)) == text


@pytest.mark.parametrize("first", ["Café", "CAFÉ®"])
def test_cp1252_that_is_utf8_in_places(read, first):
    names = [first, "NESTLÉ®", "Müller", "Zoë", "Åsa"]
    assert read("\n".join(["name", *names]).encode("cp1252")) == {"name": names}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-16-be"])
def test_a_character_may_span_two_chunks(encoding):
    whole = ("name\n" * 9 + "😀\nmore\n" * 3).encode(encoding)
    for size in range(24, 110, 2):
        chunks = [whole[at : at + size] for at in range(0, len(whole), size)]
        assert encoding_of(chunks) == encoding


@pytest.mark.parametrize(
    ("text", "line"),
    [("s\nZoë caf?\nx\n", 2), ("s\ncaf?\nna?ve\nZoë\nÅsa\n", 2), ("\ufeffcaf?\nna?ve\n", 1)],
)
def test_bad_bytes_among_the_first_characters_make_no_cp1252(read, text, line):
    with pytest.raises(IncqlError, match=f"line {line}: it is not utf-8"):
        read(text.encode().replace(b"?", b"\xe9"))


def test_one_line_of_json_with_a_bad_byte(read):
    with pytest.raises(IncqlError, match="line 1: it is not utf-8"):
        read('[{"s": "Zoë"}, {"s": "caf?"}]'.encode().replace(b"?", b"\xe9"), "t.json")


@pytest.mark.parametrize("line", [2, 3, 5])
def test_utf8_with_a_bad_byte_names_its_line(read, line):
    lines = [text.encode() for text in ("name", "Zoë", "Åsa", "Müller")]
    lines.insert(line - 1, b"caf\xe9")
    with pytest.raises(IncqlError, match=f"line {line}: it is not utf-8"):
        read(b"\n".join(lines) + b"\n")
    with pytest.raises(IncqlError, match=f"line {line} is not utf-8"):
        text_of(b"\n".join(lines))


@pytest.mark.parametrize(
    "check",
    [
        '.city != "Łódź"',
        'none_of(.city, ["a", "Łódź"])',
        'not contains(.city, "ź")',
        '.id < 0 WHERE .city == "Łódź"',
        r'not is_match(.city, "\\u0141.*")',
        'count_if(.city == "Łódź") == 0',
        'has_columns(["Łódź"])',
        'not_null(."Łódź")',
    ],
)
def test_text_that_a_guess_cannot_spell_is_refused(saved, answer, said, check):
    path = saved("id,city\n1,Łódź\n2,Kraków\n".encode("cp1250"))
    assert answer(path, check) == "errored"
    assert "--encoding" in said(path, check)


def test_the_guess_stops_nothing_else(saved, answer, observe, session):
    path = saved("id,city\n1,Łódź\n2,Kraków\n".encode("cp1250"))
    assert answer(path, '.city != "Kraków"') == [3]
    assert answer(path, '.city != "Łódź"', encoding="cp1250") == [2]
    assert answer(path, '.city != "Łódź"', encoding="cp1252") == "passed"
    assert answer(path, 'not_null(.city).message("城市")') == "passed"
    [seen] = observe(session.read(path).filter(col("city") == "Łódź"), ".id < 0")
    assert seen.status == "errored"


def test_the_guess_is_minded_in_json_and_in_one_file_of_a_folder(saved, answer):
    assert answer(saved('{"s": "完成"}'.encode("gbk"), "t.jsonl"), '.s != "完成"') == "errored"
    saved("s\n完成\n", "d/a.csv"), saved("s\n取消\n".encode("gbk"), "d/b.csv")
    assert answer("d", '.s != "取消"') == "errored"


@pytest.mark.parametrize(("suffix", "pack"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_a_packed_file_is_read_to_its_end_or_refused(read, suffix, pack):
    parts = pack.compress(b"n\n1\n") + pack.compress(b"2\n")
    assert read(parts, f"t.csv.{suffix}") == {"n": [1, 2]}
    with pytest.raises(IncqlError, match="truncated or damaged"):
        read(parts[:-5], f"t.csv.{suffix}")
