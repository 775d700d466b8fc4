"""Checks in Python, for the case files and the oracle."""

from unittest.mock import patch

import pyarrow.compute as pc
import pytest

from incql import python_check
from incql.checks.registry import DEFINED_KINDS


def is_whole(number):
    return number == int(number)


def exceeds(left: float, right: float, *, by=0):
    return pc.greater(pc.subtract(left, right), by)


def is_shorter(text: str, length: int):
    return pc.less(pc.utf8_length(text), length)


def inverts(number):
    return 1 / number != 0


def answers_once(values):
    return [True]


@pytest.fixture
def python_kinds():
    """Each kind by its name, registered for one test."""
    with patch.dict(DEFINED_KINDS):
        yield {
            each.__name__: python_check(each, elementwise=each in (is_whole, inverts))
            for each in (is_whole, exceeds, is_shorter, inverts, answers_once)
        }
