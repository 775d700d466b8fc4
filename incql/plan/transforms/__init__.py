"""The steps that change a relation. Importing this registers their rules with `bind_node`."""

from incql.plan.transforms import columns, converting, joins, lists, ordering, texts, unions

__all__ = ["columns", "converting", "joins", "lists", "ordering", "texts", "unions"]
