"""The scripts that are open, and what is known of each."""

from __future__ import annotations

from pathlib import Path

from attrs import define, field
from pygls import uris

from incql.editor.analysis import Analysis, refuse_too_long
from incql.editor.diagnostics import Marked
from incql.editor.headers import Headers
from incql.editor.project import Project
from incql.editor.running import BlockResult
from incql.syntax.memory import LintMemory, Recent
from incql.syntax.text import Script


@define
class Document:
    script: Script
    project: Project
    memory: LintMemory = field(factory=LintMemory)
    analysis: Analysis | None = None
    headers_version: int = 0
    # These two hold until the text changes: the faults on show, and runs by their block's offset.
    marked: list[Marked] = field(factory=list)
    results: dict[int, BlockResult] = field(factory=dict)


class Documents:
    def __init__(self) -> None:
        self.by_uri: dict[str, Document] = {}
        self.headers = Headers()

    def put(self, uri: str, text: str) -> None:
        """It raises for a text that is too large for a script."""
        path = uris.to_fs_path(uri) if uri.startswith("file:") else None
        script = Script.of_text(text, path or uri, Path(path).parent if path else Path.cwd())
        refuse_too_long(script)
        if (document := self.by_uri.get(uri)) is None:
            self.by_uri[uri] = Document(script, Project(script.name))
        elif document.script.text != script.text:
            document.script, document.analysis = script, None
            document.marked, document.results = [], {}

    def forget(self, uri: str) -> None:
        self.by_uri.pop(uri, None)

    def outdate(self, *, files: bool) -> list[str]:
        """Those whose analysis may rest on another script, or on files that have changed."""
        outdated = []
        self.headers.forget_changed(at_once=files)
        for uri, document in self.by_uri.items():
            analysis = document.analysis
            if files or analysis is None or len(analysis.lint.program.scripts) > 1:
                document.analysis = None
                outdated.append(uri)
        return outdated

    def others(self, uri: str) -> list[Script]:
        return [each.script for other, each in self.by_uri.items() if other != uri]

    def analysis(self, uri: str) -> Analysis:
        document = self.by_uri[uri]
        self.headers.forget_changed()
        if document.project.is_stale:
            document.project, document.headers_version = Project(document.script.name), -1
        if document.headers_version != self.headers.version:
            document.headers_version, document.analysis = self.headers.version, None
            document.memory.results = Recent()
        if document.analysis is None:
            document.analysis = Analysis(
                document.script, self.others(uri), document.project, self.headers, document.memory
            )
        return document.analysis
