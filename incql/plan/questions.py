"""What a plan asks of Python, and the table that stands for the answers until a run has them."""

from __future__ import annotations

from attrs import field, frozen

from incql.checks.python_checks import RowFunction
from incql.ir.expressions import Column
from incql.ir.relations import Relation, Table
from incql.ir.types import TEXT, DataType

# The one column of the answers: for each row that did not pass, one of these marks and its key.
ANSWER = Column("answer", TEXT)
FAILED, UNKNOWN = "f", "u"


@frozen(cache_hash=True)
class Question:
    """The rows that a Python function must judge.

    `rows` has the function's arguments, and last a text that is equal only for equal arguments.
    Where the one argument is text, it is that key itself.
    """

    function: RowFunction
    rows: Relation
    types: tuple[DataType, ...]
    # What they are rows of.
    label: str = field(eq=False)


@frozen(cache_hash=True)
class Answers(Table):
    """The rows that did not pass a Python function.

    Its `sql` names no table, so a query that was not given the answers cannot run.
    """

    question: Question
