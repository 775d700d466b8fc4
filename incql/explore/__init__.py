"""Knowing a table before it has rules: its profile, duplicates, leakage and a first suite."""
