"""Frozen records with no I/O: types, expressions, relations and diagnostics."""
