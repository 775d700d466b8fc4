"""How long `incql lsp` takes to answer on a long script, as a client sees it."""

import json
import subprocess
import sys
import time
from statistics import median

import pyarrow as pa
import pyarrow.parquet as pq

LINES, COLUMNS = 1_000, 50
_ITEMS = (
    "not_null(.c{c}) WHERE .c0 == {n}",
    "WARN between(.c{c}, 0, {n})",
    ".c{c} + .c0 > {n} AS sum_{n}",
    "one_of(.c{c}, [1, 2, {n}]).tolerate(rows=1)",
    "unique([.c{c}, .c0]) WHERE .c1 < {n}",
)


def script(lines):
    """Blocks of 50 lines."""
    text = ['wide = read("wide.parquet").filter(.c0 > 0)']
    while len(text) < lines:
        numbers = range(len(text) + 2, len(text) + 49)
        items = (_ITEMS[n % len(_ITEMS)].format(c=1 + n % (COLUMNS - 1), n=n) for n in numbers)
        text += ["quality {", "    FROM wide", *(f"    {item}" for item in items), "}"]
    return text


class Client:
    def __init__(self, uri):
        command, pipe = [sys.executable, "-m", "incql", "lsp"], subprocess.PIPE
        self.server, self.uri = subprocess.Popen(command, stdin=pipe, stdout=pipe), uri

    def send(self, method, params, **more):
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        self.server.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.server.stdin.flush()

    def receive(self):
        headers = dict(line.split(b":") for line in iter(self.server.stdout.readline, b"\r\n"))
        return json.loads(self.server.stdout.read(int(headers[b"Content-Length"])))

    def open(self, lines):
        """The last check has a fault. Until that shows, it asks for one hover after another."""
        started, waits, shown = time.perf_counter(), [], []
        document = {"uri": self.uri, "languageId": "incql", "version": 1, "text": "\n".join(lines)}
        self.send("textDocument/didOpen", {"textDocument": document})
        hover = {"textDocument": {"uri": self.uri}, "position": {"line": 0, "character": 10}}
        while not (shown and shown[-1][1]):
            asked = time.perf_counter()
            self.send("textDocument/hover", hover, id=2)
            while "id" not in (message := self.receive()):
                shown.append((time.perf_counter() - started, message["params"]["diagnostics"]))
            waits.append(time.perf_counter() - asked)
            time.sleep(0.05)
        _expect([each["range"]["start"]["line"] for each in shown[-1][1]], [len(lines) - 2])
        return {
            "On opening, the first answer": waits[:1],
            "On opening, a hover after that": waits[1:] or waits,
            "On opening, all the diagnostics": [shown[-1][0]],
        }

    def change(self, lines):
        changes = [{"text": "\n".join(lines)}]
        document = {"uri": self.uri, "version": 2}
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": changes})

    def faults(self, lines):
        started = time.perf_counter()
        self.change(lines)
        found = self.receive()["params"]["diagnostics"]
        return time.perf_counter() - started, [each["range"]["start"]["line"] for each in found]

    def completion(self, lines, line):
        """Right after the change, so that the answer has to wait for the script to be read."""
        started, position = time.perf_counter(), {"line": line, "character": len(lines[line])}
        self.change(lines)
        params = {"textDocument": {"uri": self.uri}, "position": position}
        self.send("textDocument/completion", params, id=2)
        seconds = {}
        for _ in ("the answer", "the diagnostics"):
            message = self.receive()
            seconds[message.get("id")] = time.perf_counter() - started, message.get("result")
        return seconds[2]


def _expect(found, expected):
    if found != expected:
        raise SystemExit(f"the language server gave {found}, not {expected}")


def report(folder, rounds, lines=LINES):
    pq.write_table(pa.table({f"c{n}": [1] for n in range(COLUMNS)}), folder / "wide.parquet")
    text, client = script(lines), Client((folder.resolve() / "long.incql").as_uri())
    middle, taken = len(text) // 100 * 50 + 10, {}
    with client.server:
        client.send("initialize", {"capabilities": {}, "processId": None, "rootUri": None}, id=1)
        client.receive()
        taken |= client.open([*text[:-1], "    .unknown > 0", "}"])

        def with_line(line, at):
            return [*text[:at], line, *text[at:]]

        for n in range(5 * rounds + 1):
            for name, edited, expected in (
                ("a new line with an unknown column", with_line(f"    .x{n} > 0", 3), [3]),
                ("an open bracket", with_line(f"    between(.c1, {n}", middle), [middle]),
                ("a change to the relation", [text[0].replace("> 0", f"> {n}"), *text[1:]], []),
            ):
                seconds, found = client.faults(edited)
                _expect(found, expected)
                taken.setdefault(f"Diagnostics after {name}", []).append(seconds)
            seconds, items = client.completion(with_line(f"    {n} < .", middle), middle)
            _expect(len(items), COLUMNS)
            taken.setdefault("Completion of columns, with the edit", []).append(seconds)
            seconds, items = client.completion(with_line("    u", middle), middle)
            _expect(any(item["label"] == "unique" for item in items), True)
            taken.setdefault("Completion of checks, with the edit", []).append(seconds)
        client.send("shutdown", None, id=3)
        client.receive()
        client.send("exit", None)
    print(f"| `incql lsp` on {len(text):,} lines | Median ms | Slowest |\n| --- | --- | --- |")
    for name, seconds in taken.items():
        print(f"| {name} | {median(seconds) * 1000:,.0f} | {max(seconds) * 1000:,.0f} |")
