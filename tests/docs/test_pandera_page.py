"""The examples' test runs the page on pandas, and this runs it on Polars."""

from tests.docs.test_examples import ROOT, outcome


def test_it_runs_on_polars(tmp_path):
    text = (ROOT / "docs" / "pandera.md").read_text("utf-8")
    text = text.replace("from pandas import DataFrame", "from polars import DataFrame")
    text += '\n```python\nassert type(bad).__module__.startswith("polars")\n```\n'
    (tmp_path / "page.md").write_text(text, "utf-8")
    done = outcome(tmp_path / "page.md", tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
