"""Delimited text: its dialect, and its lines as records."""
