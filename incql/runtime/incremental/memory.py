"""What earlier runs saved of one source's files, and what this run adds to it."""

from __future__ import annotations

import hashlib
import json
import os
import secrets
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from attrs import define, field

from incql.ir.diagnostics import ExecutionDiagnostic, warning
from incql.ir.errors import IncqlError
from incql.ir.file_sets import KnownFile
from incql.ir.identity import digest
from incql.ir.relations import Relation
from incql.readers.formats import reading
from incql.readers.stamps import file_stamp
from incql.runtime.remembering import StateStore

FORMAT_VERSION = 1
# The key of the record that is about all of a source's files.
_ALL = "all"
# A file's clock ticks this slowly at worst, so a newer file could change again unseen.
_TICK_NANOSECONDS = 2_000_000_000
# The oldest go first: those of rules that were edited since.
_MOST_STATES = 20_000


@define
class _Record:
    """`token` stands for the file's content, in the keys of states that rest on several files."""

    stamp: str
    # Of the bytes, for as long as the stamp cannot vouch for them.
    content: str | None = None
    token: str = field(factory=lambda: secrets.token_hex(10))
    states: dict[str, Any] = field(factory=dict)
    is_changed: bool = True

    def text(self) -> str:
        states = dict(list(self.states.items())[-_MOST_STATES:])
        body = json.dumps([self.stamp, self.content, self.token, states], separators=(",", ":"))
        return f"{FORMAT_VERSION} {digest(body)} {body}"


def _record(text: str) -> _Record | None:
    """None for another format. Raises `ValueError` if it is damaged."""
    version, checksum, body = str(text).split(" ", 2)
    if digest(body) != checksum:
        raise ValueError
    if int(version) != FORMAT_VERSION:
        return None
    stamp, content, token, states = json.loads(body)
    return _Record(stamp, content, token, states, is_changed=False)


def _content(path: str) -> str:
    with reading(path), open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class SourceMemory:
    """`key` tells the source and its options, and `setting` all else that a state rests on."""

    def __init__(
        self,
        label: str,
        key: str,
        setting: str,
        store: StateStore,
        answered: Callable[[Relation], Relation],
        *,
        keeps_values: bool,
    ) -> None:
        self.label, self._key, self._setting, self._store = label, key, setting, store
        self.answered, self.keeps_values = answered, keeps_values
        self.files: Sequence[KnownFile] = ()
        self.sizes: list[int] = []
        # The files whose rows this run has measured, and those in which it has only searched.
        self.measured: set[int] = set()
        self.searched: set[int] = set()
        self.diagnostics: list[ExecutionDiagnostic] = []
        self._keys: list[str] = []
        self._records: dict[str, _Record] = {}
        self._gone: set[str] = set()

    def _saved(self) -> dict[str, _Record | None]:
        texts: Mapping[str, str] = {}
        try:
            texts = self._store.records(self._key)
            return {key: _record(text) for key, text in texts.items()}
        except (IncqlError, ValueError, TypeError) as error:
            cause = str(error) if isinstance(error, IncqlError) else "a saved state is damaged"
            said = f"{cause}, so {self.label} is read in full"
            self.diagnostics.append(warning("incremental.damaged", said))
            return dict.fromkeys(texts)

    def use(self, files: Sequence[KnownFile], *, is_every_file: bool = True) -> None:
        saved = self._saved()
        self.files, self.sizes = files, []
        self._keys = [digest(file.label) for file in files]
        self._records = {
            key: self._current(file, saved.get(key))
            for key, file in zip(self._keys, files, strict=True)
        }
        whole = saved.get(_ALL)
        is_valid = whole is not None and whole.stamp == self._setting
        self._records[_ALL] = whole if whole and is_valid else _Record(self._setting)
        stale = (key for key, record in saved.items() if is_every_file or record is None)
        self._gone = set(stale) - self._records.keys()

    def _current(self, file: KnownFile, saved: _Record | None) -> _Record:
        if file.size is not None:
            self.sizes.append(file.size)
            stamp = digest(repr((self._setting, file.version, file.size)))
            return saved if saved and saved.stamp == stamp else _Record(stamp)
        with reading(file.label):
            status = os.stat(file.label)
        self.sizes.append(status.st_size)
        stamp = digest(repr((self._setting, file.version, file_stamp(status))))
        # On Windows that time is the file's birth, and the other can be set back.
        is_fresh = os.name == "nt" or time.time_ns() - status.st_ctime_ns < _TICK_NANOSECONDS
        saved = saved if saved and saved.stamp == stamp else None
        content = _content(file.label) if is_fresh or (saved and saved.content) else None
        if saved is None or saved.content not in (None, content):
            return _Record(stamp, content if is_fresh else None)
        if saved.content and not is_fresh:
            saved.content, saved.is_changed = None, True
        return saved

    def _of(self, file: int | None) -> _Record:
        return self._records[_ALL if file is None else self._keys[file]]

    def token(self, file: int) -> str:
        return self._of(file).token

    def recalled(self, file: int | None, key: str) -> Any:
        """With no file, it is about them all, and holds whichever of them change."""
        return self._of(file).states.get(key)

    def keep(self, file: int | None, key: str, value: Any) -> None:
        record = self._of(file)
        if record.states.get(key) != value:
            record.states[key], record.is_changed = value, True

    def save(self) -> None:
        changed = {key: each for key, each in self._records.items() if each.is_changed}
        self._store.replace(self._key, {k: each.text() for k, each in changed.items()}, self._gone)
        for record in changed.values():
            record.is_changed = False
