"""The session, put together from its parts."""

from __future__ import annotations

import incql.checks.catalogue  # noqa: F401  (registers the built-in kinds)
from incql.session.acting import Acting
from incql.session.checking import Checking
from incql.session.classifying import Classifying
from incql.session.exploring import Exploring
from incql.session.native import Native
from incql.session.reading import Reading


class Session(Reading, Checking, Acting, Classifying, Exploring, Native):
    """Reads relations and observes assertions on them. It needs no account or configuration.

    `engine` is a Spark session, "spark" with a `master`, or a PostgreSQL URL; by default, DuckDB.
    `now` fixes the instant that `now()` gives, and `timezone` is the zone of times that have
    no offset. `max_reports` caps the addresses of each check. `threads` and `memory_limit`
    bound the engine; `max_rows` and `timeout` bound a run. With `redact`, no cell's value
    reaches an observation or an error. `optimize=False` switches off the planner's passes.
    """
