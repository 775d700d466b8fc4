"""Files as Spark takes and reports them."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import unquote

from attrs import frozen

from incql.engines.spark.link import Link
from incql.ir.errors import UnsupportedError
from incql.ir.sources import FileSource
from incql.ir.tables import FILE_STRIDE
from incql.sql.dialects.spark import SPARK
from incql.sql.render import quoted_text

# A query lists the files, to give each its number.
MAX_NUMBERED_FILES = 10_000
# Spark spells the start of a local file's URI in several ways.
_LOCAL_PREFIX = "^file:/+"
ON_DUCKDB = "DuckDB can, or hand in a DataFrame from Spark's own reader"


def refusal(what: str, advice: str) -> UnsupportedError:
    return UnsupportedError(f"Spark cannot read {what}; {advice}", code="engine.unsupported")


def literal(text: str) -> str:
    return quoted_text(text, SPARK)


def is_packed(path: str) -> bool:
    return path.endswith((".gz", ".bz2", ".zst"))


def glob_escaped(path: str) -> str:
    """Spark reads a path as a glob."""
    return re.sub(r"[\\*?\[\]{}]", r"\\\g<0>", path)


def _spark_path(local: str) -> str:
    """Spark looks for a path with no scheme on the cluster's own file system."""
    return "file://" + glob_escaped(os.path.abspath(local))


@frozen
class SparkFiles:
    source: FileSource
    # Empty for a path that only Spark can see.
    local: tuple[str, ...]

    def load(self, link: Link, file_format: str, **options: object) -> Any:
        # A cluster may be set to skip what it cannot read, which would pass unchecked rows.
        options |= {"ignoreCorruptFiles": False, "ignoreMissingFiles": False}
        path = self.source.path
        if not self.source.option("hive_partitioning"):
            options["recursiveFileLookup"] = True
        elif self.local:
            above = re.split(r"/[^/]*=", os.path.abspath(self.local[0]))[0]
            options["basePath"] = f"file://{above}"
        paths = list(map(_spark_path, self.local)) or [path]
        return link.spark.read.format(file_format).options(**options).load(paths)

    def named(self, frame: Any) -> dict[str, str]:
        """For each of the frame's files, in order: its URI, and the name that addresses show."""
        found = {unquote(re.sub(_LOCAL_PREFIX, "/", uri)): uri for uri in frame.inputFiles()}
        if not self.local:
            return {found[name]: name for name in sorted(found)}
        for path in self.local:
            if os.path.abspath(path) not in found:
                raise refusal(path, "it skips a file that is empty or named _… or .…")
        return {found[os.path.abspath(path)]: path for path in self.local}


def file_position(uris: Sequence[str]) -> str:
    """SQL for the position at which a row's file starts."""
    if len(uris) == 1:
        return "0L"
    listed = ", ".join(literal(re.sub(_LOCAL_PREFIX, "", uri)) for uri in uris)
    own = f"regexp_replace(_metadata.file_path, '{_LOCAL_PREFIX}', '')"
    number = f"coalesce(nullif(array_position(array({listed}), {own}), 0), raise_error({own}))"
    return f"({number} - 1) * {FILE_STRIDE}"
