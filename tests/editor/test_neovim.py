"""Real Neovim, set up as the manual says. It counts positions in UTF-8."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

MANUAL = Path(__file__).parents[2] / "docs/editor.md"
SCRIPT = """\
quality {
  FROM read("orders.csv")
  .größe != "😀" and .totl > 0
}
"""
STEPS = """
vim.cmd.edit("s.incql")
local function marked(source)
  local found = {}
  assert(vim.wait(60000, function()
    found = vim.tbl_filter(function(d) return d.source == source end, vim.diagnostic.get(0))
    return #found > 0
  end), "no diagnostic of " .. source)
  local d = found[1]
  return vim.api.nvim_buf_get_text(0, d.lnum, d.col, d.end_lnum, d.end_col, {})[1], d
end
local function ask(method, params)
  return vim.lsp.get_clients()[1]:request_sync("textDocument/" .. method, params, 60000, 0).result
end
local seen, fault = {}, nil
seen.fault, fault = marked("incql")
vim.api.nvim_win_set_cursor(0, { fault.lnum + 1, fault.col })
local here = vim.lsp.util.make_position_params(0, vim.lsp.get_clients()[1].offset_encoding)
seen.columns = vim.tbl_map(function(item) return item.label end, ask("completion", here))
vim.lsp.buf.code_action({ apply = true })
assert(vim.wait(60000, function() return #vim.diagnostic.get(0) == 0 end), "no fix")
vim.lsp.buf.format({ timeout_ms = 60000 })
seen.line = vim.api.nvim_buf_get_lines(0, 2, 3, true)[1]
vim.lsp.get_clients()[1]:exec_cmd(ask("codeLens", { textDocument = here.textDocument })[1].command)
seen.failure = marked("incql run")
vim.fn.writefile({ vim.json.encode(seen) }, "seen.json")
"""


def test_a_fault_is_marked_mended_and_run(tmp_path):
    if (nvim := shutil.which("nvim")) is None:
        assert not os.environ.get("CI"), "nvim is not installed"
        pytest.skip("nvim is not installed")
    setup = re.search(r"```lua.*?\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)[1]
    command = f'{json.dumps(sys.executable)}, "-m", "incql", "lsp"'
    (tmp_path / "steps.lua").write_text(setup.replace('"incql", "lsp"', command) + STEPS)
    (tmp_path / "s.incql").write_text(SCRIPT, "utf-8")
    (tmp_path / "orders.csv").write_text("größe,total\na,-1\n", "utf-8")
    own = {f"XDG_{name}_HOME": str(tmp_path) for name in ("CONFIG", "DATA", "STATE", "CACHE")}
    done = subprocess.run(
        [nvim, "--clean", "--headless", "-n", "-l", "steps.lua"],
        cwd=tmp_path,
        env=os.environ | own,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert done.returncode == 0, done.stderr
    assert json.loads((tmp_path / "seen.json").read_text("utf-8")) == {
        "fault": "totl",
        "columns": ["größe", "total"],
        "line": '    .größe != "😀" and .total > 0',
        "failure": '.größe != "😀" and .total > 0',
    }
