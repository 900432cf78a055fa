"""Who may do what."""

import re

import pytest
from fastapi.routing import APIWebSocketRoute, iter_route_contexts
from fastapi.testclient import TestClient
from starlette.routing import Mount

from app.services.keys.access import Role
from tests.adapters.framing import SID
from tests.adapters.test_calls import call
from tests.fixtures.service import services_of
from tests.support import PHRASE, add_recording, cut, enroll, phrase, refusal, send

PUBLIC = None
ID = r"{(id|call|recording|voice|spare_voice)}"
OTHERS = phrase("john-2"), phrase("stranger-1"), phrase("stranger-2")
# The least role of every route. A route that is missing here fails the first test.
RULES = {
    "GET /": PUBLIC,
    "GET /health": PUBLIC,
    "GET /docs": PUBLIC,
    "GET /docs/oauth2-redirect": PUBLIC,
    "GET /openapi.json": PUBLIC,
    "MOUNT /docs/assets": PUBLIC,
    "GET /console/{path:path}": PUBLIC,
    "GET /access": Role.IDENTIFY,
    "GET /engines": Role.IDENTIFY,
    "GET /collections": Role.IDENTIFY,
    "GET /collections/{name:path}": Role.IDENTIFY,
    "POST /identify": Role.IDENTIFY,
    "POST /compare": Role.IDENTIFY,
    "POST /speakers/{id}/verify": Role.IDENTIFY,
    "POST /timeline": Role.IDENTIFY,
    "POST /timeline/text": Role.IDENTIFY,
    "WS /stream": Role.IDENTIFY,
    "WS /twilio": Role.IDENTIFY,
    "WS /twilio/": Role.IDENTIFY,
    "GET /calls/{call}": Role.IDENTIFY,
    "POST /recordings": Role.ENROLL,
    "GET /recordings": Role.ENROLL,
    "GET /recordings/{recording}": Role.ENROLL,
    "GET /recordings/{recording}/audio": Role.ENROLL,
    "POST /recordings/{recording}/unlink": Role.ENROLL,
    "GET /voices": Role.ENROLL,
    "GET /voices/{voice}/audio": Role.ENROLL,
    "POST /voices/{voice}/name": Role.ENROLL,
    "DELETE /voices/{spare_voice}": Role.ADMIN,
    "DELETE /recordings/{recording}": Role.ADMIN,
    "POST /opt-outs": Role.ADMIN,
    "DELETE /opt-outs": Role.ADMIN,
    "POST /speakers/{id}/merge": Role.ADMIN,
    "POST /speakers": Role.ENROLL,
    "GET /speakers": Role.ENROLL,
    "GET /speakers/{id}": Role.ENROLL,
    "PATCH /speakers/{id}": Role.ENROLL,
    "POST /speakers/{id}/samples": Role.ENROLL,
    "PUT /speakers/{id}/samples": Role.ENROLL,
    "DELETE /speakers/{id}/samples/{sample_id}": Role.ENROLL,
    "DELETE /speakers/{id}": Role.ADMIN,
    "PUT /collections/{name:path}": Role.ENROLL,
    "DELETE /collections/{name:path}": Role.ADMIN,
    "GET /metrics": Role.ADMIN,
}
GUARDED = [route for route, role in RULES.items() if role]
# What a key that is confined elsewhere gets, where that is not a 404 for the id or a 403.
SERVED_TO_ANY_KEY = {"GET /access", "GET /engines", "GET /collections", "POST /compare"}


def routes_of(client):
    kinds = {Mount: "MOUNT", APIWebSocketRoute: "WS"}
    return {
        f"{method} {route.path}"
        for route in iter_route_contexts(client.app.routes)
        for method in route.methods or [kinds[type(route.original_route)]]
        if method != "HEAD"
    }


def new_key(client, role=Role.ADMIN, *collections):
    return services_of(client).keys.create("test", role, collections)[1]


def bearer(token):
    return {"Authorization": f"Bearer {token}"} if token else {}


def attempt(client, route, token, ids):
    """A good request about these things. Returns the status and the body."""
    method, pattern = route.split()
    pattern = pattern.replace("{name:path}", "default" if method == "GET" else "b")
    path = pattern.format_map(ids)
    if path.startswith("/twilio"):
        return {1000: 200, 1008: "refused"}[call(client, key=token or "")], ""
    if method == "WS":
        with client.websocket_connect(f"ws://127.0.0.1{path}") as stream:
            stream.send_json({"encoding": "s16le", "sample_rate": 16000, "key": token})
            message = stream.receive_json()
        return message.get("status", 200), message
    bodies = {
        "unlink": {"voice_id": ids["linked_voice"]},
        "name": {"name": "named"},
        "merge": {"other": ids["other"]},
        "opt-outs": {"name": "gone"},
    }
    if (body := bodies.get(path.rpartition("/")[2])) is not None:
        content = {"json" if method == "POST" else "params": body}
        reply = client.request(method, path, headers=bearer(token), **content)
    elif method in {"POST", "PUT"} and "collections" not in path:
        fields = {"name": f"new {ids['id']}"} if path == "/speakers" else {}
        audio = [PHRASE] * (2 if path == "/compare" else 1)
        if path.endswith("samples"):
            audio.append(cut("linda-3", 1, 2))
        reply = send(client, path, *audio, method=method, headers=bearer(token), **fields)
    else:
        body = {"PATCH": {"metadata": {}}, "PUT": {}}.get(method)
        reply = client.request(method, path, json=body, headers=bearer(token))
    return reply.status_code, reply.text


def enroll_target(client):
    """The ids of one of everything."""
    sent = (
        add_recording(client, one, keep_audio=True, max_false_match_rate=1e-12) for one in OTHERS
    )
    first, *more = [(one["id"], one["voices"][0]["voice_id"]) for one in sent]
    speaker = enroll(client, "linda", PHRASE, cut("linda-3", 1, 2))
    call(client)
    return {
        "id": speaker["id"],
        "sample_id": speaker["samples"][0]["id"],
        "other": enroll(client, "other", phrase("linda-2"))["id"],
        "call": SID,
        **dict(zip(("recording", "linked_voice"), first, strict=True)),
        **dict(zip(("voice", "spare_voice"), (voice for _, voice in more), strict=True)),
    }


def as_told(route, status):
    """Twilio's socket is only closed, whatever the cause."""
    return "refused" if "twilio" in route else status


def test_every_route_has_a_rule(open_client):
    assert routes_of(open_client()) == {re.sub(ID, "{id}", route) for route in RULES}


@pytest.mark.parametrize("confinement", [(), ("default", "b")], ids=["free", "confined"])
@pytest.mark.parametrize("role", Role)
def test_every_route_against_every_role(client, role, confinement):
    ids, token = enroll_target(client), new_key(client, role, *confinement)
    for route in GUARDED:
        allowed = list(Role).index(role) >= list(Role).index(RULES[route])
        allowed &= not (confinement and route == "GET /metrics")
        status, body = attempt(client, route, token, ids)
        assert status in ({200, 201, 202, 204} if allowed else {403}), (route, body)


def test_a_confined_key_learns_nothing_of_other_collections(client):
    ids = enroll_target(client)
    before = client.get("/speakers").json()
    absent = dict.fromkeys(ids, "0b9f6c1e-5d0a-4c57-9a53-6f1d2f0c8e41")
    token, admin = new_key(client, Role.ADMIN, "elsewhere"), new_key(client)
    for route in GUARDED:
        status, body = attempt(client, route, token, ids)
        refused = 404 if re.search(ID, route) else 403
        assert status == (200 if route in SERVED_TO_ANY_KEY else as_told(route, refused))
        assert (status, body) == attempt(client, route, token, absent)
    client.put("/collections/elsewhere", json={}, headers=bearer(token))
    listed = client.get("/collections", headers=bearer(token)).json()
    assert [(one["name"], one["speakers"]) for one in listed] == [("elsewhere", 0)]
    assert send(client, "/speakers", PHRASE, name="linda", headers=bearer(token)).status_code == 403
    assert client.get("/speakers", headers=bearer(admin)).json() == before


def test_every_guarded_route_refuses_missing_wrong_and_revoked_keys(client):
    ids, keys = enroll_target(client), services_of(client).keys
    good, (revoked, revoked_token) = new_key(client), keys.create("old", Role.ADMIN)
    keys.revoke(revoked.id)
    for token in (None, "wrong", good[:-1], good.upper(), "vid__", revoked_token):
        for route in GUARDED:
            assert attempt(client, route, token, ids)[0] == as_told(route, 401)
    assert client.get("/nowhere").headers["www-authenticate"] == "Bearer"


def test_public_pages_need_no_key_and_lead_nowhere_else(open_client):
    client = open_client(api_key="secret")
    for route in routes_of(client):
        if RULES.get(route, "guarded") is PUBLIC:
            assert client.get(route.split()[1]).status_code != 401
    for path in ("/docs/%2e%2e/speakers", "/console/%2e%2e/%2e%2e/settings.py", "/health/"):
        assert client.get(path).status_code in {401, 404}


def test_revoking_the_last_key_reaches_every_replica_and_opens_nothing(open_client, database_url):
    first, second = (open_client(database_url=database_url) for _ in range(2))
    assert second.get("/engines").status_code == 200
    key, token = services_of(first).keys.create("app", Role.IDENTIFY)
    assert refusal(second.get("/engines")) == (401, "key_required")
    assert second.get("/engines", headers={"Authorization": f"bearer {token}"}).status_code == 200
    services_of(first).keys.revoke(key.id)
    assert refusal(second.get("/engines", headers=bearer(token))) == (401, "key_invalid")
    assert refusal(second.get("/engines")) == (401, "key_required")


def test_keys_are_stored_hashed(client):
    secret = new_key(client).rpartition("_")[2]
    assert secret not in repr(services_of(client).keys.list_all())


def test_the_configured_key_is_an_admin_from_anywhere(open_client):
    client = TestClient(open_client(api_key="secret").app, client=("192.0.2.7", 1))
    assert client.get("/metrics", headers=bearer("secret")).status_code == 200
    assert refusal(client.get("/metrics", headers=bearer("secre"))) == (401, "key_invalid")


@pytest.mark.parametrize(
    ("peer", "headers", "served"),
    [
        ("127.0.0.1", {}, True),
        ("::1", {"Host": "[::1]:8000"}, True),
        ("::ffff:127.0.0.1", {"Host": "localhost"}, True),
        ("127.0.0.1", {"Origin": "http://127.0.0.1:8000"}, True),
        ("192.0.2.7", {}, False),
        ("172.17.0.1", {"Host": "localhost:8000"}, False),
        ("192.0.2.7", {"X-Forwarded-For": "127.0.0.1"}, False),
        ("192.0.2.7", {"Authorization": "Bearer anything"}, False),
        ("127.0.0.1", {"Host": "rebound.example:8000"}, False),
        ("127.0.0.1", {"Host": "localhost.example"}, False),
        ("127.0.0.1", {"Host": "127.0.0.1.example"}, False),
        ("127.0.0.1", {"Host": "0.0.0.0:8000"}, False),
        ("127.0.0.1", {"Host": "[::1"}, False),
        ("127.0.0.1", {"Host": ""}, False),
        ("127.0.0.1", {"Origin": "https://page.example"}, False),
        ("127.0.0.1", {"Origin": "http://127.0.0.1:3000"}, False),
        ("127.0.0.1", {"Origin": "null"}, False),
        ("127.0.0.1", {"X-Forwarded-For": "127.0.0.1"}, False),
        ("127.0.0.1", {"X-Forwarded-Proto": "https"}, False),
        ("127.0.0.1", {"Forwarded": "for=192.0.2.7"}, False),
        ("127.0.0.1", {"X-Real-IP": "192.0.2.7"}, False),
        ("127.0.0.1", {"CF-Connecting-IP": "192.0.2.7"}, False),
        ("127.0.0.1", {"Via": "1.1 proxy"}, False),
    ],
    ids=str,
)
def test_without_a_key_only_this_machine_is_served(open_client, peer, headers, served):
    # The peer is only a label on a request made inside this process.
    client = TestClient(open_client().app, "http://127.0.0.1:8000", client=(peer, 1))
    reply = client.get("/speakers", headers=headers)
    assert reply.status_code == (200 if served else 401)
    assert served or "voiceid keys create" in reply.json()["detail"]
    assert client.get("/health", headers=headers).status_code == 200


def test_keys_and_roles_are_checked_before_any_of_the_body_is_read(open_client):
    client = open_client()
    weak = new_key(client, Role.IDENTIFY)

    def body():
        pytest.fail("the body was read")
        yield b""

    for route in GUARDED:
        method, path = re.sub(r"{\w+}", "x", route).split()
        for token, status in ((None, 401), ("wrong", 401), (weak, 403)):
            if method != "WS" and (status == 401 or RULES[route] is not Role.IDENTIFY):
                headers = bearer(token) | {"Content-Type": "multipart/form-data; boundary=x"}
                assert (
                    client.request(method, path, content=body(), headers=headers).status_code
                    == status
                )


def test_cors_is_off_unless_the_origin_is_listed(open_client):
    def allowed(client, origin):
        asking = {
            "Origin": origin,
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        replies = [
            client.options("/identify", headers=asking),
            client.get("/engines", headers={"Origin": origin}),
            client.get("/engines", headers={"Origin": origin} | bearer("secret")),
        ]
        return {reply.headers.get("access-control-allow-origin") for reply in replies}

    page = "https://page.example"
    assert allowed(open_client(api_key="secret"), page) == {None}
    listing = open_client(api_key="secret", cors_origins=f"{page}/, https://b.example")
    assert allowed(listing, page) == {page}
    assert allowed(listing, "https://other.example") == {None}


def test_a_wildcard_origin_does_not_open_a_service_that_has_no_key(open_client):
    reply = open_client(cors_origins="*").get("/speakers", headers={"Origin": "https://a.example"})
    assert refusal(reply) == (401, "key_required")
