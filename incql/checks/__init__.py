"""Assertions and observations, the catalogue of check kinds, and the gate."""
