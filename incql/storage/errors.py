"""What goes wrong with a store of rules."""

from __future__ import annotations

from incql.ir.errors import IncqlError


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
