"""Rewrites of a bound plan that save time and never change its answer."""
