"""A session's methods that apply classifiers and operators."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from incql.frame.lazy import LazyFrame
from incql.session.base import SessionBase

if TYPE_CHECKING:
    from incql.dq import DataQuality


class Classifying(SessionBase):
    def apply_quality(
        self,
        data: Any,
        actions: DataQuality | Sequence[DataQuality],
        *,
        relations: Mapping[str, Any] | None = None,
    ) -> dict[str, LazyFrame]:
        """The tables after their actions, and those that the actions make, by name.

        `data` is one relation, or a mapping of them by name. A `Fail` raises here, before there
        is anything to write. An assertion may refer by name to a table or to one of `relations`.
        """
        from incql.dq.applying import apply_actions, declared

        tables, chosen = declared(data, actions)
        with self._run(relations={**tables, **(relations or {})}) as run:
            return apply_actions(run, tables, chosen)
