import sys

import pytest

from incql.checks.registry import DEFINED_KINDS


@pytest.fixture
def own_kinds_are_forgotten(monkeypatch, tmp_path):
    before = dict(DEFINED_KINDS)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield
    DEFINED_KINDS.clear()
    DEFINED_KINDS.update(before)
    for name, module in list(sys.modules.items()):
        if str(vars(module).get("__file__")).startswith(str(tmp_path)):
            del sys.modules[name]
