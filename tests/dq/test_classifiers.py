import datetime as dt
import math
import random
from decimal import Decimal
from fractions import Fraction

import pyarrow as pa
import pytest

from incql import (
    DeclarationError,
    between,
    col,
    dq,
    group_row_count,
    monotonic,
    not_null,
    parse_quality,
    references,
    row_count,
    unique,
)

NUMBERS = [-1.0, 0.0, 2.0, math.nan, None]
TEXTS = ["ab", "abc", "", None]


@pytest.fixture
def codes(session):
    """The quality columns that classifiers add to a table."""

    def classify(data, *classifiers):
        action = dq.DataQuality("t", list(classifiers), dq.Enrich())
        enriched = session.collect(session.apply_quality(data, action)["t"])
        added = enriched.drop_columns(session.schema(data).names)
        assert set(added.schema.types) <= {pa.uint8()}
        return added.to_pydict()

    return classify


@pytest.mark.parametrize(
    ("classifier", "cells", "name", "expected"),
    [
        (dq.IsNull("x"), NUMBERS, "x_is_null", [0, 0, 0, 0, 1]),
        (dq.IsNotNull("x"), NUMBERS, "x_is_not_null", [1, 1, 1, 1, 0]),
        (dq.IsNullOrNan("x"), NUMBERS, "x_is_null_or_nan", [0, 0, 0, 1, 1]),
        (dq.IsNotNullNorNan("x"), NUMBERS, "x_is_not_null_nor_nan", [1, 1, 1, 0, 0]),
        (dq.IsNan("x"), NUMBERS, "x_is_nan", [0, 0, 0, 1, 0]),
        (dq.IsNotNan("x"), NUMBERS, "x_is_not_nan", [1, 1, 1, 0, 1]),
        (dq.IsNotNan("x"), [1, None], "x_is_not_nan", [1, 1]),
        (dq.IsZero("x"), NUMBERS, "x_is_zero", [0, 1, 0, 254, 255]),
        (dq.IsNotZero("x"), NUMBERS, "x_is_not_zero", [1, 0, 1, 254, 255]),
        (dq.IsPositive("x"), NUMBERS, "x_is_positive", [0, 0, 1, 254, 255]),
        (dq.IsPositiveOrZero("x"), NUMBERS, "x_is_positive_or_zero", [0, 1, 1, 254, 255]),
        (dq.IsNegative("x"), NUMBERS, "x_is_negative", [1, 0, 0, 254, 255]),
        (dq.IsNegativeOrZero("x"), NUMBERS, "x_is_negative_or_zero", [1, 1, 0, 254, 255]),
        (dq.IsBetween("x", 0, 2), NUMBERS, "x_is_between", [0, 1, 1, 254, 255]),
        (dq.IsBetween("x", 0, 2, "lower"), NUMBERS, "x_is_between", [0, 1, 0, 254, 255]),
        (dq.IsBetween("x", 0, 2, "upper"), NUMBERS, "x_is_between", [0, 0, 1, 254, 255]),
        (dq.IsNotBetween("x", 0, 2, "none"), NUMBERS, "x_is_not_between", [1, 1, 1, 254, 255]),
        (dq.IsBetween("x", max_val="2024-01-05"), [dt.date(2024, 1, 6)], "x_is_between", [0]),
        (dq.IsIn("x", {2, -1}), NUMBERS, "x_is_in", [1, 0, 1, 254, 255]),
        (dq.IsNotIn("x", ["ab"]), TEXTS, "x_is_not_in", [0, 1, 1, 255]),
        (dq.Matches("x", "a."), TEXTS, "x_matches", [1, 0, 0, 255]),
        (dq.Matches("x", "a.", partial=True), TEXTS, "x_matches", [1, 1, 0, 255]),
        (dq.DoesNotMatch("x", "a."), TEXTS, "x_does_not_match", [0, 1, 1, 255]),
        (dq.HasLength("x", 1, 2), TEXTS, "x_has_length", [1, 0, 0, 255]),
        (dq.IsTrue("x"), [True, False, None], "x_is_true", [1, 0, 255]),
        (dq.IsFalse(col("x")), [True, False, None], "x_is_false", [0, 1, 255]),
        (dq.IsPositive("x"), [None], "x_is_positive", [255]),
        (dq.IsPositive(("x", "ok"), none_is_ok=True), NUMBERS, "ok", [0, 0, 1, 254, 1]),
        (dq.IsPositive([("x", "ok")], nan_is_ok=True), NUMBERS, "ok", [0, 0, 1, 1, 255]),
        (
            dq.IsNotNullNorNan(("x", "ok"), none_is_ok=True, nan_is_ok=True),
            NUMBERS,
            "ok",
            [1, 1, 1, 0, 0],
        ),
    ],
    ids=str,
)
def test_codes_and_default_names(codes, table, classifier, cells, name, expected):
    assert codes(table(x=cells), classifier) == {name: expected}


def test_a_stray_cell_is_never_ok(codes, csv):
    data = csv("id,x", "1,5", "2,-", "3,", "4,7", "5,8")
    assert codes(
        data,
        dq.IsPositive("x", none_is_ok=True, nan_is_ok=True),
        dq.IsNotNan("x"),
        dq.Matches("x", "[0-9]"),
        dq.ScaleCategorizer("x", dq.LinearScale(0, 10, bins=2)),
    ) == {
        "x_is_positive": [1, 0, 1, 1, 1],
        "x_is_not_nan": [1, 0, 1, 1, 1],
        "x_matches": [1, 0, 255, 1, 1],
        "x_scale_category": [1, 254, 255, 2, 2],
    }


def test_assertions_serve_as_classifiers(codes, table):
    data = table(k=[3, 1, 1, None], x=[1.0, math.nan, None, 9.0])
    assert codes(
        data,
        between("x", 0, 5),
        between("x", 0, 5).allow_null(False).allow_nan().named("strict"),
        not_null("x").where(col("k") == 3).named("scoped"),
        unique("k"),
        references("k", table(id=[1]), "id"),
        monotonic("k"),
        group_row_count(["k"], 2).named("group"),
        col("x") > col("k"),
        parse_quality("quality { .k < 2 AS small }"),
    ) == {
        "between:x": [1, 254, 255, 0],
        "strict": [1, 1, 0, 0],
        "scoped": [1, 1, 1, 1],
        "unique:k": [1, 0, 0, 255],
        "references:k": [0, 1, 1, 255],
        "monotonic:k": [1, 0, 1, 255],
        "group": [0, 1, 1, 0],
        "satisfies:x,k": [0, 254, 255, 255],
        "small": [0, 1, 1, 255],
    }


@pytest.mark.parametrize(
    ("scale", "cells", "expected"),
    [
        (
            dq.LinearScale(0, 30, bins=3),
            [-0.1, 0, 10, 10.5, 20, 30, 30.1, math.inf, -math.inf, math.nan, None],
            [252, 1, 1, 2, 2, 3, 253, 253, 252, 254, 255],
        ),
        (dq.LinearScale(0, 30, 3, use_bin_zero=True), [0, 0.001, 10, 30], [0, 1, 1, 3]),
        (dq.LinearScale(0, 1), [0.07, 0.14, 0.28, 0.57, 1], [7, 14, 28, 57, 100]),
        (dq.LinearScale(0, 1, 10), pa.array([0.1, 0.3], pa.float32()), [1, 3]),
        (dq.LinearScale(0, 10, 3), [Decimal("3.333333"), Decimal("3.333334")], [1, 2]),
        (dq.LinearScale(0, 1, 7), [0, 1, 2**63 - 1], [1, 7, 253]),
        (dq.IdentityScale(-1, 2), [-2, -1, 0, 1, 2, 3], [252, 1, 2, 3, 4, 253]),
        (dq.IdentityScale(0, 100, use_bin_zero=True), [0, 1, 100], [0, 1, 100]),
        (dq.IdentityScale(10**18, 10**18 + 2), [10**18 + 1], [2]),
        (dq.MonomialScale(0, 9, 2, bins=3), [0, 1, 1.1, 4, 4.1], [1, 1, 2, 2, 3]),
        (dq.MonomialScale(1, 16, 2, bins=3), [4, 5, 9, 10], [1, 2, 2, 3]),
        (dq.MonomialScale(-4, 5, 2, bins=3), [-3, -2, 0, 1], [1, 2, 2, 3]),
        (dq.LogarithmicScale(1, 1000, 10, bins=3), [1, 10, 11, 100, 101], [1, 1, 2, 2, 3]),
        (dq.LogarithmicScale(-500, 500, 10, bins=3), [-500, -499, -490.1, 0], [1, 2, 2, 3]),
        (dq.ExponentialScale(-7, 0, 2, bins=3), [-6, -5, -4, -3], [1, 2, 2, 3]),
        (dq.ExponentialScale(0, 1000, 10), [0, 2, 99, 101, 2**62], [1, 98, 99, 100, 253]),
    ],
)
def test_scales(codes, table, scale, cells, expected):
    assert codes(table(x=cells), dq.ScaleCategorizer("x", scale)) == {"x_scale_category": expected}


@pytest.mark.parametrize("seed", range(5))
def test_linear_bins_agree_with_exact_arithmetic(codes, table, seed):
    rng = random.Random(seed)
    low, width, bins = rng.randint(-50, 50), rng.randint(1, 40), rng.randint(1, dq.MAX_BINS)
    tenths = range(low * 10, (low + width) * 10 + 1)
    expected = [max(math.ceil((Fraction(n, 10) - low) * bins / width), 1) for n in tenths]
    categorizer = dq.ScaleCategorizer(("x", "bin"), dq.LinearScale(low, low + width, bins))
    assert codes(table(x=[n / 10 for n in tenths]), categorizer) == {"bin": expected}


@pytest.mark.parametrize(
    "classifier",
    [
        lambda **given: dq.IsPositive("text", **given),
        lambda **given: dq.IsTrue("n", **given),
        lambda **given: dq.Matches("n", "1", **given),
        lambda **given: dq.IsIn("n", ["1"], **given),
        lambda **given: dq.IsBetween("text", 0, 1, **given),
        lambda **given: dq.ScaleCategorizer("text", dq.LinearScale(0, 1), **given),
    ],
)
def test_on_wrong_type(codes, table, classifier):
    data = table(n=[1], text=["1"])
    assert codes(data, classifier(on_wrong_type="ignore")) == {}
    with pytest.raises(dq.DataQualityProcessingError, match="is of type"):
        codes(data, classifier(on_missing_column="ignore"))


def test_on_missing_column(codes, table):
    data = table(a=[1])
    assert codes(data, dq.IsNull(["b", "a"], on_missing_column="ignore")) == {"a_is_null": [0]}
    with pytest.raises(dq.DataQualityProcessingError, match="no column `b`"):
        codes(data, dq.IsNull("b", on_wrong_type="ignore"))


def test_a_quality_column_cannot_hide_one_of_the_data(codes, table):
    with pytest.raises(DeclarationError, match="two columns named `a_is_null`"):
        codes(table(a=[1], A_IS_NULL=[2]), dq.IsNull("a"))


@pytest.mark.parametrize(
    ("declare", "message"),
    [
        (lambda: dq.IsNull([]), "`column_names` of IsNull"),
        (lambda: dq.IsNull([("a", "b", "c")]), "pairs"),
        (lambda: dq.IsNull("a", on_missing_column="skip"), "`on_missing_column` of IsNull"),
        (lambda: dq.IsNull("a", tags=[1]), "`tags` of IsNull"),
        (lambda: dq.IsBetween("a"), "states no bound"),
        (lambda: dq.IsBetween("a", 2, 1), "no value lies between"),
        (lambda: dq.IsIn("a", []), "at least one value"),
        (lambda: dq.Matches("a", "("), "never closed"),
        (lambda: dq.HasLength("a", -1), "`min_len` of HasLength"),
        (lambda: dq.ScaleCategorizer("a", dq.LinearScale), "not the class LinearScale"),
        (lambda: dq.LinearScale(1, 1), "below its `max_val`"),
        (lambda: dq.LinearScale(0, math.inf), "finite"),
        (lambda: dq.LinearScale(0, 1, bins=101), "from 1 to 100"),
        (lambda: dq.IdentityScale(0, 100), "more than 100 bins"),
        (lambda: dq.IdentityScale(0, 1.5), "whole numbers"),
        (lambda: dq.MonomialScale(0, 1, 0), "above 0"),
        (lambda: dq.MonomialScale(0, 10, 1e-9), "too large"),
        (lambda: dq.LogarithmicScale(1, 2, 1), "above 1"),
        (lambda: dq.DataQuality("t", row_count(1), dq.Enrich()), "gives no row an outcome"),
    ],
)
def test_nonsense_is_refused_at_declaration(declare, message):
    with pytest.raises(DeclarationError, match=message):
        declare()
