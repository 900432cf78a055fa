"""What a real server writes down, and whom it talks to."""

import json
import os

import psutil

from tests.support import PHRASE, enroll, send

NETWORK_WATCH = """
import os, sys
notes = open(os.environ["NETWORK_NOTES"], "a", buffering=1)
def watch(event, arguments):
    if event in {"socket.bind", "socket.connect", "socket.sendto", "socket.getaddrinfo"}:
        print(event, *arguments[event != "socket.getaddrinfo" :][:1], file=notes)
sys.addaudithook(watch)
"""


def work_out(client):
    """Good and bad requests, with the word Secret wherever a user's text can go."""
    where = {"collection": "SecretTeam"}
    speaker = enroll(client, "SecretName", PHRASE, metadata='{"a": "SecretNote"}', **where)
    path = f"/speakers/{speaker['id']}"
    send(client, "/speakers", PHRASE, name="SecretName", **where)
    for route in ("/identify", "/timeline"):
        send(client, route, PHRASE, among="SecretName", max_false_match_rate=1, **where)
    send(client, "/identify", PHRASE, engine="vq:plp", **where)
    send(client, "/identify", PHRASE, engine="SecretEngine")
    client.post("/identify?among=SecretName", files={"audio": ("SecretFile.wav", b"SecretBytes")})
    broken_form = {"Content-Type": "multipart/form-data; boundary=x"}
    client.post("/identify", content=b"SecretBytes", headers=broken_form)
    client.patch(path, json={"name": "SecretOther"})
    client.get("/speakers?name=SecretName", headers={"Authorization": "Bearer SecretGuess"})
    for page in ("/speakers/SecretName", "/SecretPath", "/docs", "/"):
        client.get(page)
    client.delete(path).raise_for_status()


def test_logs_and_metrics_hold_no_names_keys_or_audio(start_server, database_url):
    server = start_server(database_url=database_url, api_key="SecretKey", log_level="debug")
    server.client.headers["Authorization"] = "Bearer SecretKey"
    work_out(server.client)
    metrics = server.client.get("/metrics").raise_for_status().text
    server.stop()

    log = server.log.read_text()
    requests = [line for line in map(json.loads, log.splitlines()) if line["message"] == "request"]
    assert len(requests) > 15 and all(line["request_id"] for line in requests)
    assert "secret" not in (log + metrics).lower()
    assert "RIFF" not in log + metrics


def test_the_service_connects_to_nothing(start_server, tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text(NETWORK_WATCH)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("NETWORK_NOTES", str(tmp_path / "notes"))
    server = start_server()
    work_out(server.client)

    port = server.client.base_url.port
    assert (tmp_path / "notes").read_text().splitlines() == [f"socket.bind ('127.0.0.1', {port})"]
    # Python's hooks miss what a C library opens.
    assert {link.laddr.port for link in psutil.Process(server.process.pid).net_connections()} == {
        port
    }
