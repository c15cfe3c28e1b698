"""A loopback HTTP server for a folder, with ranges, ETags, a rate limit and faults.

    with Server(folder, rate=100e6) as server:
        server.fault("*.conda", "cut")
        ... server.url ...
        assert len(server.seen("*.conda")) == 2
"""

import base64
import fnmatch
import os
import re
import ssl
import subprocess
import threading
import time
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

CHUNK = 256 * 1024


def make_certificate(folder, *extensions):
    """A self-signed certificate for 127.0.0.1 and localhost, and its key."""
    certificate, key = Path(folder) / "certificate.pem", Path(folder) / "key.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
        + ["-subj", "/CN=localhost", "-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost"]
        + [word for extension in extensions for word in ("-addext", extension)]
        + ["-out", certificate, "-keyout", key],
        check=True,
        capture_output=True,
    )
    return certificate, key


def basic(user_and_password):
    return "Basic " + base64.b64encode(user_and_password.encode()).decode()


@dataclass
class Request:
    method: str
    path: str
    headers: object
    status: int = 0
    sent: int = 0
    received: int = 0


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def do_GET(self):
        self.record = Request(self.command, unquote(urlsplit(self.path).path), self.headers)
        self.server.owner.requests.append(self.record)
        try:
            self.server.owner.serve(self)
        except (ConnectionError, ssl.SSLError):
            self.close_connection = True

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def handle_expect_100(self):
        return True  # body() says "100 Continue", so that a request can be refused by its header

    def body(self):
        if self.headers["Expect"]:
            super().handle_expect_100()
        data = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.record.received = len(data)
        return data

    def start(self, status, length, headers=None):
        self.record.status = status
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": length}.items():
            self.send_header(name, str(value))
        self.end_headers()

    def reply(self, status, body=b"", headers=None):
        self.start(status, len(body), headers)
        if self.command != "HEAD":
            self.wfile.write(body)


class Listener(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, request, client_address):
        """Clients that are killed, or that refuse the certificate, are part of the tests."""


class Server:
    """`rate` is bytes a second for all connections together, `password` is "user:password", and `tls` is what
    make_certificate gives."""

    retry_after = 1

    def __init__(self, folder=None, rate=None, password=None, tls=None, ranges=True):
        self.folder, self.rate, self.password, self.ranges = folder and Path(folder), rate, password, ranges
        self.requests, self.faults = [], []
        self.lock, self.closed, self.line_free_at = threading.Lock(), threading.Event(), 0.0
        self.listener = Listener(("127.0.0.1", 0), Handler)
        self.listener.owner = self
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            self.listener.socket = context.wrap_socket(self.listener.socket, server_side=True)
        self.host = f"127.0.0.1:{self.listener.server_port}"
        self.url = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self.listener.serve_forever, args=(0.01,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closed.set()
        self.listener.shutdown()
        self.listener.server_close()

    def fault(self, pattern, kind, times=1, method="*"):
        """Spoils the next `times` answers (None for all) for paths that match. `kind` is an HTTP status, a URL to
        redirect to, "drop" or "hang" (no answer), "trickle" (in the headers), "cut" or "stall" (after half the body),
        "corrupt" or "endless"."""
        self.faults.append({"pattern": pattern, "kind": kind, "times": times, "method": method})

    def seen(self, pattern="*", method="*"):
        return [r for r in self.requests if fnmatch.fnmatch(r.path, pattern) and method in ("*", r.method)]

    def take_fault(self, request):
        with self.lock:
            for fault in self.faults:
                applies = fnmatch.fnmatch(request.path, fault["pattern"]) and fault["method"] in ("*", request.method)
                if applies and fault["times"] != 0:
                    fault["times"] = fault["times"] and fault["times"] - 1
                    return fault["kind"]
        return None

    def serve(self, handler):
        fault = self.take_fault(handler.record)
        if fault in ("drop", "hang", "trickle"):
            handler.close_connection = True
            while fault != "drop" and not self.closed.wait(0.1):
                handler.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n" if fault == "trickle" else b"")
        elif isinstance(fault, int) or "://" in str(fault):
            handler.body()
            if isinstance(fault, int):
                handler.reply(fault, headers={"Retry-After": self.retry_after} if fault == 429 else None)
            else:
                handler.reply(307, headers={"Location": fault})
        else:
            self.answer(handler, fault)

    def answer(self, handler, fault):
        if self.password and handler.headers["Authorization"] != basic(self.password):
            return handler.reply(401, headers={"WWW-Authenticate": 'Basic realm="test"'})
        path = self.folder / os.path.normpath(handler.record.path).lstrip("/")
        path = path / "index.html" if path.is_dir() else path
        return self.send_file(handler, path, fault) if path.is_file() else handler.reply(404)

    def send_file(self, handler, path, fault=None):
        status = path.stat()
        headers = {"ETag": f'"{status.st_size}-{status.st_mtime_ns}"'}
        if handler.headers["If-None-Match"] == headers["ETag"]:
            return handler.reply(304, headers=headers)
        asked = self.ranges and re.fullmatch(r"bytes=(\d+)-(\d*)", handler.headers.get("Range", ""))
        start, end = 0, status.st_size
        if asked:
            start, end = int(asked[1]), min(int(asked[2] or end) + 1, end)
            if start >= end:
                return handler.reply(416)
            headers["Content-Range"] = f"bytes {start}-{end - 1}/{status.st_size}"
        handler.start(206 if asked else 200, 1 << 50 if fault == "endless" else end - start, headers)
        if handler.command == "HEAD":
            return None
        with path.open("rb") as file:
            if fault == "corrupt":
                handler.wfile.write(bytes([os.pread(file.fileno(), 1, start)[0] ^ 1]))
                start += 1
            self.send_range(handler, file, start, (start + end) // 2 if fault in ("cut", "stall") else end)
        while fault == "endless":
            handler.wfile.write(bytes(CHUNK))
        if fault == "stall":
            self.closed.wait()
        handler.close_connection |= fault in ("cut", "stall")
        return None

    def send_range(self, handler, file, start, end):
        for offset in range(start, end, CHUNK):
            count = min(CHUNK, end - offset)
            if self.rate:
                with self.lock:
                    self.line_free_at = due = max(self.line_free_at, time.monotonic() - 0.02) + count / self.rate
                time.sleep(max(0, due - time.monotonic()))
            handler.record.sent += count
            handler.connection.sendfile(file, offset, count)
