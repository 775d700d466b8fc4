"""Writes verdicts.json: the rows that DQX itself flags under each rule of `cases`.

Run `python -m tests.importers.dqx.write_verdicts` with `databricks-labs-dqx` installed.
"""

import json
import tempfile
from importlib.metadata import version
from pathlib import Path
from unittest.mock import MagicMock

from databricks.labs.dqx.checks_storage import DataFrameConverter as TheirConverter
from databricks.labs.dqx.engine import DQEngineCore
from databricks.sdk import WorkspaceClient
from pyspark.sql import SparkSession

from incql.storage import DataFrameConverter
from tests.importers.dqx import cases
from tests.support.servers import loopback_settings

_AT_ONCE = 10


def flagged(spark):
    engine = DQEngineCore(MagicMock(spec=WorkspaceClient), spark)  # It reaches no workspace.
    table, other = map(spark.createDataFrame, (cases.TABLE, cases.OTHER))
    rules = [
        {"name": cases.key_of(*each), **cases.rule_of(*each)}
        for each in (*cases.BY_ROW, *cases.BY_VERDICT)
    ]
    found = {rule["name"]: [] for rule in rules}
    for start in range(0, len(rules), _AT_ONCE):
        batch = rules[start : start + _AT_ONCE]
        checked = engine.apply_checks_by_metadata(table, batch, ref_dfs={"other": other})
        for row in checked.select("row", "_errors").orderBy("row").collect():
            for error in row["_errors"] or ():
                assert not error.skipped, error
                found[error.name].append(row["row"])
    return found


def shared_rows(spark):
    """DQX's rows for the shared rules, once it has read ours as those rules."""
    ours = TheirConverter.from_dataframe(DataFrameConverter.to_dataframe(spark, cases.SHARED))
    assert ours == [{"criticality": "error", **each} for each in cases.SHARED], ours
    rows = TheirConverter.to_dataframe(spark, cases.SHARED).drop("created_at").collect()
    return [row.asDict(recursive=True) for row in rows]


def main():
    with tempfile.TemporaryDirectory() as folder:
        settings = {**loopback_settings(Path(folder)), "spark.sql.session.timeZone": "UTC"}
        settings["spark.sql.legacy.timeParserPolicy"] = "CORRECTED"
        spark = SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
        found = {"dqx": version("databricks-labs-dqx"), "spark": spark.version}
        found["rows"] = shared_rows(spark)
        verdicts = [f"  {json.dumps(k)}: {json.dumps(v)}" for k, v in flagged(spark).items()]
    text = json.dumps(found)[:-1] + ', "flagged": {\n' + ",\n".join(verdicts) + "\n}}\n"
    Path(__file__).with_name("verdicts.json").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
