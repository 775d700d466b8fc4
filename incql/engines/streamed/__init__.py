"""Databases that have no dialect of ours. Their rows move to the embedded DuckDB."""
