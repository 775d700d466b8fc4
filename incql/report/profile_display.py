"""A profile that shows itself: as a table in a notebook, and as text when printed."""

from __future__ import annotations

import attrs

from incql.explore.records import TableProfile


class DisplayedProfile(TableProfile):
    __slots__ = ()

    def __str__(self) -> str:
        from incql.report.profile_text import profile_text

        return profile_text(self)

    def _repr_html_(self) -> str:
        from incql.report.profile_page import profile_table

        return profile_table(self)


def displayable(profile: TableProfile) -> TableProfile:
    return DisplayedProfile(**attrs.asdict(profile, recurse=False))
