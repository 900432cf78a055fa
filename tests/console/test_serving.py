import sys

import pytest

from tests.support import refusal


@pytest.fixture
def locked(open_client):
    return open_client(api_key="a-long-enough-admin-key")


def test_the_console_needs_no_key_and_has_a_strict_policy(locked):
    kinds = {"/": "html", "/console/js/main.js": "javascript", "/console/css/base.css": "css"}
    for path, kind in kinds.items():
        reply = locked.get(path)
        assert reply.status_code == 200
        assert kind in reply.headers["content-type"]
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy
        assert "frame-ancestors 'none'" in policy
        assert "unsafe" not in policy
        assert locked.get(path, headers={"If-None-Match": reply.headers["etag"]}).status_code == 304


def test_media_types_do_not_come_from_the_system(start_server, tmp_path):
    table = tmp_path / "mime.types"
    table.write_text("text/plain js css html svg png\n")
    script = (
        f"import mimetypes, runpy; mimetypes.knownfiles.append({str(table)!r}); mimetypes.init();"
        "assert mimetypes.types_map['.js'] == 'text/plain';"
        "runpy.run_module('app.cli', run_name='__main__')"
    )
    server = start_server(program=(sys.executable, "-c", script))
    expected = {
        "/": "text/html",
        "/console/js/main.js": "text/javascript",
        "/console/css/base.css": "text/css",
        "/console/icon.svg": "image/svg+xml",
        "/docs/assets/swagger-ui-bundle.js": "text/javascript",
        "/docs/assets/swagger-ui.css": "text/css",
    }
    for path, media_type in expected.items():
        assert server.client.get(path).headers["content-type"].split(";")[0] == media_type


def test_only_the_consoles_own_files_are_served(locked):
    for path in ("", "js", "missing.js", "%2e%2e/main.py", "..%2fsettings.py", "a%00b", "a" * 5000):
        assert refusal(locked.get(f"/console/{path}")) == (404, "not_found"), path


def test_access_needs_a_key_and_gives_its_role(locked):
    assert refusal(locked.get("/access")) == (401, "key_required")
    reply = locked.get("/access", headers={"Authorization": "Bearer a-long-enough-admin-key"})
    assert reply.json() == {"role": "admin", "collections": []}
