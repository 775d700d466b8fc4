"""The primitives that only planner passes use; a pass needs the dialect to have its own."""

from incql.sql.nodes import Builder

PRIMITIVES: dict[str, Builder] = {}
