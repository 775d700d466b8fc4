"""A session's methods that reach an engine's own tables."""

from __future__ import annotations

from typing import Any

from incql.engines.belonging import DUCKDB_NAME
from incql.engines.protocol import HasNativeFrames
from incql.frame.inputs import as_frame
from incql.frame.lazy import LazyFrame
from incql.ir.catalog import CatalogTable
from incql.ir.errors import UnsupportedError
from incql.ir.relations import Scan
from incql.plan.output import as_deliverable, output_query
from incql.runtime.collect import bind_whole
from incql.session.base import SessionBase


class Native(SessionBase):
    def table(self, name: str) -> LazyFrame:
        """A table or view of Spark's catalog or of the PostgreSQL database."""
        title = self._choice.title
        return LazyFrame(Scan(CatalogTable(name, None if title == DUCKDB_NAME else title)))

    def to_native(self, data: Any) -> Any:
        """The relation as a lazy Spark DataFrame."""
        with self._run() as run:
            if not isinstance(run.engine, HasNativeFrames):
                raise UnsupportedError(
                    "to_native() needs a session on Spark; collect() gives an Arrow table",
                    code="engine.unsupported",
                )
            relation = as_deliverable(bind_whole(run, as_frame(data)), run.fetch)
            names = list(relation.columns.by_name)
            query = output_query(relation, [f"incql_out_{index}" for index in range(len(names))])
            return run.engine.to_native(run.sql(query), names)
