"""What the analyses return. A statistic that does not exist, or is withheld, is None."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import timedelta
from typing import Any

from attrs import field, frozen

from incql.checks.leakage import FeatureLeakage, LeakageMethod, LeakageVerdict
from incql.checks.observation import Violation
from incql.ir.diagnostics import ExecutionDiagnostic
from incql.ir.display import Displayed


@frozen
class ValueCount:
    value: Any
    count: int


@frozen
class HistogramBin:
    """The values from `low` up to but without `high`. The last bin has its `high` too."""

    low: Any
    high: Any
    count: int


@frozen(kw_only=True)
class ColumnProfile:
    """Each row is one of null, NaN, an infinity, a stray cell or finite.

    Statistics are of the finite values. In a column of text every value is finite, even one
    that strays from `main_type`.
    """

    name: str
    type: str
    # What most cells are. It differs from `type` for text that holds numbers or dates.
    main_type: str
    n_rows: int
    n_null: int
    null_fraction: float | None
    n_finite: int
    n_distinct_finite: int
    n_nan: int = 0
    n_pos_inf: int = 0
    n_neg_inf: int = 0
    n_zero: int = 0
    n_negative: int = 0
    n_positive: int = 0
    n_stray: int = 0
    n_blank: int = 0
    min: Any = None
    max: Any = None
    mean: float | None = None
    stddev: float | None = None
    q1: Any = None
    median: Any = None
    q3: Any = None
    monotonic_direction: int | None = None
    min_length: int | None = None
    max_length: int | None = None
    mean_length: float | None = None
    most_common: list[ValueCount] = field(factory=list)
    histogram: list[HistogramBin] = field(factory=list)
    # The addresses of the first `max_reports` stray cells.
    strays: list[Violation] = field(factory=list)

    @property
    def quartiles(self) -> tuple[Any, Any, Any] | None:
        return None if self.median is None else (self.q1, self.median, self.q3)


@frozen(kw_only=True)
class TableProfile:
    relation: str
    n_rows: int
    columns: dict[str, ColumnProfile]
    approximate: bool
    redacted: bool
    diagnostics: list[ExecutionDiagnostic]

    @property
    def null_counts(self) -> dict[str, int]:
        return {name: column.n_null for name, column in self.columns.items()}

    @property
    def distinct_counts(self) -> dict[str, int]:
        return {name: column.n_distinct_finite for name, column in self.columns.items()}

    @property
    def all_absent_columns(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.n_null == self.n_rows]

    @property
    def constant_columns(self) -> list[str]:
        """The columns that hold one finite value and, but for nulls, nothing else."""
        return [
            name
            for name, column in self.columns.items()
            if column.n_distinct_finite == 1 and column.n_finite + column.n_null == self.n_rows
        ]


@frozen(kw_only=True)
class DuplicateGroup:
    size: int
    # The key's parts as text.
    key: dict[str, str | None] | None
    # Its first row.
    row: int | None
    file: str | None
    line: int | None


@frozen(kw_only=True)
class DuplicateReport(Displayed):
    relation: str
    key: list[str]
    decimals: int | None
    n_rows: int
    # Distinct keys, and those of them that more than one row has.
    n_groups: int
    n_duplicate_groups: int
    # The rows that could be removed: all of a group but one.
    n_duplicate_rows: int
    largest_group_size: int
    n_null_key_rows: int
    # Rows whose key is computed from a cell that does not convert.
    n_unreadable_key_rows: int
    # The first row that repeats an earlier one.
    first_duplicate_row: int | None
    first_duplicate_file: str | None
    first_duplicate_line: int | None
    groups: list[DuplicateGroup]
    reports_truncated: bool
    redacted: bool
    diagnostics: list[ExecutionDiagnostic]

    @property
    def duplicate_group_first_rows(self) -> list[int | None]:
        return [group.row for group in self.groups]

    @property
    def duplicate_group_sizes(self) -> list[int]:
        return [group.size for group in self.groups]


@frozen(kw_only=True)
class LeakageReport(Mapping[str, FeatureLeakage], Displayed):
    """The report on each feature, by its name."""

    relation: str
    target: str
    correlation_threshold: float
    equality_threshold: float
    method: LeakageMethod = "linear"
    score_threshold: float | None = None
    features: dict[str, FeatureLeakage]
    redacted: bool
    diagnostics: list[ExecutionDiagnostic]

    def __getitem__(self, name: str) -> FeatureLeakage:
        return self.features[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.features)

    def __len__(self) -> int:
        return len(self.features)


@frozen(kw_only=True)
class TimingReport(Displayed):
    relation: str
    feature_time: str
    target_time: str
    verdict: LeakageVerdict
    proven_future_information: bool
    n_rows: int
    n_compared: int
    # Rows that a NaN or a cell that does not convert keeps from being compared.
    n_unreadable_rows: int
    n_future_rows: int
    n_simultaneous_rows: int
    n_unrepresentable_lead_rows: int
    first_future_row: int | None
    first_future_file: str | None
    first_future_line: int | None
    # A number for numbers, and a span for times.
    max_future_lead: float | timedelta | None
    temporal_checked: bool = True
    redacted: bool
    diagnostics: list[ExecutionDiagnostic]
