"""Finding the relations whose rows can be computed from some files without the others."""

from __future__ import annotations

from attrs import evolve, frozen

from incql.ir.build import call
from incql.ir.expressions import Column
from incql.ir.file_sets import Files, FileSet, FileTable
from incql.ir.relations import Filter, Join, Project, Relation, Unnest, computes_window, nodes
from incql.ir.types import INTEGER
from incql.plan.federation import At
from incql.plan.lower.joining import KeyGroups

FILE = Column("incql_file", INTEGER)


@frozen
class Split:
    """How a relation divides by file.

    Each row comes from one file of `table`; with `keys`, from the files that share its key.
    """

    table: FileTable
    keys: KeyGroups | None = None
    # Whether rows are looked up in another relation.
    has_other: bool = False


def reads(node: Relation, files: FileSet) -> bool:
    return any(isinstance(each, FileTable) and each.files is files for each in nodes(node))


def split_of(node: Relation) -> Split | None:
    match node:
        case FileTable():
            return Split(node)
        case Project(_, outputs) if computes_window(outputs):
            return None
        case Project() | Filter() | Unnest() | At():
            return split_of(node.input)
        case KeyGroups():
            rows = split_of(node.input)
            return evolve(rows, keys=node) if rows and rows.keys is None else None
        case Join(left, right, "left" | "inner") if own := split_of(left):
            if not reads(right, own.table.files):
                return evolve(own, has_other=True)
            groups = split_of(right)
            if groups and groups.keys and groups.table == own.table and own.keys is None:
                return evolve(groups, has_other=own.has_other or groups.has_other)
    return None


def only_from(node: Relation, split: Split, chosen: Files) -> Relation:
    if node == split.table:
        return evolve(split.table, chosen=chosen)
    return node.with_inputs(lambda source: only_from(source, split, chosen))


def with_file(node: Relation) -> Relation:
    """A relation that splits, with `FILE`. A key's group has the first of its files."""
    match node:
        case Project(source, outputs, False) if table := _table(source):
            return evolve(node, outputs=(*outputs, (FILE.name, table.files.file)))
        case _ if table := _table(node):
            return Project(node, ((FILE.name, table.files.file),), keep=True)
        case Project(source, outputs, False):
            return Project(with_file(source), (*outputs, (FILE.name, FILE)))
        case KeyGroups(source, keys, outputs):
            return KeyGroups(with_file(source), keys, (*outputs, (FILE.name, call("min", FILE))))
        case Join(left):
            return evolve(node, left=with_file(left))
    return node.with_inputs(with_file)


def _table(node: Relation) -> FileTable | None:
    node = node.input if isinstance(node, At) else node
    return node if isinstance(node, FileTable) else None
