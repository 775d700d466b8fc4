"""Tables that an engine knows by name."""

from __future__ import annotations

import re

from attrs import field, frozen

from incql.ir.errors import DeclarationError
from incql.ir.sources import Source

_PART = r'"(?:[^"\0]|"")+"|`(?:[^`\0]|``)+`|[^."`\0]+'


@frozen
class CatalogTable(Source):
    """`engine` says whose table it is. With none, it is that of whichever engine runs the plan."""

    name: str = field()
    engine: str | None = None

    @name.validator
    def _is_a_name(self, _: object, name: object) -> None:
        if not (isinstance(name, str) and re.fullmatch(rf"(?:{_PART})(?:\.(?:{_PART}))*", name)):
            raise DeclarationError(
                'a table is named like orders, sales.orders or sales."Orders 1.0"',
                code="table.name",
            )

    @property
    def text(self) -> str:
        return self.name

    @property
    def parts(self) -> list[str]:
        """The name's parts, without their quotes."""
        return [
            part[1:-1].replace(part[0] * 2, part[0]) if part[0] in '"`' else part
            for part in re.findall(_PART, self.name)
        ]
