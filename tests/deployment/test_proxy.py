"""deploy/Caddyfile under the real Caddy, in front of two replicas."""

import json
import os
import re
import shutil
import socket
import ssl
import struct
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, suppress
from socketserver import BaseRequestHandler, UDPServer

import httpx2
import pytest
from websockets.sync.client import connect

from tests.support import RATE, ROOT, enroll, free_port, named, samples, wav

REPLICAS = ("127.0.0.1", "127.0.0.2")
GIGABYTE = 10**9


class ComposeDns(BaseRequestHandler):
    """Answers a question for IPv4 addresses with those of the replicas."""

    def handle(self):
        query, channel = self.request
        question = query[12 : query.index(0, 12) + 5]
        addresses = REPLICAS if question.endswith(b"\0\1\0\1") else ()
        header = query[:2] + struct.pack("!5H", 0x8180, 1, len(addresses), 0, 0)
        record = struct.pack("!3HIH", 0xC00C, 1, 1, 60, 4)
        answers = b"".join(record + socket.inet_aton(address) for address in addresses)
        channel.sendto(header + question + answers, self.client_address)


def caddy_version():
    text = subprocess.check_output(["caddy", "version"], text=True) if shutil.which("caddy") else ""
    return tuple(map(int, re.findall(r"\d+", text)[:3]))


def loopback_config(port, replica_port, dns_port):
    """The shipped configuration, with nothing changed but addresses."""
    command = ["caddy", "adapt", "--config", ROOT / "deploy/Caddyfile"]
    config = json.loads(subprocess.check_output(command))
    config["apps"]["http"]["https_port"] = port
    (server,) = config["apps"]["http"]["servers"].values()
    server["listen"] = [f"127.0.0.1:{port}"]
    server["automatic_https"] = {"disable_redirects": True}  # from port 80
    upstreams = server["routes"][0]["handle"][0]["routes"][0]["handle"][0]["dynamic_upstreams"]
    assert (upstreams["name"], upstreams["port"]) == ("voiceid", "8000")
    upstreams["port"] = str(replica_port)
    upstreams["resolver"] = {"addresses": [f"udp/127.0.0.1:{dns_port}"]}
    return json.dumps(config)


@pytest.fixture
def proxied(start_server, postgres, tmp_path):
    """An HTTPS client of the proxy, its TLS context, and the replicas."""
    if caddy_version() < (2, 11, 2) or sys.platform != "linux":
        pytest.skip("needs Caddy 2.11.2 or newer, and Linux's many loopback addresses")
    port, replica_port, url = free_port(), free_port(), postgres.create_database()
    replicas = [
        start_server(host=host, port=replica_port, database_url=url, api_key="secret")
        for host in REPLICAS
    ]
    with ExitStack() as stack:
        dns = stack.enter_context(UDPServer(("127.0.0.1", 0), ComposeDns))
        threading.Thread(target=dns.serve_forever, args=[0.01]).start()
        stack.callback(dns.shutdown)

        config = tmp_path / "caddy.json"
        config.write_text(loopback_config(port, replica_port, dns.server_address[1]))
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
        log = stack.enter_context((tmp_path / "caddy.log").open("w"))
        caddy = subprocess.Popen(["caddy", "run", "--config", config], env=env, stderr=log)
        stack.enter_context(caddy)
        stack.callback(caddy.kill)

        authority = tmp_path / ".local/share/caddy/pki/authorities/local/root.crt"
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            with suppress(OSError, httpx2.TransportError):
                tls = ssl.create_default_context(cafile=authority)
                httpx2.get(f"https://localhost:{port}/health", verify=tls, trust_env=False)
                break
            time.sleep(0.1)
        else:
            pytest.fail((tmp_path / "caddy.log").read_text())
        client = httpx2.Client(
            base_url=f"https://localhost:{port}",
            headers={"Authorization": "Bearer secret"},
            verify=tls,
            timeout=300,
            trust_env=False,
        )
        yield stack.enter_context(client), tls, replicas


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
