"""The dialects other than DuckDB's: each is a table of what differs from `sql.primitives`."""
