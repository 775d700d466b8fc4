"""The primitives of transforms."""

from incql.sql.nodes import Builder

PRIMITIVES: dict[str, Builder] = {}
