"""Whole pipelines, from a decorated function or an action to its tables."""

import math

import pytest

from incql import dq


def unchanged(frame):
    return frame


@pytest.fixture
def collected(columns):
    return lambda tables: {name: columns(frame) for name, frame in tables.items()}


def test_summarizing_selecting_and_filtering_visitors(table, collected):
    action = dq.DataQuality(
        table="visitors",
        classifiers=[
            dq.IsNotNull(column_names=["name", "email"], tags="required"),
            dq.IsNotNull("country"),
            dq.IsTrue("ok_to_contact"),
        ],
        operators=[
            dq.Summary(),
            dq.Select(to_table="visitor_leads", criteria=dq.AllOk()),
            dq.Filter(criteria=dq.AnyFailed(tags="required")),
        ],
    )
    process = dq.transformer(
        input_tables=["new_visitors"], output_tables=["visitors"], on_output_tables=[action]
    )(unchanged)
    visitors = table(
        name=["a", None, "c", "d", "e"],
        email=["a@", "b@", None, "d@", "e@"],
        country=["NO", "NO", "NO", None, "NO"],
        ok_to_contact=[True, True, True, True, False],
    )
    tables = collected(process(visitors))
    assert tables["visitors"]["name"] == ["a", "d", "e"]
    assert tables["visitor_leads"]["name"] == ["a"]
    assert tables["visitors_dq_summary"]["dq.false"] == [1, 1, 1, 1]


def test_a_publisher_enriches_its_output(csv, collected):
    action = dq.DataQuality("orders", [dq.IsPositive("total")], [dq.Enrich()])
    publish = dq.publisher(source="t.csv", output_tables=["orders"], on_tables=[action])(unchanged)
    csv("total", "3", "0")
    assert collected(publish()) == {"orders": {"total": [3, 0], "total_is_positive": [1, 0]}}


def test_a_transformer_fails_at_ten_rows(table):
    action = dq.DataQuality(
        "validated_orders",
        [dq.IsNotNull(["order_id", "customer_id"])],
        [dq.Fail(criteria=dq.AnyFailed(), threshold=dq.RowCountThreshold(10))],
    )
    validate = dq.transformer(["raw_orders"], ["validated_orders"], [action])(unchanged)
    orders = table(order_id=[None] * 5 + [1] * 5, customer_id=[1] * 4 + [None] * 6)
    assert list(validate(orders.limit(9))) == ["validated_orders"]
    with pytest.raises(dq.DataQualityProcessingError, match="10 of 10 rows"):
        validate(orders)


@pytest.mark.parametrize(
    ("classifier", "kept", "moved"), [(dq.IsNull, [2], [1, -3]), (dq.IsNotNull, [1, -3], [2])]
)
def test_tags_decide_which_rows_a_filter_moves(table, collected, classifier, kept, moved):
    action = dq.DataQuality(
        "clean",
        [classifier("customer_id", tags="nulls"), dq.IsPositive("amount", tags="positive")],
        [
            dq.Enrich(),
            dq.Summary(),
            dq.Filter(dq.AnyFailed(tags="nulls", none_is_ok=False), "clean_nulls", "criteria"),
        ],
    )
    enrich = dq.transformer(["landing"], ["clean"], [action])(unchanged)
    tables = collected(enrich(landing=table(customer_id=[7, None, 8], amount=[1, 2, -3])))
    assert list(tables) == ["clean", "clean_dq_summary", "clean_nulls"]
    assert (tables["clean"]["amount"], tables["clean_nulls"]["amount"]) == (kept, moved)
    assert (len(tables["clean"]), len(tables["clean_nulls"])) == (4, 3)


def test_enriching_and_summarizing(session, table, collected):
    action = dq.DataQuality("table_o", [dq.IsPositive("value")], [dq.Summary(), dq.Enrich()])
    tables = collected(session.apply_quality(table(value=[1, 2, 0, None, math.nan]), action))
    assert tables["table_o"]["value_is_positive"] == [1, 1, 0, 255, 254]
    summary = tables["table_o_dq_summary"]
    assert [summary[f"dq.{n}"] for n in ("true", "false", "none", "nan")] == [[2], [1], [1], [1]]


def test_quarantining_by_tag_and_selecting_by_bin(session, table, collected):
    scale = dq.LinearScale(min_val=0, max_val=30, bins=3)
    action = dq.DataQuality(
        "scores",
        [
            dq.IsPositive("score", tags="positive", none_is_ok=False),
            dq.ScaleCategorizer(("score_float", "score_float_scale_category"), scale=scale),
        ],
        [
            dq.Filter(dq.AnyFailed(tags="positive", none_is_ok=False), "scores_bad", "criteria"),
            dq.Select(dq.InBins("score_float_scale_category", [0, 1]), "scores_low_bins", "all"),
        ],
    )
    scores = table(score=[0, 10, 11, None], score_float=[0.0, 10.0, 10.5, None])
    assert collected(session.apply_quality(scores, action)) == {
        "scores": {"score": [10, 11], "score_float": [10.0, 10.5]},
        "scores_bad": {
            "score": [0, None],
            "score_float": [0.0, None],
            "score_is_positive": [0, 255],
        },
        "scores_low_bins": {
            "score": [0, 10],
            "score_float": [0.0, 10.0],
            "score_is_positive": [0, 1],
            "score_float_scale_category": [1, 1],
        },
    }


@pytest.mark.parametrize("threshold", [dq.RowCountThreshold(2), dq.PercentThreshold(5)])
def test_failing_past_a_threshold(session, table, threshold):
    fail = dq.Fail(criteria=dq.AnyFailed(none_is_ok=False), threshold=threshold)
    action = dq.DataQuality("clean", [dq.IsNotNull(["customer_id", "order_id"])], [fail])
    ones, one_null = [1] * 20, [None] + [1] * 19
    assert list(session.apply_quality(table(customer_id=one_null, order_id=ones), action)) == [
        "clean"
    ]
    with pytest.raises(dq.DataQualityProcessingError):
        session.apply_quality(table(customer_id=one_null, order_id=one_null[::-1]), action)


def test_categorizing_readings(session, table, collected):
    scale = dq.LinearScale(min_val=-20.0, max_val=50.0, bins=7, use_bin_zero=True)
    categorizer = dq.ScaleCategorizer(("temp_c", "temp_bucket"), scale=scale)
    action = dq.DataQuality("sensor_readings", [categorizer], [dq.Enrich(), dq.Summary()])
    readings = table(temp_c=[-20, -19.9, 0, 50, -21, 51, None, math.nan])
    tables = collected(session.apply_quality(readings, action))
    assert tables["sensor_readings"]["temp_bucket"] == [0, 1, 2, 7, 252, 253, 255, 254]
    summary = {name: cell for name, [cell] in tables["sensor_readings_dq_summary"].items()}
    assert (summary["dq.bins"], summary["dq.under"], summary["dq.over"]) == (7, 1, 1)
    assert [summary[f"dq.p00{n}"] for n in range(9)] == [1, 1, 1, 0, 0, 0, 0, 1, None]


@pytest.mark.parametrize(
    ("classifier", "message"),
    [
        (dq.IsNull(["legacy_col"], on_missing_column="fail"), "no column `legacy_col`"),
        (dq.IsNan("ratio", on_wrong_type="fail"), "`ratio` is of type string"),
    ],
)
def test_guarding_against_schema_drift(session, table, classifier, message):
    with pytest.raises(dq.DataQualityProcessingError, match=message):
        session.apply_quality(table(ratio=["0.5"]), dq.DataQuality("t", classifier, dq.Summary()))
