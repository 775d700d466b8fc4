"""Resolve names and types, and spell out what null, NaN and stray cells do."""

# Importing a step's module registers its rule with `bind_node`.
from incql.plan.bind import columns, converting, joins, ordering, texts, unions

__all__ = ["columns", "converting", "joins", "ordering", "texts", "unions"]
