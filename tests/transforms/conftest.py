import pytest


@pytest.fixture
def csv(session, tmp_path, monkeypatch):
    """Writes lines to a file in the working directory, and reads it."""
    monkeypatch.chdir(tmp_path)

    def read(*lines, name="t.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return session.read_csv(name)

    return read


@pytest.fixture
def table():
    import pyarrow as pa

    from incql.frame.lazy import as_frame

    return lambda **columns: as_frame(pa.table(columns))


@pytest.fixture
def columns(session):
    return lambda frame: session.collect(frame).to_pydict()


@pytest.fixture
def addresses(session):
    """The file and line of each violation of a check that fails."""

    def find(frame, check):
        [observation] = session.observe_quality(frame, [check])
        assert observation.status == "failed", observation.diagnostics
        return [(violation.file, violation.line) for violation in observation.violations]

    return find
