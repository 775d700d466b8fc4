"""The primitives of profiles and leakage reports."""

from incql.sql.nodes import Builder

PRIMITIVES: dict[str, Builder] = {}
