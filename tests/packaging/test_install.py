"""What a user installs runs on its own, away from this tree."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PIP_INSTALL = ["-m", "pip", "install", "--no-deps", "--no-build-isolation", "--no-index"]


def run(*command, **options):
    finished = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert finished.returncode == 0, finished.stdout + finished.stderr
    return finished.stdout


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    copy = tmp_path_factory.mktemp("project")
    for name in ("incql", "grammar"):
        shutil.copytree(ROOT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    return copy


def assert_it_installs_and_runs(requirement, folder):
    site = folder / "site"
    run(sys.executable, *PIP_INSTALL, "--no-compile", "--target", site, requirement)
    (folder / "t.csv").write_text("id\n1\n2\n")
    (folder / "rules.incql").write_text("quality { unique(.id) }")
    there = {"cwd": folder, "env": {**os.environ, "PYTHONPATH": str(site)}}
    assert str(site) in run(sys.executable, "-c", "import incql; print(incql.__file__)", **there)
    assert "1 passed" in run(site / "bin" / "incql", "check", "rules.incql", "t.csv", **there)
    assert (site / "incql" / "py.typed").exists()


def test_a_wheel_built_from_the_sdist(project, tmp_path):
    # With no flag for either, `build` makes the sdist and then the wheel from it.
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", project)
    [wheel] = (tmp_path / "dist").glob("*.whl")
    assert_it_installs_and_runs(wheel, tmp_path)


def test_a_git_url(project, tmp_path):
    # Inside a git hook, these variables would point git at the real repository.
    environment = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")}
    clone = shutil.copytree(project, tmp_path / "repository")
    git = ["git", "-C", clone, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Copy the project"]):
        run(*git, *step, env=environment)
    assert_it_installs_and_runs(f"git+{clone.as_uri()}", tmp_path)
