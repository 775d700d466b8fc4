"""The rules of a Table Schema: its header, its fields and its keys."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager

from incql.checks.arguments import choice, relation
from incql.checks.assertion import QualityAssertion
from incql.checks.catalogue.conditions import satisfies
from incql.checks.catalogue.keys import primary_key, references, unique
from incql.checks.catalogue.schema import has_columns
from incql.frame.column import ColumnExpr, combine
from incql.importers.entries import Entry, MalformedError, no_counterpart
from incql.importers.frictionless.constraints import COMPARISONS, add_field
from incql.importers.frictionless.dialects import Dialect
from incql.importers.frictionless.fields import NUMBERS, Field, missing_values
from incql.importers.layouts import ISO_DATE, names_a_date
from incql.importers.rule_file import Checks, ImportedRule, RuleFile
from incql.importers.scalars import as_flag, as_list, as_names, as_text

_MATCHES = ("exact", "equal", "subset", "superset", "partial")


def _any_value(fields: Sequence[Field]) -> ColumnExpr:
    return combine("or", *(each.cell.is_not_null() for each in fields))


def _is_required(field: Field) -> bool:
    return bool(field.entry.child("constraints").get("required", as_flag))


def _with_nulls(fields: Sequence[Field]) -> list[ColumnExpr]:
    """A key in which a null part equals a null part."""
    filled = (
        f.key.coalesce(0) if f.type in NUMBERS else f.key.to_text().coalesce("") for f in fields
    )
    return [*filled, *(field.cell.is_null() for field in fields)]


class Schema:
    """Making one adds to the dialect what the reader must know of its fields."""

    def __init__(
        self, file: RuleFile, table: str, entry: Entry, dialect: Dialect, file_format: str | None
    ) -> None:
        self.table, self.path = table, file.path
        self._file, self._entry, self._dialect = file, entry, dialect
        self._format = file_format or "csv"
        self._fields: dict[str, Field] = {}
        entry.require("fields")
        stated = missing_values(entry, [""])
        listed = list(entry.children("fields"))
        own = [missing_values(each, stated) for each in listed]
        if dialect.null_sequence is not None:
            own = [[*each, dialect.null_sequence] for each in own]
        # The reader takes the missing values that all fields share, if the empty cell is one.
        shared = set.intersection(*map(set, own)) if own else set()
        if "" not in shared or self._format == "parquet" or dialect.skips_spaces:
            shared = set()
        dialect.options["null_values"] = sorted(shared - {""})
        for place, (each, missing) in enumerate(zip(listed, own, strict=True), 1):
            with file.part():
                self._add(each, place, [m for m in missing if not m or m not in shared])
        self._is_whole = len(self._fields) == len(listed)

    def _add(self, entry: Entry, place: int, missing: Sequence[str]) -> None:
        column = None if self._dialect.has_header else f"column_{place}"
        field = Field.of(entry, column, is_text=self._format == "csv")
        if field.name in self._fields:
            raise MalformedError(f"two fields are named `{field.name}`", entry.line)
        if self._dialect.skips_spaces and field.is_text:
            field = field.without_first_spaces()
        self._fields[field.name] = field.missing_only(missing)
        is_compared = any(key in entry.child("constraints") for key in COMPARISONS)
        layout = field.layout if field.type == "datetime" and is_compared else None
        if layout and names_a_date(layout) and not layout.startswith(ISO_DATE):
            self._dialect.options.setdefault("date_format", {})[field.column] = layout

    def named(self, names: Sequence[str], line: int | None) -> list[Field]:
        for name in names:
            if name not in self._fields:
                raise MalformedError(f"`{name}` is no field of {self.table}", line)
        if not names:
            raise MalformedError("a key needs at least one field", line)
        return [self._fields[name] for name in names]

    def _rule(
        self, construct: str, written: object, name: str, line: int | None
    ) -> AbstractContextManager[ImportedRule]:
        return self._file.rule(self.table, construct, written, name=name, line=line)

    def add_rules(self, schema_of: Callable[[str], Schema | None]) -> None:
        entry, fields = self._entry, list(self._fields.values())
        if not (fields and self._is_whole):
            return
        with self._rule("header", list(self._fields), "header", entry.line_of("fields")) as rule:
            rule.add(self._header(fields))
        if not self._dialect.allows_blank_rows:
            with self._rule("blank_row", None, "blank_row", entry.line_of("fields")) as rule:
                rule.add(satisfies(_any_value(fields)))
        for field in fields:
            with self._file.part():
                add_field(self._file, self.table, field)
        self._add_keys()
        for key in entry.children("foreignKeys"):
            name = f"foreignKey:{','.join(key.require('fields', as_names))}"
            with self._rule("foreignKeys", key.value, name, key.line) as rule:
                for check, part in self._foreign_key(key, schema_of):
                    rule.add(check, part)

    def _header(self, fields: Sequence[Field]) -> QualityAssertion:
        how = self._entry.get("fieldsMatch", choice(*_MATCHES), "exact")
        names = [field.column for field in fields]
        keys = self._entry.get("primaryKey", as_names, [])
        optional = [f.column for f in fields if not (_is_required(f) or f.name in keys)]
        return has_columns(
            names,
            exact=how in ("exact", "equal", "superset"),
            # The keys of JSON objects have no order.
            ordered=how == "exact" and self._format != "json",
            optional=optional if how in ("superset", "partial") else (),
            case_sensitive=self._dialect.is_case_sensitive,
        )

    def _add_keys(self) -> None:
        entry = self._entry
        if names := entry.get("primaryKey", as_names):
            line = entry.line_of("primaryKey")
            with self._rule("primaryKey", names, "primaryKey", line) as rule:
                fields = self.named(names, line)
                keys = [field.key for field in fields]
                rule.add(unique(keys, nulls_equal=True) if keys[1:] else primary_key(keys))
                if keys[1:]:
                    rule.add(satisfies(_any_value(fields)), "present")
        line = entry.line_of("uniqueKeys")
        for names in entry.get("uniqueKeys", lambda keys: list(map(as_names, as_list(keys))), []):
            with self._rule("uniqueKeys", names, f"uniqueKey:{','.join(names)}", line) as rule:
                rule.add(unique([field.key for field in self.named(names, line)]))

    def _foreign_key(self, key: Entry, schema_of: Callable[[str], Schema | None]) -> Checks:
        fields = self.named(key.require("fields", as_names), key.line)
        key.require("reference")
        target = key.child("reference")
        if "datapackage" in target or "package" in target:
            raise no_counterpart("a key into another package")
        names = target.require("fields", as_names)
        if len(names) != len(fields):
            raise MalformedError("the key and its `reference` differ in length", key.line)
        resource = target.get("resource", as_text, "")
        other = self if resource in ("", "self", self.table) else schema_of(resource)
        if other is None:
            theirs = [field.like(name) for field, name in zip(fields, names, strict=True)]
        else:
            theirs = other.named(names, target.line)
        parent = relation(other.table if other else resource)
        yield references([f.key for f in fields], parent, [f.key for f in theirs]), None
        if fields[1:] and not all(map(_is_required, fields)):
            lacks_a_part = combine("or", *(field.cell.is_null() for field in fields))
            partial = references(_with_nulls(fields), parent, _with_nulls(theirs))
            yield partial.where(lacks_a_part & _any_value(fields)).allow_no_rows(), "partial"
