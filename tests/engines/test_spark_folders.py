import pandas as pd
import pytest

from incql import Session, col, has_columns

pytestmark = pytest.mark.xdist_group("spark")


def test_spark_knows_the_columns_of_each_parquet_file(spark, tmp_path):
    pd.DataFrame({"id": [1, 2, 3], "n": [5, 6, 7]}, index=[7, 3, 4]).to_parquet(
        tmp_path / "a.parquet"
    )
    pd.DataFrame({"id": [4]}).to_parquet(tmp_path / "b.parquet")
    checks = [has_columns(["id", "n"], exact=True), col("n") > 0]
    with Session(engine=spark) as session:
        schema, values = session.observe_quality(session.read(tmp_path), checks)
    assert [(v.column, v.file) for v in schema.violations] == [("n", str(tmp_path / "b.parquet"))]
    assert [each.code for each in values.diagnostics] == ["source.missing_column"]


def test_spark_keeps_the_words_for_null_in_csv(spark, tmp_path):
    text = "id,country,n\n1,NA,NA\n2,DE,3\n"
    (tmp_path / "in.csv").write_text(text)
    with Session(engine=spark) as session:
        session.write_csv(session.read(tmp_path / "in.csv"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == text


def test_spark_lets_no_partition_replace_a_column(spark, tmp_path):
    (tmp_path / "x=1").mkdir()
    pd.DataFrame({"x": [-1], "y": [1]}).to_parquet(tmp_path / "x=1" / "a.parquet")
    with Session(engine=spark) as session:
        frame = session.read(tmp_path, hive_partitioning=True)
        [found] = session.observe_quality(frame, [col("x") > 0])
    assert found.status == "unsupported"
