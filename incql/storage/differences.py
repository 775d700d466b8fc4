"""What changed between two rule sets."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

from incql.checks.assertion import QualityAssertion
from incql.storage.script_text import script_line


def _lacking(
    these: Sequence[QualityAssertion], those: Sequence[QualityAssertion]
) -> list[QualityAssertion]:
    return list((Counter(these) - Counter(those)).elements())


def differences(old: Sequence[QualityAssertion], new: Sequence[QualityAssertion]) -> list[str]:
    """Lines for the rules that were removed, changed or added. Their order is no difference."""
    added: dict[str, list[QualityAssertion]] = {}
    for assertion in _lacking(new, old):
        added.setdefault(assertion.name, []).append(assertion)
    lines = []
    for before in _lacking(old, new):
        namesakes = added.get(before.name)
        lines += [f"{'changed' if namesakes else 'removed'} {before.name}"]
        lines += [f"  - {script_line(before)}"]
        lines += [f"  + {script_line(namesakes.pop(0))}"] if namesakes else []
    for after in (each for namesakes in added.values() for each in namesakes):
        lines += [f"added {after.name}", f"  + {script_line(after)}"]
    return lines
