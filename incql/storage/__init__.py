"""Rule sets as data: in files, in versioned tables, and in DQX's rule files."""

from incql.importers.faults import CheckFault, EmptyRuleSetError, InvalidCheckError
from incql.storage.by_location import checks_history, load_checks, save_checks
from incql.storage.configs import (
    BaseChecksStorageConfig,
    DatabaseChecksStorageConfig,
    FileChecksStorageConfig,
    InstallationChecksStorageConfig,
    LakebaseChecksStorageConfig,
    RunConfig,
    TableChecksStorageConfig,
    VolumeFileChecksStorageConfig,
    WorkspaceFileChecksStorageConfig,
)
from incql.storage.databases import DatabaseChecksStorageHandler, LakebaseChecksStorageHandler
from incql.storage.dataframes import DataFrameConverter
from incql.storage.errors import (
    CheckDownloadError,
    DatabaseError,
    IntegrityError,
    InvalidConfigError,
    NotFound,
    OperationalError,
    ProgrammingError,
    RuleSetNotFoundError,
    RunConfigNotFoundError,
    UnsafeSqlQueryError,
)
from incql.storage.factory import (
    BaseChecksStorageHandlerFactory,
    ChecksStorageHandlerFactory,
    InstallationChecksStorageHandler,
)
from incql.storage.files import (
    FileChecksStorageHandler,
    VolumeFileChecksStorageHandler,
    WorkspaceFileChecksStorageHandler,
)
from incql.storage.handler import ChecksStorageHandler, RuleSetVersion
from incql.storage.installation import load_run_config
from incql.storage.locations import is_table_location
from incql.storage.rule_sets import (
    checks_from_dicts,
    checks_to_dicts,
    rule_set_fingerprint,
    validate_checks,
)
from incql.storage.tables import TableChecksStorageHandler

__all__ = [
    "BaseChecksStorageConfig",
    "BaseChecksStorageHandlerFactory",
    "CheckDownloadError",
    "CheckFault",
    "ChecksStorageHandler",
    "ChecksStorageHandlerFactory",
    "DataFrameConverter",
    "DatabaseChecksStorageConfig",
    "DatabaseChecksStorageHandler",
    "DatabaseError",
    "EmptyRuleSetError",
    "FileChecksStorageConfig",
    "FileChecksStorageHandler",
    "InstallationChecksStorageConfig",
    "InstallationChecksStorageHandler",
    "IntegrityError",
    "InvalidCheckError",
    "InvalidConfigError",
    "LakebaseChecksStorageConfig",
    "LakebaseChecksStorageHandler",
    "NotFound",
    "OperationalError",
    "ProgrammingError",
    "RuleSetNotFoundError",
    "RuleSetVersion",
    "RunConfig",
    "RunConfigNotFoundError",
    "TableChecksStorageConfig",
    "TableChecksStorageHandler",
    "UnsafeSqlQueryError",
    "VolumeFileChecksStorageConfig",
    "VolumeFileChecksStorageHandler",
    "WorkspaceFileChecksStorageConfig",
    "WorkspaceFileChecksStorageHandler",
    "checks_from_dicts",
    "checks_history",
    "checks_to_dicts",
    "is_table_location",
    "load_checks",
    "load_run_config",
    "rule_set_fingerprint",
    "save_checks",
    "validate_checks",
]
