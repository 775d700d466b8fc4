"""Answering a plan's questions: rows stream through Python, and those that do not pass go back."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any, Protocol

from attrs import define

from incql.engines.protocol import Engine
from incql.ir.errors import IncqlError, PlanError, UnsupportedError
from incql.ir.relations import Relation, Table, nodes
from incql.plan.federation import Site, placed_at
from incql.plan.lower.base import LoweredCheck, Values
from incql.plan.questions import ANSWER, FAILED, UNKNOWN, Answers, Question
from incql.runtime.deadline import Deadline
from incql.runtime.moves import Moves


@define(eq=False)
class _Answered:
    # What the engine calls the table of the rows that did not pass.
    from_item: str = ""
    rows: int = 0
    not_passed: int = 0

    def __len__(self) -> int:
        """The rows of its execution."""
        return self.rows


class Asking(Protocol):
    """The run, as answering sees it."""

    deadline: Deadline
    moves: Moves

    def site_of(self, plan: Relation) -> Site: ...

    def on_its_engine(
        self, plan: Relation, through: Callable[[Engine, str], _Answered]
    ) -> _Answered: ...

    def shown(self, label: str) -> str: ...


class Answering:
    """A run asks each question once, when the first query needs it."""

    def __init__(self) -> None:
        self._answered: dict[Question, _Answered | IncqlError] = {}

    def filled(self, plan: Relation, run: Asking) -> Relation:
        """The plan with a real table in the place of each `Answers`."""

        def replaced(node: Relation) -> Relation:
            if not isinstance(node, Answers):
                return node.with_inputs(replaced)
            table = Table(self._answer(node.question, run).from_item, node.label)
            return placed_at(table, run.site_of(node.question.rows))

        return replaced(plan) if has_questions(plan) else plan

    def disagreement(self, check: LoweredCheck, values: Values) -> IncqlError | None:
        """A row that Python never saw would pass, so the engine must have counted the same."""
        if check.question is None:
            return None
        from incql.plan.lower.python import ASKED, NOT_PASSED

        found = self._answered.get(check.question, _Answered())
        assert isinstance(found, _Answered)
        if (found.rows, found.not_passed) == (values[ASKED], values[NOT_PASSED]):
            return None
        return PlanError(
            f"{check.question.function.name}() answered differently for equal values, or the rows "
            "changed while it ran",
            code="python.unstable",
            hint="its answer must depend on a row's values alone",
        )

    def _answer(self, question: Question, run: Asking) -> _Answered:
        if question not in self._answered:
            try:
                self._answered[question] = run.on_its_engine(
                    question.rows, partial(_ask, question, run)
                )
            except IncqlError as error:
                self._answered[question] = error
        if isinstance(found := self._answered[question], IncqlError):
            raise found
        return found


def has_questions(plan: Relation) -> bool:
    return any(isinstance(each, Answers) for each in nodes(plan))


def _ask(question: Question, run: Asking, engine: Engine, sql: str) -> _Answered:
    import pyarrow as pa

    from incql.readers.arrow.types import as_given
    from incql.runtime.calling import outcomes

    answered, name = _Answered(), question.function.name
    schema = pa.schema([(ANSWER.name, pa.large_string())])

    def answers(batches: Iterator[Any]) -> Iterator[Any]:
        function, size = question.function.prepared(), 0
        yield pa.RecordBatch.from_pylist([], schema)
        for batch in filter(len, batches):
            values = list(map(as_given, batch.columns, question.types))
            marked = _marked_keys(
                batch.columns[-1], outcomes(question.function, function, values, run.deadline)
            )
            answered.rows += len(batch)
            answered.not_passed += len(marked)
            distinct = marked.unique()
            _refuse_too_many(size := size + distinct.nbytes, engine, name)
            yield pa.record_batch([distinct], schema)

    label, route = run.shown(question.label), f"from {engine.name} to Python, for {name}()"
    counted = run.moves.counted_locally if engine.most_lent_bytes is None else run.moves.counted
    with closing(engine.batches(sql)) as batches:
        answered.from_item = engine.lend(answers(counted(label, route, batches)))
    return answered


def _marked_keys(keys: Any, outcomes: Any) -> Any:
    """The key of each row that did not pass, after its mark."""
    import pyarrow as pa
    import pyarrow.compute as pc

    text = partial(pa.scalar, type=pa.large_string())
    not_passed = pc.fill_null(pc.invert(outcomes), True)
    marks = pc.if_else(pc.is_null(outcomes.filter(not_passed)), text(UNKNOWN), text(FAILED))
    own = keys.filter(not_passed).cast(pa.large_string())
    return pc.binary_join_element_wise(marks, own, text(""))


def _refuse_too_many(size: int, engine: Engine, name: str) -> None:
    if engine.most_lent_bytes is not None and size > engine.most_lent_bytes:
        raise UnsupportedError(
            f"more than {engine.most_lent_bytes / 2**20:g} MiB of values fail {name}(), which is "
            f"the most that can go back to {engine.name}",
            code="python.too_many_failures",
            hint="narrow the check with WHERE",
        )
