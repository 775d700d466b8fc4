"""A contract's objects and their properties, to any depth."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from attrs import frozen

from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.presence import not_null
from incql.frame.column import ColumnExpr, col
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.odcs.servers import Server
from incql.importers.rule_file import ImportedRule, RuleFile
from incql.importers.scalars import as_name, as_tags, as_text


@frozen(eq=False)
class Element:
    """An object or a property. `path` is a property's in the data, such as `items[].sku`."""

    table: str
    name: str
    entry: Entry
    path: str | None = None
    stored: ColumnExpr | None = None
    # The struct that it is a field of.
    parent: ColumnExpr | None = None

    @property
    def cell(self) -> ColumnExpr:
        assert self.stored is not None
        return self.stored

    @property
    def is_missing(self) -> ColumnExpr:
        """Nothing is missing from a struct that is null itself."""
        is_null = self.cell.is_null()
        return is_null if self.parent is None else is_null & self.parent.is_not_null()

    @property
    def presence(self) -> QualityAssertion:
        return (
            not_null(self.cell)
            if self.parent is None
            else satisfies(self.parent.is_null() | self.cell.is_not_null())
        )

    @property
    def is_in_list(self) -> bool:
        return "[]" in (self.path or "")

    def children(self) -> Iterator[Element]:
        for entry in self.entry.children("properties"):
            name = entry.require("name", as_name)
            own = entry.get("physicalName", as_name, name)
            path = own if self.path is None else f"{self.path}.{own}"
            cell = self.cell.field(own) if self.is_in_list else col(path)
            yield Element(self.table, name, entry, path, cell, self.stored)
        if self.path is not None and "items" in self.entry:
            entry = self.entry.child("items")
            yield Element(self.table, "[]", entry, f"{self.path}[]", self.cell.each())

    def properties(self) -> Iterator[Element]:
        for child in self.children():
            yield child
            yield from child.properties()

    def find(self, name: str, key: str = "name") -> Element | None:
        """A property by its name or its `id`, or by a dotted path of names."""
        for child in self.children():
            own = child.entry.get(key, as_text)
            if name in (own, child.entry.get("physicalName") if key == "name" else own):
                return child
            if key == "name" and name.startswith(f"{own}."):
                return child.find(name.removeprefix(f"{own}."))
        return None


class Contract:
    def __init__(self, root: Entry, file: RuleFile) -> None:
        self.file, self.server = file, Server(root, file)
        self.objects: list[Element] = []
        for entry in root.children("schema"):
            with file.part():
                name = entry.require("name", as_name)
                if name in file.tables:
                    raise MalformedError(f"two objects are named `{name}`", entry.line)
                file.declare(self.server.table(name, entry.get("physicalName", as_name)))
                self.objects.append(Element(name, name, entry))

    def object_named(self, name: str) -> Element | None:
        named = (each for each in self.objects if each.name == name)
        stored = (each for each in self.objects if each.entry.get("physicalName") == name)
        return next(named, None) or next(stored, None)

    def referred_to(self, reference: str) -> Element | None:
        """The property of `orders.id`, or of `schema/orders_id/properties/id_id`."""
        steps = reference.removeprefix("#").strip("/").split("/")
        if steps[0] == "schema" and len(steps) > 2:
            found = next((o for o in self.objects if steps[1] in (o.entry.get("id"), o.name)), None)
            for step in steps[3::2]:
                found = found and (found.find(step, "id") or found.find(step))
            return found if found and found.path else None
        for dot in (place for place, character in enumerate(reference) if character == "."):
            if owner := self.object_named(reference[:dot]):
                return owner.find(reference[dot + 1 :])
        return None

    @contextmanager
    def rule(
        self, element: Element, construct: str, written: object, line: int | None
    ) -> Iterator[ImportedRule]:
        name = construct if element.path is None else f"{construct}:{element.path}"
        with self.file.rule(element.table, construct, written, name=name, line=line) as rule:
            rule.tags += element.entry.get("tags", as_tags, [])
            yield rule

    def refuse_keys(self, element: Element, keys: Iterable[str]) -> None:
        """A mistyped or misplaced key must not pass for a rule that holds."""
        entry = element.entry
        for key in keys:
            with self.rule(element, key, {key: entry.value[key]}, entry.line_of(key)):
                raise no_counterpart(f"the key `{key}`")
