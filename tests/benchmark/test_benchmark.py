import pytest

from tests.benchmark import data
from tests.benchmark.__main__ import main

TINY = ["--scale", "0.02", "--rounds", "0", "--no-peers"]


def test_every_contender_finds_the_planted_faults(tmp_path, capsys):
    main([str(tmp_path), *TINY, "--only", "files"])
    planted = data.planted_counts(data.lineitem(tmp_path, 0.02))
    assert (planted["returnflag_known"], planted["key_unique"]) == (7, 200)
    assert "IncQL, ten addresses" in capsys.readouterr().out


def test_a_wrong_count_stops_the_benchmark(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "planted_counts", lambda _: {"key_unique": 1})
    with pytest.raises(SystemExit, match="Tuned SQL has wrong counts"):
        main([str(tmp_path), *TINY, "--only", "files"])


def test_the_text_files_have_the_planted_faults(tmp_path, capsys):
    main([str(tmp_path), "--scale", "0.004", "--rounds", "0", "--only", "text"])
    assert capsys.readouterr().out.count("| The same with") == 5
