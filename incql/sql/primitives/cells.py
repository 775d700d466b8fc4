"""The primitives that type the cells of text files."""

from incql.sql.nodes import Builder

PRIMITIVES: dict[str, Builder] = {}
