"""deploy/Caddyfile under the real Caddy, in front of two replicas."""

import json
import sys

import httpx2
import pytest
from websockets.sync.client import connect

from tests.fixtures.proxy import authority, caddy, handshake
from tests.support import RATE, enroll, free_port, named, samples, wav

REPLICAS = ("127.0.0.1", "127.0.0.2")
GIGABYTE = 10**9


@pytest.fixture
def proxied(start_server, postgres, tmp_path):
    """An HTTPS client of the proxy, its TLS context, and the replicas."""
    if sys.platform != "linux":
        pytest.skip("needs Linux's many loopback addresses")
    replica_port, url = free_port(), postgres.create_database()
    replicas = [
        start_server(host=host, port=replica_port, database_url=url, api_key="secret")
        for host in REPLICAS
    ]
    with (
        caddy(tmp_path, replica_port, replicas=REPLICAS) as port,
        httpx2.Client(
            base_url=f"https://localhost:{port}",
            headers={"Authorization": "Bearer secret"},
            verify=authority(tmp_path),
            timeout=300,
            trust_env=False,
        ) as client,
    ):
        yield client, authority(tmp_path), replicas


def test_an_ip_address_works_behind_nat(scripted, tmp_path):
    """Clients send no name for an address, and Caddy does not listen on the one that they dial."""
    outside = "127.0.0.9"
    scripted.replies.append((200, {}, b""))
    with (
        caddy(tmp_path, scripted.server_port, domain=outside) as port,
        handshake(tmp_path, port, outside) as tls,
    ):
        tls.sendall(f"GET /health HTTP/1.0\r\nHost: {outside}\r\n\r\n".encode())
        assert tls.recv(100).split()[1] == b"200"
    assert len(scripted.bodies) == 1


def test_everything_passes_the_proxy(proxied, tmp_path):
    client, tls, replicas = proxied
    enroll(client, "linda")
    while not all('"/identify"' in replica.log.read_text() for replica in replicas):
        assert named(client, "linda-3") == "linda"
        assert sum(replica.log.read_text().count('"/identify"') for replica in replicas) < 40

    with connect(f"wss://localhost:{client.base_url.port}/stream", ssl=tls, proxy=None) as stream:
        stream.send(json.dumps({"sample_rate": RATE, "key": "secret"}))
        stream.send((samples("linda-3") * 32767).astype("<i2").tobytes())
        stream.send(json.dumps({"type": "end"}))
        *_, final = map(json.loads, stream)
    assert final["speaker"]["name"] == "linda"

    with (tmp_path / "long.wav").open("w+b") as long:
        long.write(wav(samples("linda-1")))
        long.truncate(GIGABYTE)
        reply = client.post(
            "/timeline",
            files={"audio": long},
            data={"ranges": "0-10"},
            headers={"Accept": "application/x-ndjson"},
        )
    assert int(reply.request.headers["content-length"]) > GIGABYTE
    progress, *_, result = map(json.loads, reply.text.splitlines())
    assert progress["type"] == "progress"
    assert json.loads(result["text"])["voices"][0]["label"] == "linda"

    replicas[0].stop()
    assert [named(client, "linda-3") for _ in range(8)] == ["linda"] * 8
