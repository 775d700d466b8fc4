"""The lens above each block, the process that runs one, and its failures as diagnostics."""

from __future__ import annotations

import asyncio
import json
import os
import sys
from collections.abc import Iterator, Mapping, Sequence

from lsprotocol import types as lsp

from incql.editor import running
from incql.editor.analysis import Analysis, reach
from incql.editor.positions import Positions, uri_of
from incql.editor.running import BlockResult
from incql.syntax.text import Script

RUN_BLOCK = "incql.runBlock"
_SEVERITIES = {
    "error": lsp.DiagnosticSeverity.Error,
    "warning": lsp.DiagnosticSeverity.Warning,
    "info": lsp.DiagnosticSeverity.Information,
}


def lenses(
    analysis: Analysis, positions: Positions, uri: str, results: Mapping[int, BlockResult]
) -> list[lsp.CodeLens]:
    found = []
    for block in analysis.outer_blocks:
        offset = reach(block)[0]
        result = results.get(offset)
        title = f"Run again ({result['summary']})" if result else "Run this block"
        command = lsp.Command(title, RUN_BLOCK, arguments=[uri, offset])
        found.append(lsp.CodeLens(positions.range(offset, offset + len("quality")), command))
    return found


async def run_apart(scripts: Sequence[Script], offset: int) -> BlockResult:
    """The first script has the block. To cancel this ends the process."""
    sent = [(each.name, each.text, str(each.folder)) for each in scripts]
    # With -P, no file of the project stands in for a module.
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", running.__name__),
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
    )
    try:
        printed, _ = await process.communicate(
            json.dumps({"scripts": sent, "offset": offset}).encode()
        )
    finally:
        if process.returncode is None:
            process.terminate()
    if process.returncode:
        said = f"the run ended with exit code {process.returncode}; see the server's log"
        return BlockResult(summary=said, has_run=False, failures=[])
    result: BlockResult = json.loads(printed.splitlines()[-1])
    return result


def _address(file: str, line: int, text: str) -> lsp.DiagnosticRelatedInformation:
    start = lsp.Position(max(line - 1, 0), 0)
    there = lsp.Location(uri_of(file), lsp.Range(start, start))
    # The client shows the place itself.
    return lsp.DiagnosticRelatedInformation(there, text.partition(f":{line}  ")[2] or text)


def failures(result: BlockResult, positions: Positions, *, links: bool) -> Iterator[lsp.Diagnostic]:
    """With `links`, an address in a local file leads there. Any other is in the message."""
    for failure in result["failures"]:
        linked = [each for each in failure["addresses"] if links and os.path.isfile(each[0])]
        listed = [each[2] for each in failure["addresses"] if each not in linked]
        yield lsp.Diagnostic(
            positions.range(*failure["span"]),
            "\n".join([failure["message"], *listed]),
            _SEVERITIES[failure["severity"]],
            failure["code"],
            source="incql run",
            related_information=[_address(*each) for each in linked] or None,
        )
