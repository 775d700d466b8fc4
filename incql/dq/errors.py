"""The error of a table that its actions refuse."""

from __future__ import annotations

from incql.ir.errors import IncqlError


class DataQualityProcessingError(IncqlError):
    """A `Fail` was triggered, or a classifier's column is missing or of a wrong type.

    `matching_rows` and `row_count` are None unless it was a `Fail`.
    """

    code = "dq.failed"

    def __init__(
        self,
        message: str,
        *,
        table: str | None = None,
        code: str | None = None,
        matching_rows: int | None = None,
        row_count: int | None = None,
    ) -> None:
        super().__init__(message, code=code)
        self.table = table
        self.matching_rows = matching_rows
        self.row_count = row_count
