"""Features that were observed after their target event, which only times can prove."""

from __future__ import annotations

import sys
from datetime import timedelta

from incql.checks import arguments
from incql.checks.leakage import LeakageVerdict
from incql.explore.axes import MICROSECOND, ticks
from incql.explore.measuring import argument, bind_fields, measure
from incql.explore.records import TimingReport
from incql.frame.lazy import LazyFrame
from incql.ir import types
from incql.ir.build import all_of, call, count_where, is_null, is_present, when
from incql.ir.expressions import Cast, Expr
from incql.ir.tables import Place
from incql.plan.bind.arithmetic import exact_operation
from incql.plan.bind.bound import Bound, Term, tainted
from incql.plan.bind.coercion import retimed, unify, wrong_type
from incql.plan.finite import finite_number
from incql.plan.leakage.checks import as_times
from incql.runtime.run import Run
from incql.runtime.stages import relation_of


def _lead(feature: Bound, target: Bound, timezone: str) -> Expr:
    """How much later the feature is: null where no float holds that, microseconds for times."""
    (later, earlier), common = unify([feature, target], timezone)
    if common.is_temporal:
        instants = (retimed(each, types.INSTANT, timezone) for each in (later, earlier))
        return call("subtract", *map(ticks, instants))
    if common.is_exact and common.precision < types.MAX_PRECISION:
        terms = (Term(each.value, each.type) for each in (later, earlier))
        if (exact := exact_operation("subtract", *terms, wide=True)) is not None:
            return exact.value
    if common.kind is types.Kind.NULL:
        return Cast(later.value, types.FLOAT64)
    if not common.is_number:
        raise wrong_type(feature, "a number, a date or a datetime")
    a, b = (Cast(finite_number(each), types.FLOAT64) for each in (later, earlier))
    half = call("subtract", call("multiply", a, 0.5), call("multiply", b, 0.5))
    return when(call("le", call("abs", half), sys.float_info.max / 2), call("subtract", a, b))


def check_timing(
    run: Run, frame: LazyFrame, feature_time: object, target_time: object
) -> TimingReport:
    fields = [
        argument("feature_time", arguments.row_field, feature_time),
        argument("target_time", arguments.row_field, target_time),
    ]
    relation = relation_of(run, frame, fields)
    [feature_name], [target_name] = (bind_fields(run, relation, [field]) for field in fields)
    rows = run.binder.rows(relation)
    first, second = as_times(fields[0], fields[1], rows)
    feature, target = rows.bind(first.node), rows.bind(second.node)
    is_future = rows.condition((first > second).node)
    is_timely = rows.condition((first >= second).node).value
    lead = _lead(feature, target, run.options.timezone)
    faults = tainted((*is_future.strays, *is_future.nans))
    wanted = {
        "rows": call("count"),
        "compared": count_where(is_present(is_future.value)),
        "unreadable": count_where(all_of(is_null(is_future.value), faults)),
        "future": count_where(is_future.value),
        "not_before": count_where(is_timely),
        "unrepresentable": count_where(all_of(is_future.value, is_null(lead))),
        "lead": call("max", when(is_future.value, lead)),
    }
    if relation.position is not None:
        wanted["first"] = call("min", when(is_future.value, relation.position))
    found = measure(run, relation.node, wanted)

    if found["future"]:
        verdict = LeakageVerdict.FutureInformation
    elif found["unreadable"] or not found["compared"]:
        verdict = LeakageVerdict.CannotDecide
    else:
        verdict = LeakageVerdict.NoSignal
    largest: float | timedelta | None = None
    if found["future"] and not found["unrepresentable"] and not run.options.redact:
        are_times = unify([feature, target], run.options.timezone)[1].is_temporal
        # A lead of nanoseconds must not read as the same instant.
        largest = MICROSECOND * max(int(found["lead"]), 1) if are_times else float(found["lead"])
    place = Place() if found.get("first") is None else relation.locate([found["first"]])[0]
    return TimingReport(
        relation=run.shown(frame.label),
        feature_time=feature_name,
        target_time=target_name,
        verdict=verdict,
        proven_future_information=bool(found["future"]),
        n_rows=found["rows"],
        n_compared=found["compared"],
        n_unreadable_rows=found["unreadable"],
        n_future_rows=found["future"],
        n_simultaneous_rows=found["not_before"] - found["future"],
        n_unrepresentable_lead_rows=found["unrepresentable"],
        first_future_row=place.row,
        first_future_file=place.file,
        first_future_line=place.line,
        max_future_lead=largest,
        redacted=run.options.redact,
        diagnostics=list(relation.diagnostics),
    )
