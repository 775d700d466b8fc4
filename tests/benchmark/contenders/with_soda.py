"""`with_soda.py FILE` prints the counts of Soda Core 3 on DuckDB, with no samples of rows."""

import json
import sys
import tempfile
from pathlib import Path

import duckdb
from workload import COMMENT_LENGTH, INSTRUCTION, RANGES, REQUIRED, SETS


def scan_without_telemetry(folder):
    """Soda reads its settings once, and starts its telemetry as `soda.scan` is imported."""
    from soda.common.config_helper import ConfigHelper

    settings = Path(folder) / "config.yml"
    settings.write_text("send_anonymous_usage_stats: false\nuser_cookie_id: none\n")
    if ConfigHelper.get_instance(str(settings)).send_anonymous_usage_stats:
        raise SystemExit("Soda's telemetry could not be switched off")
    from soda.scan import Scan

    return Scan()


def invalid(column, **valid):
    limits = {f"valid {name.replace('_', ' ')}": limit for name, limit in valid.items()}
    return f"invalid_count(l_{column})", limits


metrics = {f"{c}_not_null": (f"missing_count(l_{c})", {}) for c in REQUIRED}
for c, (low, high) in RANGES.items():
    metrics[f"{c}_in_range"] = invalid(c, min=json.loads(low), max=json.loads(high))
for c, known in SETS.items():
    metrics[f"{c}_known"] = invalid(c, values=known)
shortest, longest = COMMENT_LENGTH
metrics |= {
    "shipinstruct_format": invalid("shipinstruct", regex=f"^{INSTRUCTION}$"),
    "comment_length": invalid("comment", min_length=shortest, max_length=longest),
    "shipped_before_receipt": ("late", {"late expression": "count_if(l_shipdate > l_receiptdate)"}),
    "key_unique": ("duplicate_count(l_orderkey, l_linenumber)", {}),
}
checks = [{"row_count > 0": {"name": "has_rows"}}]
for name, (metric, settings) in metrics.items():
    samples = {} if metric == "late" else {"samples limit": 0}
    checks.append({f"{metric} = 0": {"name": name, **settings, **samples}})

path, db = sys.argv[1], duckdb.connect()
db.execute("SET enable_progress_bar = false")
(db.read_parquet if path.endswith(".parquet") else db.read_csv)(path).create_view("lineitem")
with tempfile.TemporaryDirectory() as folder:
    scan = scan_without_telemetry(folder)
    scan.add_duckdb_connection(db, data_source_name="files")
    scan.set_data_source_name("files")
    scan.add_sodacl_yaml_str(json.dumps({"checks for lineitem": checks}))
    scan.execute()
scan.assert_no_error_logs()
counts = {c["name"]: int(c["diagnostics"]["value"]) for c in scan.get_scan_results()["checks"]}
print(json.dumps({**counts, "has_rows": int(not counts["has_rows"])}))
