"""What the values of features say about leakage."""

from __future__ import annotations

from incql.checks import arguments
from incql.checks.leakage import METHODS, Thresholds, threshold
from incql.explore.measuring import argument, bind_fields, measure
from incql.explore.records import LeakageReport
from incql.frame.column import ColumnExpr, as_fields
from incql.frame.lazy import LazyFrame
from incql.ir.errors import DeclarationError
from incql.ir.expressions import column_names
from incql.plan.leakage.prediction import class_counts, prediction
from incql.plan.leakage.scan import SteppedScan, feature_batches
from incql.plan.leakage.verdict import judge_feature, judge_prediction, method_advice
from incql.runtime.run import Run
from incql.runtime.stages import relation_of


def _row_fields(fields: object) -> tuple[ColumnExpr, ...]:
    return tuple(map(arguments.row_field, as_fields(fields)))


def find_leakage(
    run: Run,
    frame: LazyFrame,
    target: object,
    features: object,
    correlation_threshold: object,
    equality_threshold: object,
    method: object = None,
    score_threshold: object = None,
) -> LeakageReport:
    thresholds = Thresholds.of(
        argument("correlation_threshold", threshold, correlation_threshold),
        argument("equality_threshold", threshold, equality_threshold),
        argument("method", arguments.optional(arguments.choice(*METHODS)), method),
        argument("score_threshold", arguments.optional(threshold), score_threshold),
    )
    target_field = argument("target", arguments.row_field, target)
    fields = () if features is None else argument("features", _row_fields, features)
    relation = relation_of(run, frame, None if features is None else [target_field, *fields])
    [(target_name, target_value)] = bind_fields(run, relation, [target_field]).items()
    if features is None:
        own = set(map(relation.columns.names.find, column_names(target_field.node)))
        bound = {name: c for name, c in relation.columns.by_name.items() if name not in own}
    else:
        bound = bind_fields(run, relation, fields)
    if not bound:
        raise DeclarationError("there is no feature to compare with the target", status=422)

    run.progress("comparing the features with the target")
    values, found = list(bound.values()), []
    for batch in feature_batches(len(values), run.max_columns):
        found += SteppedScan(
            relation, target_value, values[batch], run.binder, lambda plan: run.fetch(plan)[0]
        ).found
    placed = [each for each in found if each.get("worst") is not None]
    for each, place in zip(placed, relation.locate([e["worst"] for e in placed]), strict=True):
        each["worst"] = place
    judged = {
        name: judge_feature(name, each, thresholds, redact=run.options.redact)
        for name, each in zip(bound, found, strict=True)
    }
    classes = measure(run, relation.node, class_counts(target_value))
    if thresholds.score is not None:
        for name, feature in bound.items():
            run.progress(f"predicting the target from {name}")
            right = measure(run, *prediction(relation.node, target_value, feature, run.binder))
            judged[name] = judge_prediction(judged[name], classes, right, thresholds.score)
    return LeakageReport(
        relation=run.shown(frame.label),
        target=target_name,
        correlation_threshold=thresholds.correlation,
        equality_threshold=thresholds.equality,
        method="linear" if thresholds.score is None else "predictive",
        score_threshold=thresholds.score,
        features=judged,
        redacted=run.options.redact,
        diagnostics=[*relation.diagnostics, *method_advice(classes, thresholds)],
    )
