"""The protocol: which function answers each request, and when diagnostics go out."""

from __future__ import annotations

import asyncio
import sys
import traceback
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import Any, TypeVar

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer

from incql.editor import completion, describing, lenses, navigation
from incql.editor.analysis import Analysis
from incql.editor.diagnostics import marked_faults
from incql.editor.documents import Documents
from incql.editor.positions import Positions
from incql.editor.running import BlockResult
from incql.ir.errors import IncqlError
from incql.ir.limits import ROOM_FOR_NESTING
from incql.ir.version import __version__
from incql.syntax.formatting import formatted
from incql.syntax.text import Script

Answer = TypeVar("Answer")
# Long enough for the changes and requests that are on their way to be handled first.
_DELAY_SECONDS = 0.003
# With more checks to plan, the faults that are known already go out first.
_MANY_CHECKS = 100


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls applies partial changes by lines that also end at a form feed or U+2028.
        super().__init__("incql", __version__, lsp.TextDocumentSyncKind.Full)
        self.documents = Documents()
        self.runs: dict[tuple[str, int], asyncio.Task[Any]] = {}
        self._waiting: dict[str, asyncio.TimerHandle] = {}

    def can(self, capability: str) -> bool:
        found: object = self.client_capabilities
        for name in capability.split("."):
            found = getattr(found, name, None)
        return bool(found)

    def _positions(self, script: Script) -> Positions:
        return Positions(script, self.workspace.position_codec)

    def answer(self, uri: str, ask: Callable[[Analysis, Positions], Answer]) -> Answer | None:
        if (document := self.documents.by_uri.get(uri)) is None:
            return None
        with ROOM_FOR_NESTING:
            earlier, analysis = document.analysis, self.documents.analysis(uri)
            if earlier not in (None, analysis):
                # A file has changed, and the client has not said so.
                self._step_later(uri, _DELAY_SECONDS)
            return ask(analysis, self._positions(analysis.script))

    def changed(self, uri: str) -> None:
        try:
            self.documents.put(uri, self.workspace.get_text_document(uri).source)
        except IncqlError as error:
            self.documents.forget(uri)
            self.send_only(uri, str(error), error.code)
        self.publish_soon(first=uri)

    def publish_soon(self, *, first: str | None = None, files: bool = False) -> None:
        for uri in self.documents.outdate(files=files):
            self._step_later(uri, _DELAY_SECONDS * (1 if uri == first else 100))

    def _step_later(self, uri: str, delay: float, *, has_published: bool = False) -> None:
        if waiting := self._waiting.get(uri):
            waiting.cancel()
        loop = asyncio.get_running_loop()
        self._waiting[uri] = loop.call_later(delay, self._step, uri, has_published)

    def _step(self, uri: str, has_published: bool) -> None:
        """Plan a few checks, and leave room for requests. The last step publishes the faults."""
        if (document := self.documents.by_uri.get(uri)) is None:
            return
        try:
            with ROOM_FOR_NESTING:
                # It does not start again for a changed file, since one may be growing all the time.
                analysis = document.analysis or self.documents.analysis(uri)
                waiting = next(analysis.steps, None)
                if waiting is None or (waiting > _MANY_CHECKS and not has_published):
                    document.marked = marked_faults(analysis, self._positions(analysis.script))
                    self.publish(uri)
                    has_published = True
        except Exception as error:  # With no diagnostics, the script would look sound.
            traceback.print_exc()
            document.analysis, name = None, type(error).__name__
            self.send_only(uri, f"an internal error occurred ({name}); see the server's log")
        else:
            if waiting is not None:
                self._step_later(uri, _DELAY_SECONDS, has_published=has_published)

    def publish(self, uri: str) -> None:
        if (document := self.documents.by_uri.get(uri)) is None:
            return
        found = [each.diagnostic for each in document.marked]
        links = self.can("text_document.publish_diagnostics.related_information")
        for result in document.results.values():
            found += lenses.failures(result, self._positions(document.script), links=links)
        self.send(uri, found)

    def send_only(self, uri: str, message: str, code: str | None = None) -> None:
        """In the place of all the script's diagnostics."""
        start = lsp.Range(lsp.Position(0, 0), lsp.Position(0, 0))
        self.send(uri, [lsp.Diagnostic(start, message, code=code, source="incql")])

    def send(self, uri: str, diagnostics: list[lsp.Diagnostic]) -> None:
        version = self.workspace.get_text_document(uri).version
        self.text_document_publish_diagnostics(
            lsp.PublishDiagnosticsParams(uri, diagnostics, version)
        )

    def tell(self, text: str, kind: lsp.MessageType) -> None:
        self.window_show_message(lsp.ShowMessageParams(kind, f"IncQL: {text}"))


server = Server()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
def _opened(params: lsp.DidOpenTextDocumentParams) -> None:
    server.changed(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: lsp.DidChangeTextDocumentParams) -> None:
    server.changed(params.text_document.uri)


@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def _saved(params: lsp.DidSaveTextDocumentParams) -> None:
    server.publish_soon(first=params.text_document.uri, files=True)


@server.feature(lsp.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _files_changed(_: lsp.DidChangeWatchedFilesParams) -> None:
    server.publish_soon(files=True)


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def _closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.documents.forget(params.text_document.uri)
    server.send(params.text_document.uri, [])
    server.publish_soon()


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions(trigger_characters=[".", '"']))
def _completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem] | None:
    return server.answer(
        params.text_document.uri,
        lambda analysis, at: completion.completions(analysis, at, at.offset(params.position)),
    )


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def _hover(params: lsp.HoverParams) -> lsp.Hover | None:
    return server.answer(
        params.text_document.uri,
        lambda analysis, at: describing.hover(analysis, at, at.offset(params.position)),
    )


@server.feature(lsp.TEXT_DOCUMENT_SIGNATURE_HELP, lsp.SignatureHelpOptions(["(", ","], ["="]))
def _signature_help(params: lsp.SignatureHelpParams) -> lsp.SignatureHelp | None:
    return server.answer(
        params.text_document.uri,
        lambda analysis, at: describing.signature_help(analysis, at.offset(params.position)),
    )


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def _definition(params: lsp.DefinitionParams) -> lsp.Location | None:
    return server.answer(
        params.text_document.uri,
        lambda analysis, at: navigation.definition(analysis, at, at.offset(params.position)),
    )


@server.feature(lsp.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(params: lsp.DocumentSymbolParams) -> list[lsp.DocumentSymbol] | None:
    return server.answer(params.text_document.uri, navigation.outline)


@server.feature(lsp.TEXT_DOCUMENT_CODE_ACTION, lsp.CodeActionOptions([lsp.CodeActionKind.QuickFix]))
def _quick_fixes(params: lsp.CodeActionParams) -> list[lsp.CodeAction]:
    uri, first, last = params.text_document.uri, params.range.start.line, params.range.end.line
    document = server.documents.by_uri.get(uri)
    return [
        lsp.CodeAction(
            f"Change to {fix.new_text}",
            lsp.CodeActionKind.QuickFix,
            [diagnostic],
            is_preferred=True,
            edit=lsp.WorkspaceEdit({uri: [fix]}),
        )
        for diagnostic, fix in (document.marked if document else ())
        if fix and first <= fix.range.start.line <= last
    ]


@server.feature(lsp.TEXT_DOCUMENT_FORMATTING)
def _formatting(params: lsp.DocumentFormattingParams) -> list[lsp.TextEdit] | None:
    uri = params.text_document.uri

    def edits(analysis: Analysis, positions: Positions) -> list[lsp.TextEdit] | None:
        script = analysis.script
        # Its faults are on show already, and a message on each save would be in the way.
        if analysis.parsed.faults:
            return None
        try:
            text = formatted(script)
        except IncqlError as error:
            server.tell(str(error), lsp.MessageType.Warning)
            return None
        line_end = "\r\n" if "\r\n" in server.workspace.get_text_document(uri).source else "\n"
        edit = lsp.TextEdit(positions.range(0, len(script.text)), text.replace("\n", line_end))
        return [edit] * (text != script.text)

    return server.answer(uri, edits)


@server.feature(lsp.TEXT_DOCUMENT_CODE_LENS)
def _lenses(params: lsp.CodeLensParams) -> list[lsp.CodeLens] | None:
    uri, documents = params.text_document.uri, server.documents.by_uri
    return server.answer(
        uri, lambda analysis, at: lenses.lenses(analysis, at, uri, documents[uri].results)
    )


@server.command(lenses.RUN_BLOCK)
async def _run_block(uri: str, offset: int) -> str | None:
    if (document := server.documents.by_uri.get(uri)) is None:
        return None
    script = document.script
    if earlier := server.runs.get((uri, offset)):
        earlier.cancel()
    scripts = [script, *server.documents.others(uri)]
    run = server.runs[uri, offset] = asyncio.ensure_future(lenses.run_apart(scripts, offset))
    try:
        await asyncio.wait([run])
    finally:
        run.cancel()
        if server.runs.get((uri, offset)) is run:
            del server.runs[uri, offset]
    if run.cancelled():
        return None
    result: BlockResult = run.result()
    document.results.pop(offset, None)
    if not result["has_run"]:
        server.tell(f"the block was not run: {result['summary']}", lsp.MessageType.Error)
    elif document.script is not script:
        server.tell(f"{result['summary']}, before your last edit", lsp.MessageType.Info)
    else:
        document.results[offset] = result
        server.tell(result["summary"], lsp.MessageType.Info)
    server.publish(uri)
    if server.can("workspace.code_lens.refresh_support"):
        server.workspace_code_lens_refresh(None)
    return result["summary"]


def serve() -> None:
    """On standard input and output, until the client says to exit or goes away."""
    protocol = sys.stdout.buffer
    try:
        with redirect_stdout(sys.stderr):
            server.start_io(sys.stdin.buffer, protocol)
    finally:
        server.documents.headers.close()
