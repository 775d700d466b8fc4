"""The public names, which `incql` gives out on first use."""

import incql.checks.condition_methods  # noqa: F401
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies, sql_condition
from incql.checks.catalogue.counts import group_row_count, no_rows, null_rate, row_count
from incql.checks.catalogue.drift import no_drift
from incql.checks.catalogue.history import no_anomaly, schema_unchanged
from incql.checks.catalogue.imported import sql_check, unsupported
from incql.checks.catalogue.keys import determines, primary_key, references, unique, unique_rows
from incql.checks.catalogue.leakage import no_leakage, no_overlap, not_after
from incql.checks.catalogue.order import disjoint_ranges, fresh, monotonic, no_gaps
from incql.checks.catalogue.pairs import (
    cross_relation_equal,
    cross_relation_row_count_equal,
    cross_relation_rows_equal,
)
from incql.checks.catalogue.presence import is_absent, not_empty, not_null
from incql.checks.catalogue.schema import has_columns, has_schema
from incql.checks.catalogue.text import does_not_match, has_format, length_between, matches
from incql.checks.catalogue.values import (
    between,
    close_to,
    covers,
    finite,
    has_type,
    no_outliers,
    none_of,
    not_between,
    not_nan,
    one_of,
)
from incql.checks.enums import (
    QualityAssertionKind,
    QualityAssertionMode,
    QualityAssertionScope,
    QualityObservationStatus,
)
from incql.checks.gate import GateResult, QualityGateError, gate
from incql.checks.leakage import FeatureLeakage, LeakageVerdict
from incql.checks.observation import QualityMetric, QualityObservation, Violation
from incql.checks.observations import Observations
from incql.checks.python_checks import python_check
from incql.checks.registry import define_check
from incql.explore.records import (
    ColumnProfile,
    DuplicateGroup,
    DuplicateReport,
    HistogramBin,
    LeakageReport,
    TableProfile,
    TimingReport,
    ValueCount,
)
from incql.frame.column import ColumnExpr, col, lit
from incql.frame.lazy import LazyFrame
from incql.frame.selectors import columns
from incql.ir.diagnostics import (
    ExecutionDiagnostic,
    ExecutionObservation,
    QualityAssertionSeverity,
    SemanticTarget,
)
from incql.ir.errors import (
    DeclarationError,
    EngineError,
    IncqlError,
    PlanError,
    QualityWarning,
    ScriptError,
    SourceError,
    UnsupportedError,
)
from incql.report.formats import render_report
from incql.runtime.splitting import QualitySplit, QuarantineError
from incql.session.guards import checked, validate
from incql.session.importing import import_checks
from incql.session.scripts import parse_quality, run_script
from incql.session.session import Session

__all__ = [
    "ColumnExpr",
    "ColumnProfile",
    "DeclarationError",
    "DuplicateGroup",
    "DuplicateReport",
    "EngineError",
    "ExecutionDiagnostic",
    "ExecutionObservation",
    "FeatureLeakage",
    "GateResult",
    "HistogramBin",
    "IncqlError",
    "LazyFrame",
    "LeakageReport",
    "LeakageVerdict",
    "Observations",
    "PlanError",
    "QualityAssertion",
    "QualityAssertionKind",
    "QualityAssertionMode",
    "QualityAssertionScope",
    "QualityAssertionSeverity",
    "QualityGateError",
    "QualityMetric",
    "QualityObservation",
    "QualityObservationStatus",
    "QualitySplit",
    "QualityWarning",
    "QuarantineError",
    "ScriptError",
    "SemanticTarget",
    "Session",
    "SourceError",
    "TableProfile",
    "TimingReport",
    "UnsupportedError",
    "ValueCount",
    "Violation",
    "between",
    "checked",
    "close_to",
    "col",
    "columns",
    "covers",
    "cross_relation_equal",
    "cross_relation_row_count_equal",
    "cross_relation_rows_equal",
    "define_check",
    "determines",
    "disjoint_ranges",
    "does_not_match",
    "finite",
    "fresh",
    "gate",
    "group_row_count",
    "has_columns",
    "has_format",
    "has_schema",
    "has_type",
    "import_checks",
    "is_absent",
    "length_between",
    "lit",
    "matches",
    "monotonic",
    "no_anomaly",
    "no_drift",
    "no_gaps",
    "no_leakage",
    "no_outliers",
    "no_overlap",
    "no_rows",
    "none_of",
    "not_after",
    "not_between",
    "not_empty",
    "not_nan",
    "not_null",
    "null_rate",
    "one_of",
    "parse_quality",
    "primary_key",
    "python_check",
    "references",
    "render_report",
    "row_count",
    "run_script",
    "satisfies",
    "schema_unchanged",
    "sql_check",
    "sql_condition",
    "unique",
    "unique_rows",
    "unsupported",
    "validate",
]
