"""Drift: how far apart the values of two relations are spread."""
