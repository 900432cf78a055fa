import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from app.errors import AppError, Problem
from app.models import download as module
from app.models.download import download

CONTENT = bytes(range(256)) * 1024
SHA256 = hashlib.sha256(CONTENT).hexdigest()
ANSWERS = {  # status, headers, body
    "/whole": (200, {"Content-Length": len(CONTENT)}, CONTENT),
    "/unmeasured": (200, {}, CONTENT),
    "/moved": (302, {"Location": "/whole"}, b""),
    "/cut": (200, {"Content-Length": len(CONTENT)}, CONTENT[:1000]),
    "/wrong": (200, {}, CONTENT[::-1]),
    "/missing": (404, {}, b""),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        status, headers, body = ANSWERS[self.path]
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@pytest.fixture(scope="module")
def host():
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")


@pytest.mark.parametrize(
    ("path", "total"), [("/whole", len(CONTENT)), ("/moved", len(CONTENT)), ("/unmeasured", None)]
)
def test_downloads_with_progress(host, tmp_path, path, total):
    target, reports = tmp_path / "new" / "model.pt", []
    download(host + path, SHA256, target, lambda *report: reports.append(report))
    assert target.read_bytes() == CONTENT
    assert list(target.parent.iterdir()) == [target]
    assert len(reports) > 1
    assert reports[-1] == (len(CONTENT), total)


@pytest.mark.parametrize(
    ("path", "cause"), [("/cut", "complete"), ("/wrong", "SHA-256"), ("/missing", "404")]
)
def test_a_failure_leaves_the_target_as_it_was(host, tmp_path, path, cause):
    target = tmp_path / "model.pt"
    target.write_bytes(b"before")
    with pytest.raises(AppError, match=cause) as caught:
        download(host + path, SHA256, target, lambda *_: None)
    assert caught.value.problem is Problem.DOWNLOAD_FAILED
    assert target.read_bytes() == b"before"
    assert list(tmp_path.iterdir()) == [target]


def test_an_oversized_file_is_abandoned(host, tmp_path, monkeypatch):
    monkeypatch.setattr(module, "MAX_BYTES", 1000)
    with pytest.raises(AppError, match="larger"):
        download(host + "/unmeasured", SHA256, tmp_path / "model.pt", lambda *_: None)
    assert not list(tmp_path.iterdir())
