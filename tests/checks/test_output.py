import pyarrow as pa
import pytest

from incql import col
from incql.frame.inputs import as_frame
from incql.plan.output import with_real_strays
from incql.runtime.collect import bind_whole, collect


@pytest.mark.parametrize(
    ("cells", "collected"),
    [(["1", "2.5", None], [1.0, 2.5, None]), (["1.5", "n/k", None], ["1.5", "n/k", None])],
)
def test_a_converted_column_is_text_only_if_a_cell_is_stray(session, cells, collected):
    frame = as_frame(pa.table({"s": cells})).select(col("s").to_number())
    with session._run() as run:
        table = collect(run, with_real_strays(bind_whole(run, frame), run.fetch)).data
    assert table.column(0).to_pylist() == collected
