import hashlib
import select
import socket
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import StreamRequestHandler, TCPServer

import numpy as np
import pytest

from app.errors import AppError, Problem
from app.models.download import Download

MB = 10**6
CONTENT = np.random.default_rng(0).bytes(28 * MB)
SHA256 = hashlib.sha256(CONTENT).hexdigest()


class Host(BaseHTTPRequestHandler):
    """Serves CONTENT. The path says what goes wrong."""

    def do_GET(self):
        start = int(self.headers.get("Range", "bytes=0-").removeprefix("bytes=").rstrip("-"))
        self.server.starts.append(start)
        if self.path in {"/no-ranges", "/hopeless"}:
            start = 0
        status = {"/missing": 404, "/moved": 302}.get(self.path, 206 if start else 200)
        body = CONTENT[start:] if status < 300 else b""
        self.send_response(status)
        self.send_header("Location", "/whole")
        if self.path != "/unmeasured":
            self.send_header("Content-Length", len(body))
        self.end_headers()
        if self.path == "/hopeless" or (self.server.drops and len(self.server.starts) == 1):
            body = body[: 27 * MB]
        self.wfile.write(body[::-1] if self.path == "/wrong" else body)

    def log_message(self, *_arguments):
        pass


class Socks(StreamRequestHandler):
    """A SOCKS5 proxy with no password, which takes every client to `server.target`."""

    def handle(self):
        _, num_methods = self.rfile.read(2)
        self.rfile.read(num_methods)
        self.wfile.write(b"\5\0")
        self.rfile.read(10)  # a request to connect to an IPv4 address
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        self.server.clients += 1
        with socket.create_connection(self.server.target) as target:
            other = {target: self.request, self.request: target}
            while data := (end := select.select(other, [], [])[0][0]).recv(MB):
                other[end].sendall(data)


@contextmanager
def serving(server):
    with server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def host(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setattr("huggingface_hub.file_download.time.sleep", lambda _: None)
    with serving(HTTPServer(("127.0.0.1", 0), Host)) as server:
        server.starts, server.drops = [], False
        yield server


def fetch(host, path):
    url = f"http://127.0.0.1:{host.server_port}{path}"
    return hashlib.sha256(Download(url, SHA256, megabytes=28).fetch("model")).hexdigest()


@pytest.mark.parametrize("path", ["/whole", "/moved", "/unmeasured"])
def test_downloading(host, path):
    assert fetch(host, path) == SHA256


@pytest.mark.parametrize("path", ["/whole", "/no-ranges"])
def test_a_download_that_drops_at_27_of_28_mb_resumes(host, path):
    host.drops = True
    assert fetch(host, path) == SHA256
    assert host.starts == [0, pytest.approx(27 * MB, rel=0.02)]


@pytest.mark.parametrize(
    ("path", "cause"), [("/wrong", "SHA-256"), ("/missing", "404"), ("/hopeless", "far more")]
)
def test_a_failure_names_its_cause(host, path, cause):
    with pytest.raises(AppError, match=cause) as caught:
        fetch(host, path)
    assert caught.value.problem is Problem.DOWNLOAD_FAILED


def test_a_host_that_is_down_is_given_up(host):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host.server_port = closed.getsockname()[1]
        with pytest.raises(AppError, match="refused"):
            fetch(host, "/whole")


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
def test_downloads_and_commands_go_through_a_socks_proxy(
    host, scripted, voiceid, monkeypatch, scheme
):
    for name in ("no_proxy", "NO_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
    with serving(TCPServer(("127.0.0.1", 0), Socks)) as proxy:
        proxy.target, proxy.clients = host.server_address, 0
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}")
        assert fetch(host, "/whole") == SHA256
        proxy.target = scripted.server_address
        scripted.replies.append((200, {}, b"[]"))
        assert voiceid("collections", "list", "--json", "--url", scripted.url).json() == []
    assert proxy.clients == 2


def test_a_proxy_of_an_unknown_kind_is_named(host, monkeypatch):
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("all_proxy", f"socks4://127.0.0.1:{host.server_port}")
    with pytest.raises(AppError, match="socks4"):
        fetch(host, "/whole")
