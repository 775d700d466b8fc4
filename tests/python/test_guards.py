"""`validate` and `checked`."""

import asyncio
import inspect
import pickle
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import incql
from incql import DeclarationError, QualityGateError, checked, col, not_nan, unique, validate
from incql.testing import assert_quality

POSITIVE = col("n") > 0
GOOD, BAD = pd.DataFrame({"n": [1, 2]}), pd.DataFrame({"n": [1, -2]}, index=["a", "b"])
KINDS = [pd.DataFrame, pl.DataFrame, pl.LazyFrame, pa.table, dict]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("form", ["assertions", "text", "script", "rules"])
def test_validate_returns_the_object_or_raises(kind, form, tmp_path):
    (tmp_path / "n.incql").write_text("quality { .n > 0 }")
    (tmp_path / "n.yml").write_text(
        "- check: {function: sql_expression, arguments: {expression: n > 0}}"
    )
    checks = {
        "assertions": iter([POSITIVE]),
        "text": "quality { .n > 0 }",
        "script": tmp_path / "n.incql",
        "rules": str(tmp_path / "n.yml"),
    }[form]
    good = kind({"n": [1, 2]})
    assert validate(good, checks) is good
    with pytest.raises(QualityGateError, match=r"row 1 +n +expected > 0 +observed -2"):
        validate(kind({"n": [1, -2]}), POSITIVE if form == "assertions" else checks)


def test_pipe():
    assert GOOD.pipe(validate, [POSITIVE]).pipe(validate, checks=unique("n")).equals(GOOD)
    assert pl.DataFrame({"n": [1]}).pipe(validate, POSITIVE).shape == (1, 1)


def test_the_error_has_the_evidence_and_can_leave_a_worker():
    with pytest.raises(QualityGateError, match=r'FAILED +orders .*\n.*index="b"') as raised:
        validate(BAD, POSITIVE, name="orders")
    error = pickle.loads(pickle.dumps(raised.value))
    assert (str(error), error.gate.exit_code) == (str(raised.value), 1)
    assert error.observations[0].violations[0].observed == "-2"
    with pytest.raises(QualityGateError) as raised:
        validate(BAD, POSITIVE, redact=True)
    assert "-2" not in str(raised.value)


def test_what_was_not_checked_does_not_pass():
    for frame, check in ((GOOD, col("m") > 0), (GOOD[:0], POSITIVE)):
        with pytest.raises(QualityGateError, match="errored"):
            validate(frame, check)


def test_what_the_gate_lets_through_is_a_warning():
    nulls = pd.DataFrame({"n": [float("nan")]})
    for frame, check, said in (
        (BAD, POSITIVE.with_severity("warning"), '(?s)failed: 1 of 2 rows.*index="b"'),
        (nulls, POSITIVE, "every row in scope is null"),
        (pd.DataFrame({"n": [1, None]}), not_nan("n"), "NaN means null"),
    ):
        with pytest.warns(incql.QualityWarning, match=said) as caught:
            assert validate(frame, check) is frame
        assert caught[0].filename == __file__
    with pytest.raises(QualityGateError, match="strict"):
        validate(nulls, POSITIVE, strict=True)
    with pytest.raises(QualityGateError, match="strict"):
        checked(returns=POSITIVE, strict=True)(lambda: nulls)()
    with pytest.raises(QualityGateError):
        validate(BAD, POSITIVE.with_severity("warning"), fail_on="warning")
    with warnings.catch_warnings(action="error"):
        validate(GOOD, POSITIVE)
        validate(GOOD[:0], POSITIVE.allow_no_rows())


def test_a_stream_is_not_used_up():
    stream = pa.table({"n": [1]}).to_reader()
    with pytest.raises(DeclarationError, match="use up"):
        validate(stream, POSITIVE)
    assert stream.read_all().num_rows == 1


def test_a_script_knows_the_frame_by_its_name(tmp_path):
    script = tmp_path / "s.incql"
    script.write_text('orders = read_csv("absent.csv")\nquality {\nFROM orders\n.n > 0\n}')
    guarded = checked(orders=script)(lambda orders: "ran")
    assert guarded(GOOD) == "ran"
    with pytest.raises(QualityGateError, match="observed -2"):
        guarded(BAD)
    with pytest.raises(DeclarationError, match="nothing uses"):
        validate(BAD, script, name="other")


def test_a_script_takes_parameters_and_relations(tmp_path):
    script = tmp_path / "s.incql"
    script.write_text("param least = 0\nquality {\n.n > least\nreferences(.n, known, .n)\n}")
    assert validate(BAD, script, params={"least": -5}, relations={"known": BAD}) is BAD
    with pytest.raises(QualityGateError, match="references:n failed"):
        validate(BAD, script, params={"least": -5}, relations={"known": GOOD})


def test_threads_share_one_session(monkeypatch):
    validate(GOOD, POSITIVE)
    monkeypatch.setattr("incql.session.guards.Session", None)

    def passes(frame):
        try:
            return validate(frame, POSITIVE) is frame
        except QualityGateError:
            return False

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(passes, [GOOD, BAD] * 4)) == [True, False] * 4


def test_checked_guards_arguments_before_the_call_and_the_result_after():
    calls = []

    def shifted(orders: pd.DataFrame, by: int = 0, *, extra=None) -> pd.DataFrame:
        """Shift."""
        calls.append(by)
        return orders + by

    guarded = checked(orders=[POSITIVE], extra=POSITIVE, returns="quality { .n < 5 }")(shifted)
    assert inspect.signature(guarded) == inspect.signature(shifted)
    assert (guarded.__name__, guarded.__doc__) == ("shifted", "Shift.")
    assert guarded(by=1, orders=GOOD).n.tolist() == [2, 3]
    for arguments, name in (({"orders": BAD}, "orders"), ({"orders": GOOD, "extra": BAD}, "extra")):
        with pytest.raises(QualityGateError, match=f"FAILED +{name}"):
            guarded(**arguments)
    with pytest.raises(QualityGateError, match=r"FAILED +result"):
        guarded(GOOD, 9)
    assert calls == [1, 9]
    with pytest.raises(TypeError, match=r"shifted\(\): missing .*orders"):
        guarded()
    with pytest.raises(DeclarationError, match=r"`orders` of shifted\(\): expected a relation"):
        guarded(None)


def test_checked_on_methods_defaults_and_many_frames():
    class Loader:
        @checked({"session": POSITIVE}, frames=POSITIVE)
        def load(self, *frames, session=GOOD):
            return len(frames)

    assert Loader().load(GOOD, GOOD) == 2
    with pytest.raises(QualityGateError, match=r"frames\[1\]"):
        Loader().load(GOOD, BAD)
    with pytest.raises(QualityGateError, match=r"FAILED +session"):
        Loader().load(session=BAD)
    with pytest.raises(QualityGateError):
        checked(orders=POSITIVE)(lambda orders=BAD: None)()
    with pytest.raises(DeclarationError, match="`result`"):
        checked(returns=POSITIVE)(lambda: None)()


def test_checked_async_leaves_the_loop_free():
    threads = set()

    class Watched(incql.Session):
        def observe_quality(self, *arguments):
            threads.add(threading.current_thread())
            return super().observe_quality(*arguments)

    with Watched() as session:

        @checked(orders=POSITIVE, returns=POSITIVE, session=session)
        async def shifted(orders, by):
            await asyncio.sleep(0)
            return orders + by

        assert inspect.iscoroutinefunction(shifted)
        assert asyncio.run(shifted(GOOD, 1)).n.tolist() == [2, 3]
        for frame, by, name in ((BAD, 9, "orders"), (GOOD, -9, "result")):
            with pytest.raises(QualityGateError, match=f"FAILED +{name}"):
                asyncio.run(shifted(frame, by))
    assert threads and threading.current_thread() not in threads


def test_a_guard_that_could_check_nothing_is_refused_at_once():
    def chunks(orders):
        yield orders

    for declare, complaint in (
        (lambda: checked(order=POSITIVE)(chunks), "no parameter `order`.*orders"),
        (lambda: checked(returns=POSITIVE)(chunks), "yields"),
        (lambda: checked(orders=POSITIVE)(staticmethod(chunks)), "directly above"),
        (lambda: checked(chunks), "needs the checks"),
        (lambda: checked(), "needs the checks"),
        (lambda: checked(returns=[]), "nothing to check"),
        (lambda: checked(orders="quality { uniq(.n) }"), "uniq"),
        (lambda: checked(orders="absent.incql"), "absent.incql"),
    ):
        with pytest.raises(incql.IncqlError, match=complaint):
            declare()


def test_another_tools_rules_guard_a_frame(tmp_path):
    (rules := tmp_path / "soda.yml").write_text("checks for t:\n  - min(n) > 0\n")
    assert validate(GOOD, rules) is GOOD and assert_quality(GOOD, rules).passed
    for guard in (validate, assert_quality):
        with pytest.raises(QualityGateError, match="observed -2"):
            guard(BAD, rules)
    rules.write_text("checks for t:\n  - min(n) > 0\nchecks for u:\n  - min(n) < 0\n")
    assert validate(GOOD, rules, name="t", relations={"u": BAD}) is GOOD
    with pytest.raises(QualityGateError, match="no relation is named `u`"):
        validate(GOOD, rules, name="t")


@pytest.mark.parametrize("option", [{"select": 5}, {"relations": [GOOD]}])
def test_an_option_of_the_wrong_kind_is_named(option):
    with pytest.raises(DeclarationError, match=f"^{next(iter(option))} must"):
        validate(GOOD, POSITIVE, **option)
