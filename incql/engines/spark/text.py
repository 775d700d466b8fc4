"""Text files on Spark, as records that SQL then checks and cuts into cells.

Spark's own CSV and JSON readers pad, drop and round in silence, and number no rows.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence

from attrs import evolve

from incql.engines.protocol import ReadContext
from incql.engines.spark.link import Link, translated_errors
from incql.engines.spark.native import POSITION
from incql.engines.spark.paths import (
    MAX_NUMBERED_FILES,
    ON_DUCKDB,
    SparkFiles,
    file_position,
    glob_escaped,
    is_packed,
    literal,
    refusal,
)
from incql.ir import types
from incql.ir.errors import EngineError, SourceError
from incql.ir.expressions import Column
from incql.ir.relations import Relation, Table
from incql.ir.tables import FILE_STRIDE, Description, LoadedTable, Original, Place, Wanted
from incql.plan.bind.times import Clock
from incql.readers.grid.headers import refuse_too_wide
from incql.readers.types.census import split_cells
from incql.readers.types.inference import SAMPLE_ROWS, Batch, TypeInferrer
from incql.sql.render import render

# One task holds a whole file in order to number its rows. Larger files are split among tasks.
MAX_NUMBERED_BYTES = 32 << 20
_PACKING_RATIO = 10


class TextFiles:
    """The relation `records` has a `record`, its `file`, and if `is_numbered` its `position`."""

    def __init__(self, link: Link, files: SparkFiles, context: ReadContext) -> None:
        self._link, self._files, self._context = link, files, context
        self.source, self.fetch = files.source, context.fetch
        if self.source.option("encoding", "utf-8") not in ("utf-8", "utf-8-sig", "ascii"):
            raise self._not_utf8()
        with translated_errors():
            lines = files.load(link, "text")
            self._named = files.named(lines)
            self._lines = link.view(lines.selectExpr("value", "_metadata.file_path AS file"))
            sizes = link.view(files.load(link, "binaryFile").select("length"))
        [(largest,)] = self.fetch(f"SELECT coalesce(max(length), 0) FROM {sizes}")
        ratio = _PACKING_RATIO if any(map(is_packed, self._named)) else 1
        self.count = len(self._named)
        self.is_numbered = (
            largest * ratio <= MAX_NUMBERED_BYTES and self.count <= MAX_NUMBERED_FILES
        )
        self.records = ""

    def _not_utf8(self) -> Exception:
        return refusal(f"{self.source.label}, which is not UTF-8", ON_DUCKDB)

    def head(self) -> list[str]:
        """The first lines of the first file."""
        first = evolve(self._files, local=self._files.local[:1])
        if not first.local:
            uri = glob_escaped(next(iter(self._named.values())))
            is_file = next(iter(self._named)).startswith("file:")
            first = SparkFiles(evolve(self.source, path=f"file://{uri}" if is_file else uri), ())
        with translated_errors():
            view = self._link.view(first.load(self._link, "text"))
        rows = self.fetch(f"SELECT make_valid_utf8(value) FROM {view} LIMIT {SAMPLE_ROWS}")
        return [line for (line,) in rows]

    def cut(self, quoted_record: str | None = None, quote: str = "") -> None:
        """Cut at line ends, except inside what the pattern `quoted_record` matches."""
        if not self.is_numbered:
            self.records = (
                "(SELECT value AS record, file, is_valid_utf8(value) AS is_utf8, "
                f"CAST(NULL AS BIGINT) AS position FROM {self._lines})"
            )
            return
        with translated_errors():
            whole = self._files.load(self._link, "text", wholetext=True).selectExpr(
                "value",
                "_metadata.file_path AS file",
                f"{file_position(list(self._named))} AS base",
            )
            view = self._link.view(whole)
        # Not btrim, which takes eight bytes of memory for each byte of the file.
        text = r"regexp_replace(value, '\\A\uFEFF|(?<![\r\n])[\r\n]++\\z', '')"
        pieces = rf"split({text}, '\r?\n')"
        if quoted_record is not None:
            pattern = literal(rf"\G(?!\z)({quoted_record}(?=\r?\n|\z)|[^\n]*+)(?:\r?\n|\z)")
            pieces = (
                f"CASE WHEN contains(value, {literal(quote)}) "
                f"THEN regexp_extract_all({text}, {pattern}, 1) ELSE {pieces} END"
            )
        self.records = self._link.keep(
            "SELECT record, file, is_utf8, base + place AS position FROM "
            f"(SELECT posexplode(pieces) AS (place, record), file, is_utf8, base FROM "
            f"(SELECT {pieces} AS pieces, file, is_valid_utf8(value) AS is_utf8, base FROM {view}))"
        )

    def counted(self, is_bad: str, fault: str, *asked: str) -> list[int]:
        """The numbers of records that meet each condition, if none is bad."""
        counts = ", ".join(f"count_if({each})" for each in ("NOT is_utf8", is_bad, *asked))
        [(first, foreign, bad, *found)] = self.fetch(
            f"SELECT min(CASE WHEN {is_bad} THEN position END), {counts} FROM {self.records}"
        )
        if foreign:
            raise self._not_utf8()
        if bad:
            [place] = [None] if first is None else self._places([first], "TRUE")
            where = (
                f"{place.file}, line {place.line}" if place else f"a line of {self.source.label}"
            )
            raise SourceError(f"{where}: {fault}", code="source.bad_line")
        return found

    def last_records(self, is_row: str) -> list[tuple[str, int, str]]:
        """The last row of each numbered file: the file, the line and the record."""
        if not self.is_numbered:
            return []
        lines = r"size(split(record, '\n'))"
        found = self.fetch(
            f"SELECT max(position), max_by(record, position), sum(if(position < last, {lines}, 0)) "
            f"FROM (SELECT *, max(CASE WHEN {is_row} THEN position END) OVER (PARTITION BY file) "
            f"AS last FROM {self.records}) WHERE position <= last GROUP BY file ORDER BY 1"
        )
        labels = list(self._named.values())
        return [(labels[at // FILE_STRIDE], above + 1, record) for at, record, above in found]

    def _places(self, positions: Sequence[int], is_row: str) -> list[Place]:
        """Spark counts the rows and lines that come before each position in its file."""
        labels, distinct = list(self._named.values()), sorted(set(positions))
        asked = []
        for position in distinct:
            before = f"position BETWEEN {position - position % FILE_STRIDE} AND {position - 1}"
            asked.append(f"array(count_if({before} AND is_row), sum(if({before}, lines, 0)))")
        [counts] = self._link.fetch(
            f"SELECT {', '.join(asked)} FROM (SELECT position, {is_row} AS is_row, "
            rf"size(split(record, '\n')) AS lines FROM {self.records})"
        )
        found = dict(zip(distinct, counts, strict=True))
        return [Place(found[p][0], labels[p // FILE_STRIDE], found[p][1] + 1) for p in positions]

    def described(
        self,
        parsed: str,
        cells: Mapping[str, str],
        is_row: str,
        *,
        delimiter: str = ",",
        strings: Container[str] = (),
        is_csv: bool = False,
    ) -> Description:
        """`parsed` is SQL over a record, and `cells` has each column's SQL over `parsed`."""
        label = self.source.label
        refuse_too_wide(label, len(cells))
        own = {name: Column(f"c{index}", types.TEXT) for index, name in enumerate(cells)}
        outputs = ", ".join(f"{cells[name]} AS {cell.name}" for name, cell in own.items())
        select = (
            f"SELECT {outputs}, position FROM "
            f"(SELECT {parsed} AS parsed, position FROM {self.records} WHERE {is_row})"
        )
        is_several = self.is_numbered and self.count > 1
        table = Table(
            self._link.keep(select) if self.is_numbered else f"({select})",
            label,
            sorted_by=POSITION.name if is_several else None,
        )
        rows = self.fetch(f"SELECT * FROM {table.sql} LIMIT {SAMPLE_ROWS}")
        sample = {name: [row[index] for row in rows] for index, name in enumerate(own)}

        def fetch(plan: Relation) -> Sequence[Sequence[object]]:
            return self.fetch(render(plan, self._link.dialect))

        clock = Clock(self._context.now, self._context.timezone)
        inferrer = TypeInferrer(self.source, sample, fetch, clock, delimiter)

        def batch(names: Iterable[str]) -> Batch:
            split = {
                n: split_cells(inferrer.without_nulls(n, own[n]), inferrer.likely_type(n))
                for n in names
            }
            return table, {n: evolve(each, are_strings=n in strings) for n, each in split.items()}

        def locate(positions: Sequence[int]) -> list[Place]:
            try:
                return self._places(positions, is_row) if positions else []
            except EngineError:
                return [Place() for _ in positions]

        def load(wanted: Wanted) -> LoadedTable:
            typed = inferrer.typed(batch(name for name in own if name in wanted), batch)
            as_they_came = (evolve(c, original=Original("csv", own[c.name])) for c in typed.columns)
            return LoadedTable(
                table,
                tuple(as_they_came) if is_csv and wanted.keeps_originals else typed.columns,
                POSITION if self.is_numbered else None,
                locate,
                tuple(self._named.values()) if is_several else (),
                diagnostics=typed.diagnostics,
                detected={"columns": typed.detected},
            )

        return Description(dict.fromkeys(own), load)
