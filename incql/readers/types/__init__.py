"""Giving a type to columns of text, on any engine."""
