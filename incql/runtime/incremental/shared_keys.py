"""Finding the files that share a key, without storing keys.

Files that share none, directly or through others, can be checked for repeats apart. A new file is
compared only with those whose keys' ranges meet its own.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from incql.ir.build import all_of, any_of, call, count_where, is_null
from incql.ir.expressions import Call, Column, Expr
from incql.ir.file_sets import Files
from incql.ir.relations import Aggregate, Filter, Join, Project, Relation, numbered, unchanged
from incql.plan.incremental.merging import is_plain, tally_of
from incql.plan.incremental.signatures import Signer, combined
from incql.plan.incremental.splitting import FILE, Split, only_from, with_file
from incql.runtime.incremental.tallying import Tallier, TooManyGroupsError, memory_of

_FIRST = Column("incql_first_file")


def _joined(units: Iterable[Files], links: Iterable[tuple[int, int]]) -> list[Files]:
    members = {file: own for unit in units for own in [set(unit)] for file in unit}
    for a, b in links:
        small, large = sorted((members[a], members[b]), key=len)
        if small is not large:
            large |= small
            members.update(dict.fromkeys(small, large))
    return sorted(tuple(sorted(each)) for each in {id(s): s for s in members.values()}.values())


class SharedKeys:
    def __init__(self, split: Split, signer: Signer, tallier: Tallier, *, redact: bool) -> None:
        assert split.keys is not None
        self._split, self._signer, self._tallier = Split(split.table), signer, tallier
        self._rows, self._keys = split.keys.input, [key for _, key in split.keys.keys]
        self._ranged = [] if redact else list(filter(is_plain, self._keys))

    def units(self) -> list[Files]:
        """All the files, gathered so that no key is in two of the sets."""
        table, signed = self._split.table, self._signer.relation(self._rows)
        memory, peculiarities = memory_of(table), table.files.peculiarities
        signature = combined("shared keys", signed.rows, *map(signed.value, self._keys))
        places = {
            f"{memory.token(f)}{peculiarities.get(f, '')}{f if signature.is_placed else ''}": f
            for f in table.chosen
        }
        # A set that has lost a file may have fallen apart, so its others count as new.
        saved = memory.recalled(None, signature.text) or ()
        known = [tuple(map(places.__getitem__, s)) for s in saved if places.keys() >= set(s)]
        new = tuple(sorted(set(table.chosen).difference(*known)))
        links = self._links(new) if new else ()
        units = _joined([*known, *((file,) for file in new)], links)
        names = {file: name for name, file in places.items()}
        memory.keep(None, signature.text, [[names[file] for file in unit] for unit in units])
        return units

    def _links(self, new: Files) -> list[tuple[int, int]]:
        """Each file that has a key of a new file, with the first new file that has it."""
        ours, theirs = self._meeting(new)
        if not theirs:
            return []

        def keyed(files: Files) -> Relation:
            return with_file(only_from(self._rows, self._split, files))

        names = [Column(f"incql_new_key_{i}") for i in range(len(self._keys))]
        pairs = list(zip(names, self._keys, strict=True))
        firsts = ((_FIRST.name, call("min", FILE)),)
        news = Aggregate(keyed(ours), tuple((n.name, key) for n, key in pairs), firsts)
        match = all_of(*(call("same", key, name) for name, key in pairs))
        met = Filter(Join(keyed(theirs), news, "inner", match), call("ne", FILE, _FIRST))
        _, rows = self._tallier.fetch(Aggregate(met, numbered([FILE, _FIRST]), ()), is_search=True)
        return [(int(a or 0), int(b or 0)) for a, b in rows]

    def _meeting(self, new: Files) -> tuple[Files, Files]:
        """The new files whose ranges meet another file's, and those others."""
        every = self._split.table.chosen
        parts = [
            part
            for key in self._ranged
            for part in (call("min", key), call("max", key), count_where(is_null(key)))
            if isinstance(part, Call)
        ]
        if not parts or len(parts) < 3 * len(self._ranged):
            return new, every if new[1:] else tuple(f for f in every if f not in new)
        tally = tally_of(self._rows, self._split, self._signer, parts)
        try:
            ranges = self._tallier.states(tally, [(file,) for file in every])
        except TooManyGroupsError:
            return new, every

        def side(letter: str, files: Sequence[int]) -> tuple[Relation, list[Expr]]:
            names = [f"incql_{letter}_{i}" for i in range(1 + len(parts))]
            rows = [[str(file), *ranges.rows[file][0]] for file in files]
            table = self._tallier.table(names, ["BIGINT", *ranges.types], rows)
            return Project(table, unchanged(names)), list(map(Column, names))

        (news, a), (all_files, b) = side("new", new), side("any", every)
        meets = (
            any_of(
                all_of(call("le", a[i], b[i + 1]), call("le", b[i], a[i + 1])),
                all_of(call("gt", a[i + 2], 0), call("gt", b[i + 2], 0)),
            )
            for i in range(1, len(a), 3)
        )
        pairs = Join(news, all_files, "inner", all_of(call("ne", a[0], b[0]), *meets))

        def distinct(file: Expr) -> Files:
            _, rows = self._tallier.fetch(Aggregate(pairs, numbered([file]), ()))
            return tuple(sorted(int(each or 0) for (each,) in rows))

        return (ours, distinct(b[0])) if (ours := distinct(a[0])) else ((), ())
