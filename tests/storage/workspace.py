"""A stand-in on loopback for the parts of the Databricks REST API that the stores call."""

import email
import json
import posixpath
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

FILES = "/api/2.0/fs/files"


class Workspace(ThreadingHTTPServer):
    token = "dummy-token"
    database_token = "dummy-database-token"

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Requests)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files = {}
        self.folders = set()
        self.tokens_given = 0

    def __enter__(self):
        threading.Thread(target=self.serve_forever, daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def refusal(status, code):
    return status, {"error_code": code, "message": code.lower().replace("_", " ")}


class Requests(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        url = urlsplit(self.path)
        query = {name: value for name, [value] in parse_qs(url.query).items()}
        status, answer = self.answer(unquote(url.path), query, body)
        is_json = isinstance(answer, dict)
        content = json.dumps(answer).encode() if is_json else answer
        self.send_response(status)
        self.send_header("Content-Type", f"application/{'json' if is_json else 'octet-stream'}")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Last-Modified", "Thu, 01 Jan 2026 00:00:00 GMT")
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_PUT = do_GET

    def answer(self, path, query, body):
        server = self.server
        if self.headers.get("Authorization") != f"Bearer {server.token}":
            return refusal(401, "UNAUTHENTICATED")
        if "forbidden" in query.get("path", path):
            return refusal(403, "PERMISSION_DENIED")
        if path.startswith(FILES) and self.command == "PUT":
            return self.store(path.removeprefix(FILES), body, query, (204, b""))
        if path.startswith(FILES):
            content = server.files.get(path.removeprefix(FILES))
            return refusal(404, "NOT_FOUND") if content is None else (200, content)
        match self.command, path.removeprefix("/api/2.0/"):
            case "GET", "workspace/export" if query.get("direct_download") == "true":
                content = server.files.get(query["path"])
                missing = refusal(404, "RESOURCE_DOES_NOT_EXIST")
                return missing if content is None else (200, content)
            case "POST", "workspace/mkdirs":
                server.folders.add(json.loads(body)["path"])
                return 200, {}
            case "POST", "workspace/import":
                return self.imported(body)
            case "GET", "preview/scim/v2/Me":
                return 200, {"userName": "postgres"}
            case "GET", "database/instances/quality":
                return 200, {"name": "quality", "read_write_dns": "127.0.0.1"}
            case "POST", "database/credentials" if json.loads(body)["instance_names"]:
                server.tokens_given += 1
                return 200, {"token": server.database_token}
        return refusal(404, "NOT_FOUND")

    def imported(self, body):
        head = f"Content-Type: {self.headers['Content-Type']}\r\n\r\n".encode()
        form = {
            part.get_param("name", header="content-disposition"): part.get_payload(decode=True)
            for part in email.message_from_bytes(head + body).get_payload()
        }
        content = form.pop("content")
        form = {name: value.decode() for name, value in form.items()}
        if form.get("format") not in ("AUTO", "RAW"):
            return refusal(400, "INVALID_PARAMETER_VALUE")
        if posixpath.dirname(form["path"]) not in self.server.folders:
            return refusal(404, "RESOURCE_DOES_NOT_EXIST")
        return self.store(form["path"], content, form, (200, {}))

    def store(self, path, content, options, success):
        if path in self.server.files and options.get("overwrite") != "true":
            return refusal(409, "ALREADY_EXISTS")
        self.server.files[path] = content
        return success
