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
