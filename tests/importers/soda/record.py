"""Asks Soda Core 3 for its verdicts: `python -m tests.importers.soda.record`.

It needs soda-core-duckdb, and `send_anonymous_usage_stats: false` in ~/.soda/config.yml.
"""

import json
import logging

import duckdb
from soda.execution.data_source import DataSource
from soda.scan import Scan

from tests.importers.seeded_tables import TABLES, TYPES
from tests.importers.soda.cases import HERE, LINES, NOW, TEXTS, checks_file, format_checks

SQL_TYPES = {"int64": "BIGINT", "timestamp[ns]": "TIMESTAMP"}
WORST_FIRST = ("fail", "warn", "pass")


def database_of(table):
    database = duckdb.connect()
    columns = ", ".join(f'"{name}" {SQL_TYPES.get(kind, kind)}' for name, kind in TYPES.items())
    for name, rows in {"t": TABLES[table], "other": TABLES["ten"]}.items():
        database.execute(f"CREATE TABLE {name} ({columns})")
        for row in zip(*rows.values(), strict=True):
            # As text, since the driver takes NaN for null.
            cells = [None if cell is None else str(cell) for cell in row]
            database.execute(f"INSERT INTO {name} VALUES ({', '.join('?' * len(row))})", cells)
    database.execute('ALTER TABLE t ADD born DATE; UPDATE t SET born = "at"::DATE')
    database.execute("CREATE TABLE texts AS SELECT unnest(?) AS s", [TEXTS])
    return database


def scanned(database, checks):
    scan = Scan()
    scan.set_data_source_name("duckdb")
    scan.add_duckdb_connection(database.cursor())
    scan.add_variables({"NOW": NOW})
    scan.add_sodacl_yaml_str(checks)
    scan.execute()
    return scan


def verdict(database, line):
    """Such as `fail 3`, with the value if it is a count; `none` if Soda did not judge."""
    scan = scanned(database, checks_file([line]))
    if not (checks := [each for each in scan._checks if each.outcome]):
        return "error" if scan.has_error_logs() else "none"
    worst = min((each.outcome.value for each in checks), key=WORST_FIRST.index)
    value = getattr(checks[0], "check_value", None)
    return f"{worst} {value}" if type(value) is int else worst


def valid_texts(database, name):
    """The lines of texts.txt that have the format."""
    source = scanned(database, format_checks([name]))._data_source_manager.data_sources["duckdb"]
    fits = source.get_default_format_expression("s", name)
    valid = {text for (text,) in database.sql(f"SELECT s FROM texts WHERE {fits}").fetchall()}
    return " ".join(str(place) for place, text in enumerate(TEXTS, 1) if text in valid)


def main():
    logging.disable()
    databases = [database_of(table) for table in TABLES]
    kept = {
        "verdicts": {line: ", ".join(verdict(each, line) for each in databases) for line in LINES},
        "formats": {name: valid_texts(databases[0], name) for name in DataSource.DEFAULT_FORMATS},
    }
    (HERE / "verdicts.json").write_text(json.dumps(kept, indent=0) + "\n", "utf-8")


if __name__ == "__main__":
    main()
