"""Render a bound plan as SQL with sqlglot, and parse users' SQL."""
