import os
import uuid

import pytest

from tests.storage.workspace import Workspace


@pytest.fixture(scope="session")
def workspace_server():
    with Workspace() as server:
        yield server


@pytest.fixture
def workspace(workspace_server, monkeypatch, tmp_path):
    """Points the real SDK at the stand-in on loopback, and at nothing else."""
    for name in list(os.environ):
        if name.startswith("DATABRICKS_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("DATABRICKS_HOST", workspace_server.url)
    monkeypatch.setenv("DATABRICKS_TOKEN", workspace_server.token)
    monkeypatch.setenv("DATABRICKS_AUTH_TYPE", "pat")
    monkeypatch.setenv("DATABRICKS_CONFIG_FILE", str(tmp_path / "no-settings"))
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    return workspace_server


@pytest.fixture
def location_in(request, tmp_path):
    """Gives a fresh location in the store of this name."""

    def location(store):
        name = f"rules_{uuid.uuid4().hex[:12]}"
        if store == "postgres":
            return f"{request.getfixturevalue('postgres_url')}?table={name}"
        if store in ("workspace", "volume"):
            request.getfixturevalue("workspace")
            folder = "/Workspace/Shared/quality" if store == "workspace" else "/Volumes/c/s/v"
            return f"{folder}/{name}.yml"
        if store == "installation":
            path = tmp_path / name / "incql.toml"
            path.parent.mkdir()
            path.write_text('[run_configs.default]\nchecks_location = "sqlite:///rules.db"\n')
            return str(path)
        if store == "sqlite":
            return f"sqlite:///{tmp_path / name}.db"
        return str(tmp_path / name) + ("" if store == "delta" else f".{store}")

    return location
