"""Resolve names and types, and spell out what null, NaN and stray cells do."""
