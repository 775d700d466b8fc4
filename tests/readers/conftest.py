import pytest

from incql import parse_quality


@pytest.fixture
def saved(tmp_path, monkeypatch):
    """Writes text or bytes under a name in the working directory, and gives the name."""
    monkeypatch.chdir(tmp_path)

    def save(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return name

    return save


@pytest.fixture
def read(session, saved):
    """The columns that `read` makes of some content."""

    def columns(content, name="t.csv", **options):
        return session.collect(session.read(saved(content, name), **options)).to_pydict()

    return columns


@pytest.fixture
def observe(session):
    def observations(data, *checks, **options):
        block = "quality {\n" + "\n".join(checks) + "\n}"
        frame = session.read(data) if isinstance(data, str) else data
        return session.observe_quality(frame, parse_quality(block), **options)

    return observations


@pytest.fixture
def answer(session, observe):
    """A check's status or, if it failed on rows, the lines of its addresses."""

    def of(path, check, **options):
        [seen] = observe(session.read(path, **options), check)
        lines = sorted(each.line for each in seen.violations if each.line)
        return lines or seen.status.value

    return of


@pytest.fixture
def said(session, observe):
    """The warnings and errors about a check, as one text."""

    def of(path, check="row_count(0)", **options):
        found = observe(session.read(path, **options), check)
        diagnostics = dict.fromkeys((*found[0].diagnostics, *found.diagnostics))
        return "\n".join(each.message for each in diagnostics if each.severity != "info")

    return of
