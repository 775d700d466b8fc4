"""Rule sets as the rows of a table, and the versions among those rows."""

from __future__ import annotations

import json
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from datetime import UTC, datetime, timedelta
from typing import Any, TypeGuard, TypeVar

from attrs import frozen

from incql.ir.names import did_you_mean
from incql.storage.configs import VersionedConfig
from incql.storage.dictionaries import Check
from incql.storage.errors import (
    IntegrityError,
    ProgrammingError,
    RuleSetNotFoundError,
    RunConfigNotFoundError,
)
from incql.storage.handler import RuleSetVersion, Store, is_meant, no_such_set, nothing_earlier
from incql.storage.rule_sets import RuleSet

Row = dict[str, Any]
Config = TypeVar("Config", bound=VersionedConfig)
# The rows that agree on these are one save. An older table has none of them, or the first two.
SAVE_COLUMNS = ("created_at", "rule_set_fingerprint", "save_id")
_RULE_COLUMNS = ("name", "criticality", "check", "filter", "user_metadata", "message_expr")
_BEFORE_ALL = datetime.min.replace(tzinfo=UTC)


def in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


@frozen
class Save:
    """The values of `SAVE_COLUMNS` as the table has them, and the number of such rows."""

    created_at: datetime | None
    rule_set_fingerprint: str | None
    save_id: str | None
    row_count: int

    @property
    def moment(self) -> datetime:
        return _BEFORE_ALL if self.created_at is None else in_utc(self.created_at)


def rows_of(rules: RuleSet, run_config_name: str, created_at: datetime) -> list[Row]:
    shared = {
        "run_config_name": run_config_name,
        "created_at": created_at,
        "rule_set_fingerprint": rules.fingerprints.whole,
        "save_id": uuid.uuid4().hex,
        "rule_count": len(rules.checks),
    }
    return [
        {**_columns_of(check), **shared, "rule_fingerprint": fingerprint, "rule_position": place}
        for place, (check, fingerprint) in enumerate(
            zip(rules.checks, rules.fingerprints.rules, strict=True)
        )
    ]


def from_json(cell: Any) -> Any:
    """In older tables, text may stand without its quotes."""
    try:
        return json.loads(cell) if isinstance(cell, str) else cell
    except (ValueError, RecursionError):
        return cell


def is_plain_text(value: object) -> TypeGuard[str]:
    """Whether it is text that nobody could take for JSON."""
    return isinstance(value, str) and from_json(value) is value


def _columns_of(check: Check) -> Row:
    """DQX's columns, and in `rule_options` the JSON of whatever they cannot hold."""
    row: Row = {column: check.get(column) for column in _RULE_COLUMNS}
    options = {key: value for key, value in check.items() if key not in _RULE_COLUMNS}
    # DQX takes a null criticality for a wrong one.
    row["criticality"] = row["criticality"] or "error"
    options |= {} if check.get("criticality") else {"criticality": None}
    metadata, columns = row["user_metadata"] or {}, row["check"].get("for_each_column") or []
    if not all(map(is_plain_text, metadata.values())):
        options["user_metadata"] = metadata
    if row["check"].get("arguments") is None or not all(isinstance(c, str) for c in columns):
        options["check"] = row["check"]
    return {**row, "rule_options": json.dumps(options, ensure_ascii=False) if options else None}


def _check_of(row: Row, place: str) -> Check:
    check = {column: row[column] for column in _RULE_COLUMNS if row.get(column) is not None}
    if isinstance(call := check.get("check"), dict) and not call.get("for_each_column"):
        call.pop("for_each_column", None)
    try:
        check = {**check, **json.loads(row.get("rule_options") or "{}")}
    except (ValueError, TypeError):
        raise IntegrityError(f"{place} has a row whose rule_options is no JSON object") from None
    return {k: v for k, v in check.items() if (k, v) != ("criticality", None)}


def _content(check: Check) -> str:
    """What must be equal for a save to be skipped. A map's order counts inside an argument."""
    call = check["check"] if isinstance(check.get("check"), dict) else {}
    given = call.get("arguments")
    arguments = {k: json.dumps(v) for k, v in given.items()} if isinstance(given, dict) else {}
    whole = {**check, "check": [call.get("function"), call.get("for_each_column"), arguments]}
    return json.dumps({k: v for k, v in whole.items() if v is not None}, sort_keys=True)


def refuse_other_table(columns: Iterable[str], place: str) -> None:
    if "check" not in columns:
        raise ProgrammingError(f"{place} is no table of rules: it has no column `check`")


class Snapshot(ABC):
    """A table of rules at one moment, seen for one run config. `place` names it in messages."""

    def __init__(self, place: str, run_config_name: str) -> None:
        self.place = place
        self.run_config_name = run_config_name

    @abstractmethod
    def _saves(self) -> Iterable[Save]: ...

    @abstractmethod
    def _rows(self, save: Save) -> list[Row]: ...

    @abstractmethod
    def _run_config_names(self) -> Iterable[str]: ...

    def _latest_first(self) -> list[Save]:
        return sorted(
            self._saves(),
            key=lambda save: (save.moment, save.rule_set_fingerprint or "", save.save_id or ""),
            reverse=True,
        )

    def _existing_saves(self) -> list[Save]:
        if saves := self._latest_first():
            return saves
        name, names = self.run_config_name, sorted(self._run_config_names())
        raise no_such_run_config(self.place, name, names)

    def _checks(self, save: Save) -> list[Check]:
        rows = sorted(self._rows(save), key=lambda row: row.get("rule_position") or 0)
        if (saved := rows[0].get("rule_count")) not in (None, len(rows)):
            raise IntegrityError(
                f"{self.place}: the rule set {save.rule_set_fingerprint} was saved with "
                f"{saved:,} rows and has {len(rows):,}; save it again"
            )
        return [_check_of(row, self.place) for row in rows]

    def _fingerprint(self, save: Save) -> str:
        return (
            save.rule_set_fingerprint or RuleSet(self._checks(save), self.place).fingerprints.whole
        )

    def history(self) -> list[RuleSetVersion]:
        return [
            RuleSetVersion(self._fingerprint(save), save.created_at and save.moment, save.row_count)
            for save in self._existing_saves()
        ]

    def checks(self, wanted: str | None) -> list[Check]:
        saves = self._existing_saves()
        if wanted is not None:
            saves = [save for save in saves if is_meant(self._fingerprint(save), wanted)]
            if not saves:
                raise no_such_set(f"run config `{self.run_config_name}` of {self.place}", wanted)
            if len({self._fingerprint(save) for save in saves}) > 1:
                raise RuleSetNotFoundError(f"several fingerprints start with `{wanted}`")
        return self._checks(saves[0])

    def previous_checks(self) -> list[Check]:
        saves = self._existing_saves()
        if len(saves) < 2:
            raise nothing_earlier(self.place)
        return self._checks(saves[1])

    def rows_to_save(self, rules: RuleSet) -> list[Row]:
        """No rows where the set equals the latest."""
        saves, now = self._latest_first(), datetime.now(UTC)
        if saves and self._equals(saves[0], rules):
            return []
        # The new set must be the latest, even where the last writer's clock ran ahead.
        after = saves[0].moment + timedelta(microseconds=1) if saves else now
        return rows_of(rules, self.run_config_name, max(now, after))

    def _equals(self, save: Save, rules: RuleSet) -> bool:
        if save.rule_set_fingerprint != rules.fingerprints.whole:
            return False
        try:
            return list(map(_content, self._checks(save))) == list(map(_content, rules.checks))
        except IntegrityError:
            return False


def no_such_run_config(place: str, name: str, names: Sequence[str]) -> RunConfigNotFoundError:
    listed = ", ".join(f"`{each}`" for each in names[:12]) or "none"
    hint = did_you_mean(name, names) or f"it has {listed}"
    return RunConfigNotFoundError(f"{place} has no run config `{name}`", hint=hint)


class TableStore(Store[Config]):
    @abstractmethod
    def _snapshot(self, config: Config) -> AbstractContextManager[Snapshot]: ...

    def _read(self, config: Config) -> RuleSet:
        with self._snapshot(config) as table:
            checks = table.checks(wanted := config.rule_set_fingerprint)
        rules = RuleSet(checks, table.place)
        # Rows that DQX wrote have fingerprints of its own making, which cannot be checked.
        is_ours = all("format_version" in check for check in checks)
        if wanted is not None and is_ours and not is_meant(rules.fingerprints.whole, wanted):
            raise IntegrityError(f"{table.place}: the rule set {wanted} was edited after its save")
        return rules

    def _read_previous(self, config: Config) -> RuleSet:
        with self._snapshot(config) as table:
            return RuleSet(table.previous_checks(), table.place)

    def _history(self, config: Config) -> list[RuleSetVersion]:
        with self._snapshot(config) as table:
            return table.history()
