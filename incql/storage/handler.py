"""What every store offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any, Generic, TypeVar

from attrs import frozen

from incql.frame.column import kind_of
from incql.storage.configs import BaseChecksStorageConfig
from incql.storage.dictionaries import Check
from incql.storage.errors import InvalidConfigError, RuleSetNotFoundError
from incql.storage.rule_sets import RuleSet

Config = TypeVar("Config", bound=BaseChecksStorageConfig)
# Shorter starts of a fingerprint match by chance too easily.
SHORTEST_PREFIX = 8


@frozen
class RuleSetVersion:
    """One saved set. `created_at` is None where the store does not record it."""

    rule_set_fingerprint: str
    created_at: datetime | None
    rule_count: int


def is_meant(fingerprint: str, wanted: str) -> bool:
    return fingerprint == wanted or (
        len(wanted) >= SHORTEST_PREFIX and fingerprint.startswith(wanted)
    )


def no_such_set(place: str, wanted: str) -> RuleSetNotFoundError:
    hint = f"give {SHORTEST_PREFIX} characters or more" if len(wanted) < SHORTEST_PREFIX else ""
    return RuleSetNotFoundError(
        f"{place} has no rule set with the fingerprint `{wanted}`", hint=hint
    )


def nothing_earlier(place: str) -> RuleSetNotFoundError:
    return RuleSetNotFoundError(f"{place} has no earlier rule set to compare the latest with")


def _checked(config: Config) -> Config:
    if not isinstance(config, BaseChecksStorageConfig):
        raise InvalidConfigError(
            f"a handler takes a config, not {kind_of(config)}; `create_for_location` gives both"
        )
    return config


class ChecksStorageHandler(ABC, Generic[Config]):
    """A store of rule sets in dictionary form. A new one implements `load` and `save`."""

    @abstractmethod
    def load(self, config: Config) -> list[Check]:
        """The dictionaries of the latest set, or of the one with the config's fingerprint."""

    @abstractmethod
    def save(self, checks: Iterable[Mapping[str, Any]], config: Config) -> None:
        """Store a valid set, unless it equals the latest."""


class Store(ChecksStorageHandler[Config]):
    """A handler of ours, which passes whole `RuleSet`s so that none is validated twice."""

    def load(self, config: Config) -> list[Check]:
        return self._read(_checked(config)).checks

    def save(self, checks: Iterable[Mapping[str, Any]], config: Config) -> None:
        self._write(RuleSet(checks), _checked(config))

    def _history(self, config: Config) -> list[RuleSetVersion]:
        """The saved sets, the latest first."""
        rules = self._read(config)
        return [RuleSetVersion(rules.fingerprints.whole, None, len(rules.checks))]

    def _read_previous(self, config: Config) -> RuleSet:
        self._read(config)
        raise nothing_earlier(config.location)

    @abstractmethod
    def _read(self, config: Config) -> RuleSet: ...

    @abstractmethod
    def _write(self, rules: RuleSet, config: Config) -> None: ...
