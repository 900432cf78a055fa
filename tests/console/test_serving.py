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


def test_only_the_consoles_own_files_are_served(locked):
    for path in ("", "js", "missing.js", "%2e%2e/main.py", "..%2fsettings.py", "a%00b", "a" * 5000):
        assert refusal(locked.get(f"/console/{path}")) == (404, "not_found"), path


def test_access_needs_a_key_and_gives_its_role(locked):
    assert refusal(locked.get("/access")) == (401, "key_required")
    reply = locked.get("/access", headers={"Authorization": "Bearer a-long-enough-admin-key"})
    assert reply.json() == {"role": "admin", "collections": []}
