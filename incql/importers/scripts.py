"""An imported rule file as the scripts that check the same."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import PurePath

from incql.checks.arguments import frozen_value, print_argument
from incql.frame.lazy import LazyFrame
from incql.importers.rule_file import ImportedRule, RuleFile, Table
from incql.ir.locations import Location
from incql.ir.printing import print_expression, quote, shortened
from incql.ir.relations import Filter
from incql.syntax.formatting import formatted
from incql.syntax.free_names import is_free_name
from incql.syntax.printing import item_text
from incql.syntax.program import DATA
from incql.syntax.text import Script

_TABLES = "tables"
_WRITTEN_KEPT = 2_000


def _comment(text: str) -> str:
    return "# " + "".join(c if c.isprintable() else " " for c in text)


def _variables(tables: Sequence[Table]) -> dict[str, str]:
    """No two differ in case alone, since they name files too."""
    variables, taken = {}, {_TABLES}
    for table in sorted(tables, key=lambda each: not each.name.isidentifier()):
        name = "" if table.name == DATA else table.name
        name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:100] or "data"
        name = f"t_{name}" if name[0].isdigit() else name
        while name.lower() in taken or not is_free_name(name):
            name += "_"
        variables[table.name] = name
        taken.add(name.lower())
    return variables


class _Writer:
    def __init__(self, file: RuleFile, folder: str) -> None:
        self._folder = folder
        self.rules = file.rules_by_table()
        tables = file.tables_read()
        # The one table that has checks is given on the command line, if the file does not place it.
        first = tables[0]
        is_open = len(self.rules) == 1 and first.location is None and not first.options
        # Beside other tables it keeps its name, so that `--data` can bind them all alike.
        is_named = len(tables) > 1 and first.name != DATA
        self._open = first if is_open else None
        self._tables = tables[1:] if is_open and not is_named else tables
        self.variables = {first.name: DATA} | _variables(self._tables)

    def _variable(self, frame: LazyFrame) -> str:
        variable = self.variables[frame.label]
        if isinstance(frame.plan, Filter):
            return f"{variable}.filter({print_expression(frame.plan.condition)})"
        return variable

    def assignments(self) -> Iterator[str]:
        for table in self._tables:
            options = (
                f", {name}={print_argument(frozen_value(value), self._variable)}"
                for name, value in table.options.items()
            )
            reading = f"{table.reader}({self._place(table)}{''.join(options)})"
            yield f"{self.variables[table.name]} = {DATA if table is self._open else reading}"

    def _place(self, table: Table) -> str:
        """A file that the rules do not place is given on the command line."""
        place = table.location or table.name
        if table.reader != "table" and table.location is None:
            return DATA if [table.name] == list(self.rules) else self.variables[table.name]
        if table.reader != "table" and Location(place).is_local and not os.path.isabs(place):
            place = PurePath(os.path.relpath(place, self._folder)).as_posix()
        return quote(place)

    def has_checks(self, table: str) -> bool:
        return not all(rule.refusal for rule in self.rules[table])

    def block(self, table: str) -> list[str]:
        lines = [line for rule in self.rules[table] for line in self._lines(rule)]
        if not self.has_checks(table):
            return [_comment(f"No rule of {table} could be imported."), *lines]
        variable = self.variables[table]
        return ["quality {", *([] if variable == DATA else [f"FROM {variable}"]), *lines, "}"]

    def _lines(self, rule: ImportedRule) -> Iterator[str]:
        if rule.refusal is None:
            yield from (item_text(check, self._variable) for check in rule.checks)
            return
        place = f"{PurePath(rule.file).name}:{rule.line or 1}"
        yield _comment(f"Not imported: {rule.checks[0].name} ({place}): {rule.refusal}")
        written = json.dumps(rule.written, ensure_ascii=False, default=str)
        yield _comment(f"  {shortened(written, _WRITTEN_KEPT)}")


def _script(*paragraphs: Sequence[str]) -> str:
    return formatted(Script.of_text("\n\n".join("\n".join(each) for each in paragraphs if each)))


def one_script(file: RuleFile) -> str:
    writer = _Writer(file, os.curdir)
    return _script(list(writer.assignments()), *map(writer.block, writer.rules))


def scripts_for(file: RuleFile, folder: str) -> dict[str, str]:
    """By their paths: a script for each table that has rules, and one that names the tables."""
    writer = _Writer(file, folder)
    tables = list(writer.assignments())
    if len(writer.rules) == 1:
        [table] = writer.rules
        name = PurePath(file.path).name.lstrip(".").partition(".")[0]
        texts = {name: _script(tables, writer.block(table))}
    else:
        shared = [f'import "{_TABLES}.incql"']
        # A script of comments alone would not run.
        left = [writer.block(table) for table in writer.rules if not writer.has_checks(table)]
        texts = {_TABLES: _script(tables, *left)}
        for table in filter(writer.has_checks, writer.rules):
            texts[writer.variables[table]] = _script(shared, writer.block(table))
    return {os.path.join(folder, f"{name}.incql"): text for name, text in texts.items()}
