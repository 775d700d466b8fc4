"""The states of files, which a history keeps for incremental runs."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from datetime import date

from incql.history.database import transaction
from incql.history.store import period_text


class HistoryStates:
    def __init__(self, location: str, period: date) -> None:
        self._location, self._period = location, period_text(period)

    def records(self, source: str) -> Mapping[str, str]:
        with transaction(self._location) as database:
            rest = "WHERE source_key = ?"
            return dict(database.select("incql_states", "file_key, states", rest, source))

    def replace(self, source: str, records: Mapping[str, str], gone: Collection[str]) -> None:
        """The source's period is that of its last use, so pruning takes only what is unused."""
        with transaction(self._location, to_write=True) as database:
            for file in gone:
                remove = "DELETE FROM incql_states WHERE source_key = ? AND file_key = ?"
                database.execute(remove, source, file)
            rows = ((source, file, text) for file, text in records.items())
            database.put("incql_states", "source_key, file_key", "states", rows)
            database.put("incql_sources", "source_key", "period", [(source, self._period)])
