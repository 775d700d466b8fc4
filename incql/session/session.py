"""The public `Session`, which only delegates."""

from __future__ import annotations

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self, Unpack

import incql.checks.catalogue
import incql.report.views  # noqa: F401  (these two register the kinds, and the views of a run)
from incql.checks import arguments
from incql.checks.catalogue.history import no_anomaly
from incql.checks.drift import MAX_DISTANCE, DriftMethod
from incql.checks.history import AnomalyDirection
from incql.checks.leakage import CORRELATION_THRESHOLD, EQUALITY_THRESHOLD, LeakageMethod
from incql.checks.observations import Observations
from incql.checks.suite import Checks, as_suite
from incql.checks.trends import Period
from incql.engines.ownership import DUCKDB_NAME
from incql.frame.column import ColumnExpr, FieldsLike
from incql.frame.lazy import LazyFrame, as_frame
from incql.ir.catalog import CatalogTable
from incql.ir.errors import DeclarationError, in_context
from incql.ir.relations import Scan
from incql.ir.types import Schema
from incql.plan.needs import Needs
from incql.readers.options import (
    CsvOptions,
    DeltaOptions,
    IcebergOptions,
    JsonOptions,
    ParquetOptions,
    ReaderOptions,
    SheetOptions,
)
from incql.runtime.collect import (
    ObservedCollection,
    collect,
    to_native,
    warn_of_lost_rows,
    whole_relation,
)
from incql.runtime.observing import observe
from incql.runtime.options import (
    GivenTo,
    Options,
    RunOptions,
    SessionOptions,
    call_options,
    options_for,
)
from incql.runtime.remembering import History, StateStore
from incql.runtime.routing import violating
from incql.runtime.run import Run, Runner
from incql.runtime.tasks import Job
from incql.runtime.writing import (
    Write,
    declared_write,
    refuse_unwritable,
    relations_to_write,
    warnings_of,
    write_all,
)
from incql.session.readers import any_frame, file_frame, iceberg_frame, reader

if TYPE_CHECKING:
    import pyarrow as pa

    from incql.dq import DataQuality
    from incql.explore.drift import DriftReport
    from incql.explore.records import DuplicateReport, LeakageReport, TableProfile, TimingReport
    from incql.runtime.splitting import QualitySplit

PathLike = str | os.PathLike[str]
_SIGNATURE = inspect.Signature(
    [
        inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY),
        *(
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option.default)
            for name, option in options_for(GivenTo.SESSION).items()
        ),
    ]
)


def _job(relations: Sequence[object], assertions: Checks) -> Job:
    return Job(tuple(map(as_frame, relations)), tuple(as_suite(assertions)))


def _open_history(run: Run, needs: Needs) -> History:
    from incql.history.recording import RunHistory

    return RunHistory(run, needs)


def _open_states(location: str, period: date) -> StateStore:
    from incql.history.states import HistoryStates

    return HistoryStates(location, period)


def runner_of(session: Session) -> Runner:
    """For the front ends of this package, which make runs of their own."""
    return session._runner


class Session:
    """Reads relations and observes assertions on them. It needs no account or configuration.

    `engine` is a Spark session, "spark" with a `master`, a database's URL, or a DuckDB file or
    connection; by default, DuckDB. `connections` names more of them, for `table` and `sql`.
    `now` fixes the instant that `now()` gives, and `timezone` is the zone of times that have
    no offset. `max_reports` caps the addresses of each check. `threads` and `memory_limit`
    bound DuckDB; `max_rows`, `max_fetch` and `timeout` a run. With `redact`, no cell's value
    reaches an observation or an error. `optimize=False` switches off the planner's passes.

    `data` is a LazyFrame, a path, an Arrow, pandas, Polars or DuckDB table, a Series, a dict of
    columns or a list of dicts. A reader's `path` is a file, a folder, a glob, an `s3://` path, or
    `-` for standard input. A writer replaces its target only once the new one is complete.
    """

    def __init__(self, **options: Unpack[SessionOptions]) -> None:
        given: dict[str, Any] = {**options}
        for name in given.keys() - _SIGNATURE.parameters.keys():
            raise TypeError(f"Session() got an unexpected keyword argument {name!r}")
        self._runner = Runner(Options(**given), _open_history, _open_states)

    __init__.__signature__ = _SIGNATURE  # type: ignore[attr-defined]

    @classmethod
    def default(cls) -> Self:
        """A new session on DuckDB, with every option at its default."""
        return cls()

    def close(self) -> None:
        """Release the engine and its temporary folder. Using the session again starts a new one."""
        self._runner.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @reader(None)
    def read(self, path: Any, **options: Unpack[ReaderOptions]) -> LazyFrame:
        """A file of any known format, chosen by its name and content, or a table in memory.

        An option that the format does not have is an error. `table` chooses in a DuckDB file.
        Given a plain read of a file, such as `DATA`, it adds the options that the file can take.
        """
        return any_frame(path, options)

    @reader("csv")
    def read_csv(self, path: PathLike, **options: Unpack[CsvOptions]) -> LazyFrame:
        """Delimited text, typed from all its rows. Each option overrides one guess."""
        return file_frame(path, "csv", options)

    @reader("parquet")
    def read_parquet(self, path: PathLike, **options: Unpack[ParquetOptions]) -> LazyFrame:
        """A Parquet file, or a folder or glob of them, united by column name."""
        return file_frame(path, "parquet", options)

    @reader("json")
    def read_json(self, path: PathLike, **options: Unpack[JsonOptions]) -> LazyFrame:
        """An array of objects, or JSON Lines. A key that a record lacks is null there."""
        return file_frame(path, "json", options)

    @reader("excel")
    def read_excel(
        self, path: PathLike, sheet: str | int | None = None, **options: Unpack[SheetOptions]
    ) -> LazyFrame:
        """One sheet of a workbook, by its name or its place from 0."""
        return file_frame(path, "excel", {**options, "sheet": sheet})

    @reader("delta")
    def read_delta(self, path: PathLike, **options: Unpack[DeltaOptions]) -> LazyFrame:
        """A Delta table, as it is now or as it was at `version`."""
        return file_frame(path, "delta", options)

    @reader("iceberg")
    def read_iceberg(
        self, table: PathLike, *, catalog: Any = None, **options: Unpack[IcebergOptions]
    ) -> LazyFrame:
        """An Iceberg table without its deleted rows, as it is now or as it was at `snapshot`.

        `catalog` is a name that pyiceberg knows, or its object. With none, `table` is a path.
        """
        return iceberg_frame(table, catalog, options)

    def table(self, name: str, *, connection: str | None = None) -> LazyFrame:
        """A table or view of the session's database, or of the connection of that name."""
        choice = self._runner.choice
        owner = choice.title if connection is None and choice.title != DUCKDB_NAME else None
        in_ids = owner if choice.is_in_ids else None
        return LazyFrame(Scan(CatalogTable(name, in_ids, connection, owner)))

    def sql(self, text: str, /, *, connection: str | None = None, **bindings: Any) -> LazyFrame:
        """The rows of one SELECT, which the engine, or the connection, runs as it is written.

        A binding is a relation that the query reads by that name, or a value for `:name`.
        """
        from incql.runtime.queries import declared_query

        return declared_query(text, bindings, self._runner.sites, None, connection)

    def sql_file(
        self, path: PathLike, /, *, connection: str | None = None, **bindings: Any
    ) -> LazyFrame:
        """The same, for the query in a file."""
        from incql.runtime.queries import declared_query
        from incql.syntax.text import Script

        script, sites = Script.read(path, may_wait=False), self._runner.sites
        try:
            return declared_query(script.text, bindings, sites, script.name, connection)
        except DeclarationError as error:
            raise in_context(error, f"{script.name}: ") from None

    def observe_quality(
        self, data: Any, assertions: Checks, **options: Unpack[RunOptions]
    ) -> Observations:
        """One observation for each assertion, in order. It never raises for a check."""
        return self._observe([_job([data], assertions)], options)

    def observe_quality_pair(
        self, left: Any, right: Any, assertions: Checks, **options: Unpack[RunOptions]
    ) -> Observations:
        """The same, for the checks that compare two relations."""
        return self._observe([_job([left, right], assertions)], options)

    def collect(self, data: Any) -> pa.Table:
        """The relation's rows. A column with a stray cell comes as its original text."""
        return self.collect_observed(data).data

    def collect_observed(self, data: Any) -> ObservedCollection:
        """The relation's rows as `data`, and the query that gave them as `observation`."""
        with self._runner.run() as run:
            return collect(run, as_frame(data))

    def schema(self, data: Any) -> Schema:
        """The relation's columns and their types. A text file is read to find them."""
        with self._runner.run() as run:
            return whole_relation(run, as_frame(data), delivers_rows=True).schema

    def explain(
        self, data: Any, assertions: Checks | None = None, **options: Unpack[RunOptions]
    ) -> str:
        """The plan and SQL that would collect the relation, or observe the assertions on it."""
        from incql.runtime.explain import explain_jobs, explain_relation

        with self._runner.run(**call_options(options)) as run:
            if assertions is None:
                return explain_relation(run, as_frame(data))
            return explain_jobs(run, [_job([data], assertions)]).text

    def _observe(self, jobs: Sequence[Job], options: RunOptions) -> Observations:
        with self._runner.run(**call_options(options)) as run:
            return observe(run, jobs)

    def to_native(self, data: Any) -> Any:
        """The relation as the kind of table that it started from; on Spark, a lazy DataFrame.

        Rows and columns that no step changed are sliced from that table, with its index and types.
        """
        with self._runner.run() as run:
            return to_native(run, as_frame(data))

    def split_quality(
        self, data: Any, assertions: Checks, **options: Unpack[RunOptions]
    ) -> QualitySplit:
        """Observe, and part the rows by whether they violate a check of mode `Quarantine`.

        It raises `QuarantineError` if such a check did not run, or failed and has no rows.
        """
        from incql.runtime.splitting import QualitySplit, split

        job = _job([data], assertions)
        with self._runner.run(**call_options(options)) as run:
            return QualitySplit(*split(run, job))

    def violations(self, data: Any, assertion: Checks) -> LazyFrame:
        """The rows that violate a check, or any of several, whatever the mode and tolerance."""
        return violating(as_frame(data), as_suite(assertion))

    def write_csv(self, data: Any, path: PathLike) -> None:
        """Write a header and the rows. A cell from a text file stays as it was written."""
        self._write(declared_write(as_frame(data), path, "csv"))

    def write_parquet(self, data: Any, path: PathLike) -> None:
        """Write the rows with their types. A column with a stray cell goes out as text."""
        self._write(declared_write(as_frame(data), path, "parquet"))

    def write_json(self, data: Any, path: PathLike) -> None:
        """Write one JSON object a line."""
        self._write(declared_write(as_frame(data), path, "json"))

    def write_delta(
        self,
        data: Any,
        path: PathLike,
        *,
        mode: Literal["error", "append", "overwrite"] | None = None,
    ) -> None:
        """Write a Delta table. One that exists needs a `mode`."""
        self._write(declared_write(as_frame(data), path, "delta", mode))

    def _write(self, write: Write) -> None:
        refuse_unwritable([write])
        with self._runner.run() as run:
            relations = relations_to_write(run, [write])
            write_all(run, relations)
            warn_of_lost_rows(warnings_of(relations))

    def apply_quality(
        self,
        data: Any,
        actions: DataQuality | Sequence[DataQuality],
        *,
        relations: Mapping[str, Any] | None = None,
    ) -> dict[str, LazyFrame]:
        """The tables after their actions, and those that the actions make, by name.

        `data` is one relation, or a mapping of them by name. A `Fail` raises here, before there
        is anything to write. An assertion may refer by name to a table or to one of `relations`.
        """
        from incql.dq.applying import apply_actions, declared

        tables, chosen = declared(data, actions)
        with self._runner.run(relations={**tables, **(relations or {})}) as run:
            return apply_actions(run, tables, chosen)

    def profile(
        self,
        data: Any,
        *,
        approximate: bool = False,
        max_reports: int | None = None,
        redact: bool | None = None,
    ) -> TableProfile:
        """Counts and statistics of every column. They are exact unless `approximate`."""
        from incql.explore.measuring import argument
        from incql.explore.profile import profile_of
        from incql.report.profile_display import displayable

        frame, estimates = as_frame(data), argument("approximate", arguments.flag, approximate)
        with self._runner.run(max_reports=max_reports, redact=redact) as run:
            relation = whole_relation(run, frame)
            return displayable(
                profile_of(run, relation, run.shown(frame.label), approximate=estimates)
            )

    def duplicates(
        self,
        data: Any,
        key: FieldsLike,
        decimals: int | None = None,
        *,
        max_reports: int | None = None,
        redact: bool | None = None,
    ) -> DuplicateReport:
        """The rows that share a key: exactly, or with its numbers rounded to `decimals` places."""
        from incql.explore.duplicates import find_duplicates

        with self._runner.run(max_reports=max_reports, redact=redact) as run:
            return find_duplicates(run, as_frame(data), key, decimals)

    def leakage(
        self,
        data: Any,
        target: ColumnExpr | str,
        features: FieldsLike | None = None,
        *,
        correlation_threshold: float = CORRELATION_THRESHOLD,
        equality_threshold: float = EQUALITY_THRESHOLD,
        method: LeakageMethod | None = None,
        score_threshold: float | None = None,
        redact: bool | None = None,
    ) -> LeakageReport:
        """A verdict for each feature, by its name. The default is every column but the target."""
        from incql.explore.leakage import find_leakage

        settings = correlation_threshold, equality_threshold, method, score_threshold
        with self._runner.run(redact=redact) as run:
            return find_leakage(run, as_frame(data), target, features, *settings)

    def leakage_timing(
        self,
        data: Any,
        feature_time: ColumnExpr | str,
        target_time: ColumnExpr | str,
        *,
        redact: bool | None = None,
    ) -> TimingReport:
        """The rows whose feature was observed after the target event."""
        from incql.explore.timing import check_timing

        with self._runner.run(redact=redact) as run:
            return check_timing(run, as_frame(data), feature_time, target_time)

    def drift(
        self,
        current: Any,
        reference: Any,
        columns: FieldsLike | None = None,
        *,
        max_distance: float = MAX_DISTANCE,
        method: DriftMethod | None = None,
        redact: bool | None = None,
    ) -> DriftReport:
        """The columns, ranked by how far they moved from another relation or a saved baseline."""
        from incql.explore.drift import find_drift
        from incql.report.drift import displayable

        frames = as_frame(current), as_frame(reference)
        with self._runner.run(redact=redact) as run:
            return displayable(find_drift(run, *frames, columns, max_distance, method))

    def anomalies(
        self,
        data: Any,
        metric: ColumnExpr,
        by: ColumnExpr | str,
        every: str | timedelta = "1d",
        *,
        sensitivity: float = 1,
        direction: AnomalyDirection = "both",
        ignore: Iterable[date | str] | None = None,
    ) -> list[Period]:
        """Each complete period of `by` before `now()`, judged as `no_anomaly` judges the last."""
        from incql.history.anomalies import find_anomalies

        check = no_anomaly(metric, by, every, 1, sensitivity, direction, ignore)
        with self._runner.run() as run:
            return find_anomalies(run, as_frame(data), check)

    def save_baseline(self, data: Any, path: PathLike, columns: FieldsLike | None = None) -> None:
        """Write how often each value of each column occurs, as a later reference for drift."""
        from incql.explore.baseline import save_baseline

        with self._runner.run() as run:
            save_baseline(run, as_frame(data), path, columns)

    def suggest(self, data: Any, *, redact: bool | None = None) -> str:
        """The text of a quality block that passes on this data, with the evidence for each line.

        For a folder of tables, or a dict of them, it is a script with a block for each and the
        references between them.
        """
        return suggested(self, data, ".", redact=redact)


def suggested(
    session: Session, data: Any, script_folder: PathLike, *, redact: bool | None = None
) -> str:
    """`Session.suggest`, with paths that suit a script in that folder."""
    from incql.explore.suggest.suite import suggest_suite
    from incql.syntax.interpreter import declared_assertions

    with runner_of(session).run(redact=redact) as run:
        return suggest_suite(run, data, partial(declared_assertions, session), script_folder)
