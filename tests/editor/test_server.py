"""`incql lsp` as a client meets it. In the texts, `|` is the cursor."""

import asyncio
import gzip
import json
import os
import socket
import sys
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import pytest_lsp
from deltalake import write_deltalake
from lsprotocol import types as lsp
from pyarrow import feather

from incql import IncqlError
from incql.editor.project import run_config_for

pytestmark = [pytest.mark.asyncio(loop_scope="module"), pytest.mark.xdist_group("editor")]
ORDERS = 'orders = read_csv("orders.csv")\n'
ERROR, WARNING = lsp.DiagnosticSeverity.Error, lsp.DiagnosticSeverity.Warning


@pytest_lsp.fixture(
    scope="module",
    config=pytest_lsp.ClientServerConfig(server_command=[sys.executable, "-m", "incql", "lsp"]),
)
async def client(lsp_client: pytest_lsp.LanguageClient):
    lsp_client.feature(lsp.WORKSPACE_CODE_LENS_REFRESH)(lambda _: None)
    capabilities = pytest_lsp.client_capabilities("visual-studio-code")
    await lsp_client.initialize_session(lsp.InitializeParams(capabilities))
    yield
    await lsp_client.shutdown_session()


def units(text):
    return len(text.encode("utf-16-le")) // 2


class Editor:
    def __init__(self, client, folder):
        self.client, self.folder, self.texts = client, folder, {}

    async def type(self, text, name="s.incql"):
        """Make that the script's text, and give its diagnostics."""
        before, _, after = text.partition("|")
        self.cursor = lsp.Position(before.count("\n"), units(before.rpartition("\n")[2]))
        self.uri, text = (self.folder / name).as_uri(), before + after
        self.document = lsp.TextDocumentIdentifier(self.uri)
        self.client.diagnostics.pop(self.uri, None)
        if self.texts.get(self.uri) == text:
            self.client.text_document_did_save(lsp.DidSaveTextDocumentParams(self.document))
        elif self.uri in self.texts:
            change = lsp.TextDocumentContentChangeWholeDocument(text)
            document = lsp.VersionedTextDocumentIdentifier(2, self.uri)
            self.client.text_document_did_change(
                lsp.DidChangeTextDocumentParams(document, [change])
            )
        else:
            item = lsp.TextDocumentItem(self.uri, "incql", 1, text)
            self.client.text_document_did_open(lsp.DidOpenTextDocumentParams(item))
        self.texts[self.uri] = text
        return await self.diagnostics(self.uri)

    async def diagnostics(self, uri):
        async with asyncio.timeout(60):
            while uri not in self.client.diagnostics:
                await asyncio.sleep(0.002)
        return list(self.client.diagnostics[uri])

    def offset(self, position):
        lines = self.texts[self.uri].split("\n")
        head = lines[position.line].encode("utf-16-le")[: 2 * position.character]
        return sum(len(line) + 1 for line in lines[: position.line]) + len(head.decode("utf-16-le"))

    def at(self, span):
        return self.texts[self.uri][self.offset(span.start) : self.offset(span.end)]

    def edited(self, edit):
        text = self.texts[self.uri]
        start, end = self.offset(edit.range.start), self.offset(edit.range.end)
        return text[:start] + edit.new_text + text[end:]

    async def marked(self, text):
        return [self.at(each.range) for each in await self.type(text)]

    async def ask(self, request, params, text=None):
        if text is not None:
            await self.type(text)
        send = getattr(self.client, f"text_document_{request}_async")
        is_placed = "position" in params.__attrs_attrs__.__class__.__dict__
        return await send(params(self.document, *[self.cursor] * is_placed))

    async def offered(self, text):
        return {i.label: i for i in await self.ask("completion", lsp.CompletionParams, text)}

    async def hover(self, text):
        found = await self.ask("hover", lsp.HoverParams, text)
        return found and found.contents.value

    async def run(self, index=0):
        command = (await self.ask("code_lens", lsp.CodeLensParams))[index].command
        params = lsp.ExecuteCommandParams(command.command, command.arguments)
        return await self.client.workspace_execute_command_async(params)


@pytest.fixture
def editor(client, tmp_path):
    (tmp_path / "orders.csv").write_text(
        "id,total,Unit Price,größe,day\n1,5.50,2,a,2026-01-01\n1,-2.00,3,b,2026-01-02\n",
        encoding="utf-8",
    )
    (tmp_path / "shops.csv").write_text("shop,city\n1,Oslo\n")
    opened = Editor(client, tmp_path)
    yield opened
    for uri in opened.texts:
        document = lsp.TextDocumentIdentifier(uri)
        client.text_document_did_close(lsp.DidCloseTextDocumentParams(document))


def block(*items, head=ORDERS, source="orders"):
    return (
        head
        + "".join(f"{line}\n" for line in ("quality {", f"    FROM {source}"))
        + ("".join(f"    {item}\n" for item in items) + "}\n")
    )


async def test_all_the_faults_of_a_script_that_does_not_parse(editor):
    text = block(
        "uniqe(.id)",
        "not_null(.id",
        '.größe != "😀😀" and .totl > 0',
        ".total = 0",
        ".day + .day > abs(.id)",
        "between(.id, 9, 1)",
        ".id >=  # what?",
        "unique(.id)",
        "WARN unique(.id)",
        'matches(.größe, "open',
        head=ORDERS + "spare = 1\n",
    )
    assert await editor.marked(text) == [
        *("spare", "uniqe", "(", "totl", "=", ".day + .day > abs(.id)", "between(.id, 9, 1)"),
        *(">=", "unique(.id)", '"'),
    ]
    found = editor.client.diagnostics[editor.uri]
    assert [each.severity for each in found[:2]] == [WARNING, ERROR]
    assert found[3].message == "there is no column `totl`; did you mean `total`?"
    assert await editor.type(block("unique(.id)")) == []


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("uniqe(.id)", "unique(.id)"),
        ('.größe != "😀" WHERE .große is null', '.größe != "😀" WHERE .größe is null'),
        ("not_null(.UnitPrice)", 'not_null(."Unit Price")'),
        ('not_null("totl")', 'not_null("total")'),
        ('.größe == "totl" or .totl > 1', '.größe == "totl" or .total > 1'),
        ('between(.id, 0, 9, closed="uper")', 'between(.id, 0, 9, closed="upper")'),
        ('between(.id, 0, 9, closd="upper")', 'between(.id, 0, 9, closed="upper")'),
        ("unique(.id).tolerat(rows=1)", "unique(.id).tolerate(rows=1)"),
        ("unique(.id).tolerate(row=1)", "unique(.id).tolerate(rows=1)"),
        ("REQUIER unique(.id)", "REQUIRE unique(.id)"),
        ("references(.id, order, .id)", "references(.id, orders, .id)"),
        ("references(.id, orders, .idd)", "references(.id, orders, .id)"),
        ('x = orders.union(read("shop.csv"))', 'x = orders.union(read("shops.csv"))'),
        ("x = orders.filter(.totl > 0)", "x = orders.filter(.total > 0)"),
    ],
)
async def test_a_quick_fix_mends_the_name(editor, wrong, right):
    def script(line):
        is_relation = line.startswith("x =")
        return (
            block("row_count(1)", head=f"{ORDERS}{line}\n", source="x")
            if is_relation
            else block(line)
        )

    [fault] = await editor.type(script(wrong))
    params = lsp.CodeActionParams(editor.document, fault.range, lsp.CodeActionContext([fault]))
    [action] = await editor.client.text_document_code_action_async(params)
    assert editor.edited(action.edit.changes[editor.uri][0]) == script(right)


COLUMNS = ["id", "total", "Unit Price", "größe", "day"]
SHOPS = ORDERS + 'shops = read("shops.csv")\n'


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (block(".|"), COLUMNS),
        (block("unique(.id", '"😀" != .t|'), COLUMNS),
        (ORDERS + "quality {\n FROM orders\n not_null([.id, .|", COLUMNS),
        (ORDERS + "quality:\n FROM orders\n .id > 0 WHERE .|", COLUMNS),
        (block("unique(.id)", "between(", "    .|", ")"), COLUMNS),
        (block("unique(.|)", source='orders.select([.id]).rename({id: "n"})'), ["n"]),
        (block("references(.id, shops, .|)", head=SHOPS), ["shop", "city"]),
        (block("references(.|, shops, .shop)", head=SHOPS), COLUMNS),
        (SHOPS + "x = shops.filter(.shop > 0).sort(.|", ["shop", "city"]),
        (SHOPS + "x = query { FROM shops WHERE .| }", ["shop", "city"]),
        (SHOPS + "b = quality {\n .shop > 0\n .|\n}\nobserve_quality(shops, b)", ["shop", "city"]),
        (block("unique(.id)", source="orders KEY .id, .|"), COLUMNS),
        (block(".|", source="unknown"), []),
        (block("unique(.id) # see .|"), []),
        (block(".id > 1.|"), []),
    ],
)
async def test_the_columns_after_a_dot(editor, text, columns):
    assert list(await editor.offered(text)) == columns


@pytest.mark.parametrize(
    ("text", "among", "absent"),
    [
        (block("un|"), {"unique", "REQUIRE", ".total"}, {"read_csv"}),
        (block(".id > |"), {"abs", "mean", "orders"}, {"unique", "REQUIRE"}),
        (block(".id > 0 |"), {"WHERE", "and"}, {"abs"}),
        (block("between(.id, 0, |)"), {"max=", "closed="}, {"min="}),
        (block("between(.id, closed=|)"), {'"upper"', '"both"'}, {"max="}),
        (block('has_type(.id, "in|")'), {'"integer"'}, {"abs"}),
        (block('date_trunc(.day, "|'), {'"month"'}, {"abs"}),
        (block("unique(.id).|"), {"tolerate"}, {"id", "lower"}),
        (block("unique(.id)", "    .tol|"), {"tolerate"}, {"id"}),
        (block("unique(.id).with_severity(|)"), {'"warning"'}, set()),
        (block(".größe.|"), {"lower", "is_null"}, {"id"}),
        (block("not_null(|) FOR each IN [.id]"), {"each"}, set()),
        (block(".id > 0", source="|"), {"orders", "read_csv"}, {"unique"}),
        (ORDERS + "x = orders.|", {"filter", "join"}, {"id"}),
        (ORDERS + "x = orders.join(orders, join_type=|", {'"left"'}, set()),
        ('x = read_csv("a", |', {"delimiter="}, {"sheet="}),
        ("rule keyed(k) { unique(k) }\n" + block("k|"), {"keyed"}, {"k"}),
        ("|", {"quality", "import"}, {"unique"}),
    ],
)
async def test_completion_fits_the_place(editor, text, among, absent):
    offered = set(await editor.offered(text))
    assert among <= offered and not absent & offered


async def test_a_column_is_inserted_as_a_script_must_spell_it(editor):
    for typed in ('"😀" != .Un|', '"😀" != ."Un|"', '"😀" != ."|'):
        item = (await editor.offered(block(typed)))["Unit Price"]
        assert editor.edited(item.text_edit) == block('"😀" != ."Unit Price"')
        assert item.detail == "integer"


async def test_the_fields_of_a_lists_elements(editor):
    pq.write_table(pa.table({"items": [[{"parts": [{"price": 2}]}]]}), editor.folder / "n.parquet")
    offered = await editor.offered(block(".items[].parts[].|", head="", source='read("n.parquet")'))
    assert offered["price"].detail == "integer"


async def test_hover(editor):
    said = await editor.hover(block("bet|ween(.id, 0, 9)"))
    assert 'between(field, min=None, max=None, closed="both"' in said and "range" in said
    assert ".day: date" in await editor.hover(block('.größe != "😀" WHERE .d|ay >'))
    assert '."Unit Price": integer' in await editor.hover(block('not_null(|."Unit Price")'))
    assert "violations up to" in await editor.hover(block("unique(.id).tol|erate(rows=1)"))
    assert '`"upper"`' in await editor.hover(block('between(.id, 0, 9, clo|sed="both")'))
    assert "größe: string" in await editor.hover(block(".id > 0", source="ord|ers"))
    rule = "# One row each.\nrule keyed(k, most=1) { unique(k) }\n"
    assert "keyed(k, most=1)\n```\n\nOne row each." in await editor.hover(
        rule + block("k|eyed(.id)")
    )
    assert await editor.hover(block(".no|ne > 0")) is None


@pytest.mark.parametrize(
    ("typed", "name", "active"),
    [
        ("between(|", "between", "field"),
        ('between(concat(.a, ",😀"), [1, 2], |', "between", "max=None"),
        ("between(.id, closed=|)", "between", 'closed="both"'),
        ("between(round(.id, |), 1)", "round", "decimals=0"),
        (".total.round(|", "round", "decimals=0"),
        ("unique(.id).tolerate(rows=|", "tolerate", "rows=None"),
    ],
)
async def test_signature_help(editor, typed, name, active):
    found = await editor.ask("signature_help", lsp.SignatureHelpParams, block(typed))
    [signature] = found.signatures
    start, end = signature.parameters[found.active_parameter].label
    assert (signature.label.partition("(")[0], signature.label[start:end]) == (name, active)


async def test_definitions_across_imports_and_unsaved_files(editor):
    (editor.folder / "lib").mkdir()
    (deep := editor.folder / "lib/deep é.incql").write_text("\nrule keyed(k) { unique(k) }\n")
    (middle := editor.folder / "lib/all.incql").write_text('import "deep é.incql"\n', "utf-8")
    head = 'import "lib/all.incql"\n' + ORDERS

    async def place(text):
        found = await editor.ask("definition", lsp.DefinitionParams, text)
        return found.uri, found.range.start.line, found.range.start.character

    assert await place(block("ke|yed(.id", head=head)) == (deep.as_uri(), 1, 5)
    assert await place('import "lib/a|ll.incql"') == (middle.as_uri(), 0, 0)
    assert await place(block(".id > 0", head=head, source="orders|")) == (editor.uri, 1, 0)
    assert await place("rule r(a, b) {\n not_null(b|)\n}") == (editor.uri, 0, 10)
    assert await place('param n = 1\nx = read("${param.|n}.csv")') == (editor.uri, 0, 6)
    assert await editor.type(block("keyed(.id)", head=head)) == []
    assert await editor.marked(block("keyed(.idd)", head=head)) == ["idd"]
    main = editor.uri
    assert await editor.type("rule renamed(k) { unique(k) }\n", "lib/deep é.incql") == []
    editor.client.diagnostics.pop(main)
    assert "`keyed`" in (await editor.diagnostics(main))[0].message


async def test_a_fault_of_an_import_is_on_its_line(editor):
    (library := editor.folder / "lib.incql").write_text("a = 1\nb = = 2\n")
    [fault] = await editor.type(block(".id > a", head=ORDERS + 'import "lib.incql"\n'))
    assert editor.at(fault.range) == 'import "lib.incql"'
    assert fault.message.startswith("lib.incql:2: ")
    assert fault.related_information[0].location.uri == library.as_uri()


async def test_the_outline(editor):
    text = "param top = 1\nrule r(k) { unique(k) }\n" + block(".id < top AS low", ".id =", "r(.id)")
    symbols = await editor.ask("document_symbol", lsp.DocumentSymbolParams, text)
    assert [(s.name, s.detail, [c.name for c in s.children]) for s in symbols] == [
        ("top", None, []),
        ("r", None, ["unique(k)"]),
        ("orders", None, []),
        ("quality", "FROM orders", ["low", "r(.id)"]),
    ]
    assert editor.at(symbols[2].range) == ORDERS.strip()


async def test_formatting(editor):
    async def edits(text):
        await editor.type(text)
        params = lsp.DocumentFormattingParams(editor.document, lsp.FormattingOptions(4, True))
        return await editor.client.text_document_formatting_async(params)

    [edit] = await edits("quality:\r\n  warn .a!='😀\u2028' # é😀")
    assert editor.edited(edit) == 'quality {\r\n    WARN .a != "😀\u2028"  # é😀\r\n}\r\n'
    assert not await edits(block("unique(.id)")) and not await edits("quality { .a = }")


async def test_a_lens_runs_its_block_as_it_is_typed(editor):
    text = block("unique(.id)", "WARN .total > 0", "not_null(.id)") + block("uniqe(.id)", head="")
    await editor.type(text)
    assert await editor.run() == "1 passed, 2 failed"
    _, repeated, negative = editor.client.diagnostics[editor.uri]
    assert (editor.at(repeated.range), repeated.severity) == ("unique(.id)", ERROR)
    assert (editor.at(negative.range), negative.severity) == ("WARN .total > 0", WARNING)
    assert "1 of 2 rows" in negative.message
    [address] = negative.related_information
    assert address.location.uri == (editor.folder / "orders.csv").as_uri()
    assert address.location.range.start.line == 2 and "-2.00" in address.message
    assert "2 failed" in (await editor.ask("code_lens", lsp.CodeLensParams))[0].command.title
    assert "uniqe" in await editor.run(1)
    assert "not run" in editor.client.messages[-1].message
    assert await editor.marked(text + "\n") == ["uniqe"]


async def test_a_block_is_not_run_without_one_of_a_rules_checks(editor):
    rule = "low = = 1\nrule r() {\n .id > low\n .id > 0\n}\n"
    await editor.type(block("r()", head=rule + ORDERS))
    assert "s.incql:3: `low` is not defined" in await editor.run()


async def test_a_run_has_the_project_as_the_command_does(editor, monkeypatch):
    script, settings = str(editor.folder / "s.incql"), editor.folder / "incql.toml"
    settings.write_text('plugins = ["mine"]\n[connections]\ndb = "sqlite:///a.db"\n')
    config = run_config_for(script, is_run=True)
    assert (config.plugins, list(config.options["connections"])) == (("mine",), ["db"])

    (editor.folder / "parts").mkdir()
    pq.write_table(pa.table({"n": [1]}), editor.folder / "parts/a.parquet")
    monkeypatch.delenv("INCQL_TOP", raising=False)
    settings.write_text(
        '[run_configs.default]\nchecks_location = "s.incql"\ninput = "parts"\ndelimiter = ";"\n'
        'params = {top = "${env.INCQL_TOP}"}\n'
    )
    assert list(await editor.offered("param top = 9\nquality { .|n < top }")) == ["n"]
    with pytest.raises(IncqlError, match="INCQL_TOP"):
        run_config_for(script, is_run=True)


async def test_nothing_that_a_script_names_keeps_it_waiting(editor):
    os.mkfifo(editor.folder / "pipe")
    (editor.folder / "long.incql").write_text("1,2\n" * 200_000)
    (circle := editor.folder / "circle").mkdir()
    for name in "ab":
        (circle / name).symlink_to(".")
    head = 'import "pipe"\nimport "long.incql"\n'
    text = block(".a > 0", head=head, source='sql_file("pipe")')
    found = await editor.type(text + block(".a > 0", head="", source='read("circle/**/*.csv")'))
    assert [each.range.start.line for each in found] == [0, 1, 3]
    assert "is a pipe" in found[0].message and "incql lint" in found[1].message


async def test_a_long_script_shows_what_is_known_before_all_is_planned(editor, monkeypatch):
    shown = []

    class Recorder(dict):
        def __setitem__(self, uri, found):
            super().__setitem__(uri, found)
            shown.extend([[editor.at(each.range) for each in found]] * (uri == editor.uri))

    monkeypatch.setattr(editor.client, "diagnostics", Recorder())
    await editor.type(block("uniqe(.id)", *(f".id > {n}" for n in range(110)), ".totl > 0"))
    while len(shown) < 2:
        editor.client.diagnostics.clear()
        await editor.diagnostics(editor.uri)
    assert shown == [["uniqe"], ["uniqe", "totl"]]


PLUGIN = """\
from pathlib import Path
from incql import define_check

Path(__file__).with_name("loaded").touch()
print("noise")

@define_check
def odd(field):
    return field % 2 == 1
"""


async def test_only_a_run_loads_a_plugin_and_nothing_unasked_connects(editor):
    with socket.create_server(("127.0.0.1", 0)) as database:
        (editor.folder / "mine.py").write_text(PLUGIN)
        (editor.folder / "incql.toml").write_text(
            f'plugins = ["mine.py"]\n[connections]\n'
            f'db = "postgresql://u:p@127.0.0.1:{database.getsockname()[1]}/d"\n'
            '[run_configs.default]\nchecks_location = "s.incql"\ninput = "orders.csv"\n'
            "params = {top = 0}\n"
        )
        os.mkfifo(editor.folder / "pipe.csv")
        sources = ('table("t", connection="db")', 'sql("SELECT a FROM t", connection="db")')
        text = "param top\nquality {\n odd(.id)\n .|id < top\n}\n" + "".join(
            block(".a > 0", head="", source=each) for each in (*sources, 'read("pipe.csv")')
        )
        assert list(await editor.offered(text)) == COLUMNS
        [note] = editor.client.diagnostics[editor.uri]
        assert note.severity == lsp.DiagnosticSeverity.Information and "plug-in" in note.message
        assert not (editor.folder / "loaded").exists()
        assert await editor.run() == "1 passed, 1 failed"
        assert (editor.folder / "loaded").exists()
        database.setblocking(False)
        with pytest.raises(BlockingIOError):
            database.accept()


def damaged_within(path):
    content = Path(path).read_bytes()
    Path(path).write_bytes(content[:300_000] + b"\0" * 50_000 + content[350_000:])


async def test_it_reads_only_the_ends_of_files(editor):
    folder, rows = editor.folder, [{"n": n * 7919, "word": f"w{n}"} for n in range(60_000)]
    table = pa.Table.from_pylist(rows)
    text = "n,word\n" + "".join(f'{row["n"]},"{row["word"]}\nmore"\n' for row in rows)
    (folder / "a.csv").write_text(text)
    (folder / "a16.csv").write_text(text, "utf-16")
    (folder / "a.json").write_text(json.dumps(rows))
    pq.write_table(table, folder / "a.parquet", compression="none")
    feather.write_feather(table, folder / "a.arrow", compression="uncompressed")
    names = [path.name for path in folder.glob("a*")]
    for name in names:
        damaged_within(folder / name)
    (folder / "a.csv.gz").write_bytes(gzip.compress(text.encode(), 1)[:-1000])
    write_deltalake(folder / "delta", table[:1])
    (folder / "parts").mkdir()
    for index in range(12):
        pq.write_table(table[:1], folder / f"parts/{index}.parquet")
    for name in (*names, "a.csv.gz", "delta", "parts"):
        offered = await editor.offered(block(".|", head="", source=f'read("{name}")'))
        assert {k: v.detail for k, v in offered.items()} == {"n": "integer", "word": "string"}, name
    # A later record may have the key, but no later row has another column.
    for name, severity in (("a.json", WARNING), ("a.csv", ERROR)):
        [fault] = await editor.type(block(".x > 0", head="", source=f'read("{name}")'))
        assert fault.severity == severity


async def test_it_notices_a_changed_header_and_a_broken_project(editor):
    text = block("not_null(.added)")
    assert await editor.marked(text) == ["added"]
    (editor.folder / "orders.csv").write_text("added\n1\n")
    assert await editor.marked(text) == []
    (editor.folder / "incql.toml").write_text("[run_configs")
    assert "is not TOML" in (await editor.type(text))[0].message
