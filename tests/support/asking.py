"""One line for a check on some data, and what came of it."""

from incql import Session, parse_quality


def observed(data, item, *, relations=None, session=None, **options):
    [assertion] = parse_quality(f"quality {{\n{item}\n}}", **(relations or {}))
    if session is not None:
        return session.observe_quality(data, [assertion])[0]
    with Session(**options) as own:
        return own.observe_quality(data, [assertion])[0]


def failing_rows(data, item, **options):
    """The rows that break the check, or the code of its error."""
    found = observed(data, item, **options)
    if found.status not in ("passed", "failed"):
        return next(each.code for each in found.diagnostics if each.severity == "error")
    rows = [each.row for each in found.violations]
    assert (found.status == "failed") == bool(rows)
    return rows
