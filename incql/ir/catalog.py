"""Tables that an engine knows by name."""

from __future__ import annotations

import re
from collections.abc import Iterable

from attrs import field, frozen

from incql.ir.errors import DeclarationError
from incql.ir.sources import Source

CONNECTION_NAME = r"[\w-]+"
_PART = r'"(?:[^"\0]|"")+"|`(?:[^`\0]|``)+`|[^."`\0]+'


def connection_name(name: object) -> str | None:
    """It is not quoted, since it may be a URL with a password."""
    if name is not None and not (isinstance(name, str) and re.fullmatch(CONNECTION_NAME, name)):
        raise DeclarationError(
            "connection= takes a name, such as warehouse",
            hint="give its URL to --connection NAME=URL, connections= or incql.toml",
        )
    return name


@frozen
class CatalogTable(Source):
    """A table by its name in a database.

    `owner` says whose table it is. With none, it is that of whichever engine runs the plan.
    """

    name: str = field()
    # The owner again, for the engines that ids have always named.
    engine: str | None = None
    # The name of a session's connection, which then has the table.
    connection: str | None = field(default=None, converter=connection_name)
    owner: str | None = None

    @classmethod
    def of(cls, parts: Iterable[str]) -> CatalogTable:
        """The table whose name has these parts, whatever characters they hold."""
        quoted = (p if p.isidentifier() else '"' + p.replace('"', '""') + '"' for p in parts)
        return cls(".".join(quoted))

    @name.validator
    def _is_a_name(self, _: object, name: object) -> None:
        if not (isinstance(name, str) and re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", name)):
            raise DeclarationError(
                'a table is named like orders, sales.orders or sales."Orders 1.0"',
                code="table.name",
            )

    @property
    def text(self) -> str:
        return f"{self.connection}:{self.name}" if self.connection else self.name

    @property
    def parts(self) -> list[str]:
        """The name's parts, without their quotes."""
        return [
            part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part
            for part in re.findall(_PART, self.name)
        ]
