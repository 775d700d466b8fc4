"""What goes wrong with a rule set or its store."""

from __future__ import annotations

from collections.abc import Sequence

from attrs import frozen

from incql.ir.errors import IncqlError


@frozen
class CheckFault:
    """One fault of a rule set. `rule` counts from 1; `key` is a path such as `check.function`."""

    message: str
    rule: int | None = None
    key: str | None = None
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        source = ":".join(str(part) for part in (self.file, self.line) if part is not None)
        parts = (source, self.rule and f"rule {self.rule}", self.key, self.message)
        return ": ".join(part for part in parts if part)


class InvalidCheckError(IncqlError, ValueError):
    """Rules that cannot be parsed or make no sense. `faults` lists them all."""

    code = "storage.invalid_check"

    def __init__(self, faults: Sequence[CheckFault]) -> None:
        heading = [f"the rule set has {len(faults):,} faults"] if len(faults) > 1 else []
        super().__init__("\n  ".join([*heading, *map(str, faults)]))
        self.faults = tuple(faults)


class EmptyRuleSetError(InvalidCheckError):
    """A set with no rules, which would pass anything."""

    code = "storage.empty_set"

    def __init__(self, source: str | None = None) -> None:
        super().__init__([CheckFault("the rule set is empty", file=source)])


class InvalidConfigError(IncqlError, ValueError):
    """A location, mode or setting that makes no sense."""

    code = "storage.invalid_config"


class RunConfigNotFoundError(InvalidConfigError):
    """The store exists, and has no such run config."""

    code = "storage.run_config_not_found"


class RuleSetNotFoundError(InvalidConfigError):
    """The run config exists, and has no set with that fingerprint."""

    code = "storage.rule_set_not_found"


class UnsafeSqlQueryError(InvalidConfigError):
    """A table's name that cannot be put in a statement."""

    code = "storage.unsafe_sql"


class NotFound(IncqlError):
    """The store does not exist."""

    code = "storage.not_found"


class ChecksFileNotFoundError(NotFound, FileNotFoundError):
    """A local file that does not exist."""


class ChecksFileExistsError(IncqlError, FileExistsError):
    """A file that holds other rules, and was not to be overwritten."""

    code = "storage.file_exists"


class CheckDownloadError(IncqlError):
    """A file that exists and could not be fetched."""

    code = "storage.download_failed"


class DatabaseError(IncqlError):
    """A table's store refused a statement."""

    code = "storage.database"


class OperationalError(DatabaseError):
    """A store that cannot be reached, locked or written."""


class IntegrityError(DatabaseError):
    """Rows that break a constraint of the table, or a saved set that has lost rows."""


class ProgrammingError(DatabaseError):
    """A table that is no table of rules, or a missing privilege."""
