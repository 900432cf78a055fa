"""A load generator that takes next to nothing from the cores which it shares with the servers.

Each request is built once, and sent as plain bytes over a socket that stays open.
"""

import re
import selectors
import socket
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import cycle, islice
from statistics import median
from uuid import uuid4

from benchmarks.servers import Server

CONTENT_LENGTH = re.compile(rb"content-length: (\d+)", re.IGNORECASE)
TIMEOUT_SECONDS = 120


@dataclass(frozen=True)
class Load:
    """Requests that are sent in a ring."""

    port: int
    requests: list[bytes]

    def latency_ms(self, count: int = 1) -> float:
        """The median, for one client."""
        times = []
        with self._connect() as client:
            for request in islice(cycle(self.requests), count):
                started = time.perf_counter()
                client.sendall(request)
                _read_answer(client)
                times.append(time.perf_counter() - started)
        return 1000 * median(times)

    def per_second(self, clients: int, seconds: float) -> float:
        """Each client asks again as soon as it is answered. The last answers are waited for."""
        requests, answered = cycle(self.requests), 0
        with ExitStack() as stack, selectors.DefaultSelector() as waiting:
            sockets = [stack.enter_context(self._connect()) for _ in range(clients)]
            started = time.perf_counter()
            for client in sockets:
                client.sendall(next(requests))
                waiting.register(client, selectors.EVENT_READ, client)
            while waiting.get_map():
                for key, _ in waiting.select():
                    _read_answer(key.data)
                    answered += 1
                    if time.perf_counter() < started + seconds:
                        key.data.sendall(next(requests))
                    else:
                        waiting.unregister(key.data)
            return answered / (time.perf_counter() - started)

    def _connect(self) -> socket.socket:
        client = socket.create_connection(("127.0.0.1", self.port), TIMEOUT_SECONDS)
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return client


def uploads(server: Server, path: str, files: Sequence[bytes], **fields: object) -> Load:
    return built(server, "POST", path, [{"data": fields, "files": {"audio": f}} for f in files])


def enroll_ms(server: Server, file: bytes, count: int = 1, **fields: object) -> float:
    """The median, under a new name each time."""
    loads = (uploads(server, "/speakers", [file], name=uuid4().hex, **fields) for _ in range(count))
    return median(load.latency_ms() for load in loads)


def plain(server: Server, method: str, path: str, **query: object) -> Load:
    return built(server, method, path, [{"params": query}])


def built(server: Server, method: str, path: str, contents: list[dict]) -> Load:
    requests = []
    for content in contents:
        request = server.http.build_request(method, path, **content)
        start = b"%s %s HTTP/1.1" % (method.encode(), request.url.raw_path)
        lines = [start, *map(b": ".join, request.headers.raw), b"", request.read()]
        requests.append(b"\r\n".join(lines))
    return Load(server.http.base_url.port, requests)


def _read_answer(client: socket.socket) -> None:
    """A refusal is quick, so it must never be timed as an answer."""
    data = b""
    while chunk := client.recv(1 << 20):
        data += chunk
        head, ended, body = data.partition(b"\r\n\r\n")
        length = CONTENT_LENGTH.search(head)
        if ended and len(body) >= (int(length[1]) if length else 0):
            break
    if not data.startswith(b"HTTP/1.1 2"):
        raise RuntimeError(f"The server answered: {data[:1000]!r}")


def in_turns[Entry](
    entries: Sequence[Entry], measure: Callable[[Entry], float], rounds: int
) -> list[float]:
    """Each one's median over the rounds."""
    figures = [[measure(entry) for entry in entries] for _ in range(rounds)]
    return [median(column) for column in zip(*figures, strict=True)]
