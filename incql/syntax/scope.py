"""The names of one script."""

from __future__ import annotations

import re
from collections.abc import Container

from attrs import define, field, frozen

from incql.frame.column import ColumnExpr
from incql.ir import literals
from incql.ir.errors import DeclarationError
from incql.ir.locations import Location
from incql.ir.names import did_you_mean
from incql.ir.printing import print_value
from incql.runtime.constants import constant_value
from incql.syntax.program import DATA, Inputs
from incql.syntax.text import Script

PLACEHOLDER = re.compile(r"\$\{param\.([^}]*)\}")


@frozen
class Parameter:
    """`is_set` is false for one with no default that the caller did not give."""

    value: object
    is_set: bool = True


@define
class Scope:
    script: Script
    inputs: Inputs
    names: dict[str, object] = field(factory=dict)

    def refuse_taken(self, name: str) -> None:
        if name in (DATA, "session"):
            raise DeclarationError(
                f"`{name}` is ready made, and cannot be assigned", code="name.repeated"
            )
        if name in self.names:
            raise DeclarationError(
                f"`{name}` is assigned twice; a name is assigned once", code="name.repeated"
            )

    def define(self, name: str, value: object) -> None:
        self.refuse_taken(name)
        self.names[name] = value
        self.inputs.known_names.add(name)

    def adopt(self, name: str, value: object) -> None:
        """Define a name, unless an import has brought the same value or parameter already."""
        earlier = self.names.get(name, self)
        is_alike = isinstance(value, Parameter) and repr(earlier) == repr(value)
        if earlier is not value and not is_alike:
            self.define(name, value)

    def __contains__(self, name: str) -> bool:
        return name in self.names or name in self.inputs.relations

    def held(self, name: str) -> object:
        """Its value or `Parameter`, which does not count as used."""
        return self.names[name] if name in self.names else self.inputs.relations[name]

    def value(self, name: str) -> object:
        found = self.held(name)
        if not isinstance(found, Parameter):
            if name in self.inputs.relations:
                self.inputs.used_relations.add(name)
            return found
        if not found.is_set:
            raise DeclarationError(
                f"the parameter `{name}` has no value; give it with --param {name}=VALUE",
                code="input.missing",
            )
        self.inputs.used_parameters.add(name)
        return found.value

    def parameter(self, name: str) -> object:
        if not isinstance(self.names.get(name), Parameter):
            known = [each for each, value in self.names.items() if isinstance(value, Parameter)]
            hint = did_you_mean(name, known) or f"declare it with `param {name}`"
            raise DeclarationError(
                f"no parameter is named `{name}`", hint=hint, code="name.unknown"
            )
        return self.value(name)

    def parameters_in(self, template: str, but: Container[str]) -> dict[str, object]:
        """The parameters that a template names."""
        names = (name for name in PLACEHOLDER.findall(template) if name not in but)
        return {name: self.parameter(name) for name in names}

    def computed(self, value: object) -> object:
        """The value that an expression such as `today() - 1` has now. Any other stays."""
        if not isinstance(value, ColumnExpr):
            return value
        return constant_value(value.node, self.inputs.clock)

    def filled(self, text: str) -> str:
        """The text with each `${param.name}` replaced by that parameter."""

        def fill(match: re.Match[str]) -> str:
            value = literals.scalar(self.computed(self.parameter(match[1])))
            return (
                str(value)
                if isinstance(value, str) or hasattr(value, "isoformat")
                else print_value(value)
            )

        return PLACEHOLDER.sub(fill, text)

    def path(self, text: str) -> str:
        """A path as the script means it: filled in, and relative to the script."""
        filled = self.filled(text)
        is_local = Location(filled).is_local
        return str(self.script.folder / filled) if is_local else filled
