"""Saving and loading by location alone."""

from __future__ import annotations

import os
from typing import Any

from attrs import evolve

from incql.checks.assertion import QualityAssertion
from incql.ir.locations import Location
from incql.storage.configs import DEFAULT_RUN_CONFIG, RunConfig
from incql.storage.databases import sqlite_path
from incql.storage.factory import ChecksStorageHandlerFactory
from incql.storage.handler import RuleSetVersion, Store
from incql.storage.rule_sets import RuleSet

PathLike = str | os.PathLike[str]


def local_paths(location: str) -> list[str]:
    """The file or folder of a store, if it is on this machine."""
    path = sqlite_path(location) if Location(location).scheme == "sqlite" else location
    return [path] if os.path.exists(path) else []


def _store_at(location: PathLike, run_config_name: str, spark: Any) -> tuple[Store[Any], Any]:
    return ChecksStorageHandlerFactory(spark=spark).create_for_location(location, run_config_name)


def read_rules(
    location: PathLike, run_config_name: str, fingerprint: str | None, spark: Any = None
) -> RuleSet:
    store, config = _store_at(location, run_config_name, spark)
    return store._read(evolve(config, rule_set_fingerprint=fingerprint))


def read_run_config_rules(run_config: RunConfig, fingerprint: str | None, spark: Any) -> RuleSet:
    store, config = ChecksStorageHandlerFactory(spark=spark).create_for_run_config(run_config)
    return store._read(evolve(config, rule_set_fingerprint=fingerprint))


def read_previous_rules(location: PathLike, run_config_name: str, spark: Any) -> RuleSet:
    store, config = _store_at(location, run_config_name, spark)
    return store._read_previous(config)


def write_rules(
    rules: RuleSet, location: PathLike, run_config_name: str, mode: str, spark: Any = None
) -> str:
    store, config = _store_at(location, run_config_name, spark)
    store._write(rules, evolve(config, mode=mode))
    return rules.fingerprints.whole


def save_checks(
    assertions: Any,
    location: PathLike,
    run_config_name: str = DEFAULT_RUN_CONFIG,
    mode: str = "append",
    *,
    spark: Any = None,
) -> str:
    """Save assertions, or their dictionaries, and return the set's fingerprint.

    `append` keeps a table's history, and never replaces other content of a file.
    """
    return write_rules(RuleSet.of_assertions(assertions), location, run_config_name, mode, spark)


def load_checks(
    location: PathLike,
    run_config_name: str = DEFAULT_RUN_CONFIG,
    rule_set_fingerprint: str | None = None,
    *,
    spark: Any = None,
) -> list[QualityAssertion]:
    """The assertions of the latest set, or of the one with this fingerprint. Never empty."""
    return read_rules(location, run_config_name, rule_set_fingerprint, spark).assertions


def checks_history(
    location: PathLike, run_config_name: str = DEFAULT_RUN_CONFIG, *, spark: Any = None
) -> list[RuleSetVersion]:
    """The saved sets of a run config, the latest first."""
    store, config = _store_at(location, run_config_name, spark)
    return store._history(config)
