"""Asks Great Expectations for its verdicts. Run it with the Python of 0.18, and that of 1.x:

    python -m tests.importers.great_expectations.record

It needs pandas, pyarrow and, for 1.x, SQLAlchemy. A case that starts with `sql` runs on SQLite.
"""

import json
import os
import sqlite3
import tempfile
import warnings
from pathlib import Path

from tests.importers.great_expectations.cases import HERE, LINES, expectation
from tests.importers.seeded_tables import TABLES, arrow

os.environ |= {"GX_ANALYTICS_ENABLED": "false", "GE_USAGE_STATS": "false", "DO_NOT_TRACK": "1"}
warnings.simplefilter("ignore")


def verdict(validate):
    """Such as `fail 3`, with the number of unexpected rows."""
    try:
        found = validate()
    except Exception:
        return "error"
    if (
        not found.result
        and not found.success
        and "raised_exception': True" in str(found.exception_info).replace('": true', "': True")
    ):
        return "error"
    count = found.result.get("unexpected_count") if "element_count" in found.result else None
    return ("pass" if found.success else "fail") + ("" if count is None else f" {count}")


def of_version_1(gx, table, folder):
    from great_expectations.expectations.registry import get_expectation_impl

    context, frame = gx.get_context(mode="ephemeral"), arrow(table).to_pandas()
    context.variables.progress_bars = {"globally": False}
    asset = context.data_sources.add_pandas("frames").add_dataframe_asset(table)
    of_pandas = asset.add_batch_definition_whole_dataframe("all").get_batch({"dataframe": frame})
    path = Path(folder, f"{table}.db")
    with sqlite3.connect(path) as database:
        frame.to_sql("t", database, index=False)
        arrow("ten").to_pandas().to_sql("other", database, index=False)
    source = context.data_sources.add_sqlite("db", connection_string=f"sqlite:///{path}")
    of_sql = source.add_table_asset("t", "t").add_batch_definition_whole_table("all").get_batch()

    def validate(line):
        kind, kwargs = expectation(line)
        batch = of_sql if line.startswith("sql ") else of_pandas
        return batch.validate(get_expectation_impl(kind)(**kwargs))

    return validate


def of_version_0(gx, table, _):
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = {"globally": False}
    validator = context.sources.pandas_default.read_dataframe(arrow(table).to_pandas())

    def validate(line):
        kind, kwargs = expectation(line)
        return getattr(validator, kind.replace("_a_to", "_A_to").replace("than_b", "than_B"))(
            **kwargs
        )

    return validate


def main():
    import great_expectations as gx

    major = gx.__version__[0]
    kept = HERE / f"verdicts_{major}.json"
    known = json.loads(kept.read_text("utf-8")) if kept.exists() else {}
    lines = [line for line in LINES if major == "1" or not line.startswith("sql ")]
    with tempfile.TemporaryDirectory() as folder:
        validators = [
            (of_version_1 if major == "1" else of_version_0)(gx, t, folder) for t in TABLES
        ]
        for line in (line for line in lines if line not in known):
            known[line] = ", ".join(verdict(lambda v=v, line=line: v(line)) for v in validators)
    kept.write_text(json.dumps({line: known[line] for line in lines}, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
