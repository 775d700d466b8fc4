"""The run's clock, and what a zone and the calendar do to times."""

from __future__ import annotations

from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from attrs import evolve, frozen

from incql.ir import types
from incql.ir.build import call
from incql.ir.diagnostics import ExecutionDiagnostic, SemanticTarget, warning
from incql.ir.expressions import Expr, Literal
from incql.plan.bind import calendar, coercion
from incql.plan.bind.arithmetic import operate
from incql.plan.bind.bound import Bound, derived
from incql.plan.bind.meanings import meant_span

# Zones are taken for the same if they agree in the middle of every month of these years.
_PROBES = [datetime(y, m, 15, tzinfo=UTC) for y in (2000, 2012, 2024) for m in range(1, 13)]


@frozen
class Clock:
    """The run's instant and time zone."""

    now: datetime
    timezone: str
    # What a call of `last_run` gives, given how to bind the keys of a group.
    last_run: Callable[[Expr, Callable[[Expr], Bound]], Bound] | None = None


def _offsets(zone: str) -> list[timedelta | None]:
    try:
        rules: tzinfo | None = (
            datetime.strptime(zone, "%z").tzinfo if zone[0] in "+-" else ZoneInfo(zone)
        )
    except (ZoneInfoNotFoundError, ValueError):
        return []
    return [moment.astimezone(rules).utcoffset() for moment in _PROBES]


def zone_warnings(moment: Bound, what: str, clock: Clock) -> list[ExecutionDiagnostic]:
    """A part of a time is taken in the run's zone, even where its column has another."""
    zone = moment.type.zone
    if zone is None or _offsets(zone) == _offsets(clock.timezone):
        return []
    subject = f"`{moment.column}`" if moment.column else "a value"
    found = warning(
        "time.other_zone",
        f"{subject} is kept in the zone {zone}, but {what} is taken in the run's, {clock.timezone}",
        "pass --timezone or timezone= to change that",
    )
    return [evolve(found, target=SemanticTarget())]


def measured_in(clock: Clock, operand: Bound, unit: Bound) -> Bound:
    """Text as a time where the unit is a span, else as a number; any other value as it is."""
    if unit.type == types.DURATION:
        return meant_span(operand) or coercion.as_moment(operand, clock.timezone)
    if unit.type == types.MONTHS:
        return coercion.as_moment(operand, clock.timezone)
    return operand if operand.type.is_temporal else coercion.as_number(operand)


def last_moment(clock: Clock, moment: Bound) -> Bound:
    """A date as the last microsecond of its day; a time as it is."""
    if moment.type != types.DATE:
        return moment
    start = coercion.retimed(moment, types.TIMESTAMP, clock.timezone)
    end = call("add", start.value, Literal(timedelta(days=1, microseconds=-1)))
    return derived(end, types.TIMESTAMP, moment)


def one_step_on(clock: Clock, value: Bound, step: Bound) -> Bound:
    """The latest value that may follow this one. Days and weeks are those of the calendar."""
    if step.type == types.MONTHS:
        return calendar.months_on(value, step, clock.timezone)
    elapsed, span = operate("add", value, step, clock.timezone), step.constant
    if not isinstance(span, timedelta) or span != timedelta(span.days):
        return elapsed
    if value.type == types.TIMESTAMP:
        return derived(call("add", value.value, step.value), value.type, value)
    if value.type != types.INSTANT:
        return elapsed
    own = value.type.zone
    has_calendar = own is not None and own[0] not in "+-" and any(_offsets(own))
    zone = own if has_calendar else clock.timezone
    later = call("to_instant", call("add", call("to_local", value.value, zone), step.value), zone)
    # Instants with no zone of their own may as well keep to the days of UTC.
    return evolve(elapsed, value=later if has_calendar else call("greatest", later, elapsed.value))
