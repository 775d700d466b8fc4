"""Getting each file's state of a tally: from memory, or else from the file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from attrs import frozen

from incql.engines.duckdb.engine import DuckDBEngine
from incql.engines.duckdb.states import Texts, fetch_states, is_plain_type, table_of_states
from incql.ir.expressions import Expr, calls
from incql.ir.file_sets import Files, FileTable
from incql.ir.functions import Trait
from incql.ir.identity import digest
from incql.ir.relations import Aggregate, Limit, Relation, numbered
from incql.plan.federation import placed_at, unplaced
from incql.plan.incremental.merging import Tally
from incql.plan.incremental.signatures import Signature
from incql.plan.incremental.splitting import FILE, only_from, with_file
from incql.runtime.incremental.memory import SourceMemory

if TYPE_CHECKING:
    from incql.runtime.run import Run

# Of all the files together. With more groups, restoring states costs as much as a scan.
MOST_GROUPS = 200_000
# From here on a file gets a query of its own, for which the passes can use its footer.
_LARGE_FILE_BYTES = 4_000_000
# Each state is its types and its rows.
_State = list[Any]


class TooManyGroupsError(Exception):
    """Also for groups whose values could not come back from a store."""


@frozen
class FileStates:
    """Each file's rows have the tally's keys and then its parts. A file may have none."""

    types: Sequence[str]
    rows: Mapping[int, Texts]


def memory_of(table: FileTable) -> SourceMemory:
    memory = table.files.memory
    assert isinstance(memory, SourceMemory)
    return memory


def with_subsets(plan: Relation, *, is_search: bool = False) -> Relation:
    """The plan as an engine can run it. The files that it reads are noted."""
    if not isinstance(plan, FileTable):
        return plan.with_inputs(partial(with_subsets, is_search=is_search))
    memory = memory_of(plan)
    (memory.searched if is_search else memory.measured).update(plan.chosen)
    return plan.files.subset(plan.chosen)


class Tallier:
    def __init__(self, run: Run) -> None:
        self._run = run

    def fetch(self, plan: Relation, *, is_search: bool = False) -> tuple[list[str], Texts]:
        there = placed_at(unplaced(with_subsets(plan, is_search=is_search)), self._site)
        found: list[list[str]] = []

        def rows(engine: Any, sql: str) -> Texts:
            types, texts = fetch_states(engine.connection, sql)
            found.append(types)
            return texts

        texts = self._run.on_its_engine(there, rows)
        return found[0], texts

    @property
    def _site(self) -> Any:
        return self._run.sites.embedded

    def table(self, names: Sequence[str], types: Sequence[str], rows: Texts) -> Relation:
        engine = self._run.embedded
        assert isinstance(engine, DuckDBEngine)
        return placed_at(table_of_states(engine.connection, names, types, rows), self._site)

    def states(
        self, tally: Tally, units: Sequence[Files], *, is_search: bool = False
    ) -> FileStates:
        """The files of a unit are measured together, and their states hold only together."""
        memory, table = memory_of(tally.split.table), tally.split.table
        keys = {
            file: {each: _key(each, file, tokens, table) for each in tally.states}
            for unit in units
            for tokens in [digest(" ".join(map(memory.token, unit))) if unit[1:] else ""]
            for file in unit
        }
        found = {
            f: {s: memory.recalled(f, key) for s, key in own.items()} for f, own in keys.items()
        }
        stale: dict[tuple[Signature, ...], list[Files]] = {}
        for unit in units:
            if missing := tuple(s for s in tally.states if any(not found[f][s] for f in unit)):
                stale.setdefault(missing, []).append(unit)
        for missing, some in stale.items():
            for files in _batches(some, memory, is_one=tally.split.has_other):
                for file, states in self._measured(tally, missing, files, is_search).items():
                    found[file] |= states
        result = _assembled(tally, found)
        if sum(map(len, result.rows.values())) > MOST_GROUPS:
            raise TooManyGroupsError
        for file, own in keys.items():
            for signature, key in own.items():
                memory.keep(file, key, found[file][signature])
        return result

    def _measured(
        self, tally: Tally, missing: Sequence[Signature], files: Files, is_search: bool
    ) -> dict[int, dict[Signature, _State]]:
        places = [place for each in missing for place in _stored_places(tally, each)]
        values: list[Expr] = [*tally.keys, *(tally.parts[place] for place in places)]
        rows, keys = only_from(tally.rows, tally.split, files), len(tally.keys)
        if files[1:]:
            rows, values, keys = with_file(rows), [FILE, *values], keys + 1
        columns = numbered(values)
        plan: Relation = Aggregate(rows, columns[:keys], columns[keys:])
        types, texts = self.fetch(
            Limit(plan, MOST_GROUPS + 1) if keys else plan, is_search=is_search
        )
        if len(texts) > MOST_GROUPS or not all(map(is_plain_type, types)):
            raise TooManyGroupsError
        by_file: dict[int, Texts] = {file: [] for file in files}
        for row in texts:
            by_file[int(row.pop(0) or 0) if files[1:] else files[0]].append(row)
        types = types[bool(files[1:]) :]
        if tally.keys:
            return {file: {missing[0]: [types, own]} for file, own in by_file.items()}
        return {
            file: {s: [[types[i]], [[row[i]] for row in own]] for i, s in enumerate(missing)}
            for file, own in by_file.items()
        }


def _stored_places(tally: Tally, signature: Signature) -> Sequence[int]:
    return tally.states[signature] if tally.keys else tally.states[signature][:1]


def _key(signature: Signature, file: int, tokens: str, table: FileTable) -> str:
    own = f"{tokens}{table.files.peculiarities.get(file, '')}{file if signature.is_placed else ''}"
    return digest(f"{signature.text} {own}") if own else signature.text


def _batches(units: Sequence[Files], memory: SourceMemory, *, is_one: bool) -> Iterator[Files]:
    def is_alone(unit: Files) -> bool:
        return not is_one and len(unit) == 1 and memory.sizes[unit[0]] >= _LARGE_FILE_BYTES

    yield from filter(is_alone, units)
    if others := sorted(file for unit in units if not is_alone(unit) for file in unit):
        yield tuple(others)


def _assembled(tally: Tally, found: Mapping[int, Mapping[Signature, _State]]) -> FileStates:
    """From the order of the store into that of the tally."""
    keys, first = len(tally.keys), next(iter(found.values()))
    if not all(is_plain_type(name) for state in first.values() for name in state[0]):
        raise TooManyGroupsError
    if keys:
        [(signature, order)] = tally.states.items()
        pick = [*range(keys), *(keys + order.index(place) for place in range(len(order)))]
        rows = {
            f: [[row[i] for i in pick] for row in own[signature][1]] for f, own in found.items()
        }
        return FileStates([first[signature][0][i] for i in pick], rows)
    of_place = {place: each for each, places in tally.states.items() for place in places}
    signatures = [of_place[place] for place in range(len(tally.parts))]
    nothing = ["0" if calls(part, Trait.COUNTS) else None for part in tally.parts]

    def row(states: Mapping[Signature, _State]) -> list[str | None]:
        stated = zip((states[each][1] for each in signatures), nothing, strict=True)
        return [rows[0][0] if rows else empty for rows, empty in stated]

    return FileStates([first[s][0][0] for s in signatures], {f: [row(s)] for f, s in found.items()})
