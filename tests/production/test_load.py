"""One client's waiting, slowness or long work does not hold up the others."""

import asyncio
import resource
import socket
import sqlite3
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress

import httpx2
import numpy as np
import psutil
import pytest
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect

from app.api import request
from app.api.connections import HEADER_SECONDS
from app.services.recognition.service import RecognitionService
from app.settings import MEGABYTE
from tests.support import PHRASE, RATE, enroll, identify, refusal, samples, send, wav

HANDSHAKE = (
    b"GET /stream HTTP/1.1\r\nHost: localhost\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
    b"Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n\r\n"
)


def plain_socket(server):
    return socket.create_connection(("127.0.0.1", server.client.base_url.port), 3 * HEADER_SECONDS)


def frame_header(size, opcode):
    return struct.pack("!BBQ4x", 0x80 | opcode, 0x80 | 127, size)


@pytest.mark.parametrize("opening", [b"", frame_header(2, 1) + b"{}"], ids=["first", "refused"])
def test_half_sent_stream_messages_are_not_kept(start_server, opening):
    server = start_server(api_key="a-key-for-this-test")
    process = psutil.Process(server.process.pid)
    before = process.memory_info().rss
    for _ in range(3):
        with ExitStack() as sockets:
            for _ in range(50):
                connection = sockets.enter_context(plain_socket(server))
                with suppress(ConnectionError):
                    connection.sendall(HANDSHAKE)
                    connection.recv(1000)
                    connection.sendall(opening + frame_header(4 * MEGABYTE, 2) + bytes(3_900_000))
            assert process.memory_info().rss - before < 50 * MEGABYTE


def test_a_stream_counts_from_its_handshake_and_only_its_first_message_is_small(start_server):
    url = start_server(max_streams=1).url.replace("http", "ws") + "/stream"
    with connect(url, proxy=None) as first:
        with connect(url, proxy=None) as second:
            assert "overloaded" in second.recv()
        first.send('{"sample_rate": 192000}')
        first.send(bytes(4 * MEGABYTE))
        first.send('{"type": "end"}')
        assert "ready" in first.recv() and "no_speech" in first.recv()
    with connect(url, proxy=None) as third, pytest.raises(ConnectionClosedError, match="1009"):
        third.send(" " * MEGABYTE)
        third.recv()


def test_a_client_that_is_still_sending_learns_that_its_message_is_too_large(start_server):
    with plain_socket(start_server()) as connection:
        connection.sendall(HANDSHAKE)
        connection.recv(1000)
        connection.sendall(frame_header(20 * MEGABYTE, 2) + bytes(20 * MEGABYTE))
        opcode, _, code = struct.unpack_from("!BBH", connection.recv(1000))
    assert (opcode & 0x0F, code) == (8, 1009)


def test_connections_that_send_no_whole_header_are_closed(start_server):
    server = start_server()
    psutil.Process(server.process.pid).rlimit(resource.RLIMIT_NOFILE, (128, 128))
    with ExitStack() as sockets:
        idle = [sockets.enter_context(plain_socket(server)) for _ in range(150)]
        for connection in idle[::2]:
            with suppress(ConnectionError):
                connection.sendall(b"GET /health HTTP/1.1\r\nHo")
        for connection in idle:
            with suppress(ConnectionError):
                assert connection.recv(1) == b""
    assert httpx2.get(f"{server.url}/health", trust_env=False).is_success


def test_trickling_uploads_take_no_timelines_place_and_are_ended(open_client, monkeypatch):
    monkeypatch.setattr(request, "STALL_SECONDS", 1)
    client = open_client(max_timelines=1)

    async def trickle():
        while True:
            yield b"x"
            await asyncio.sleep(0.3)

    async def post():
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(client.app)) as slow:
            return await slow.post("http://127.0.0.1/timeline", content=trickle())

    slow = [client.portal.start_task_soon(post) for _ in range(8)]
    time.sleep(0.1)
    assert send(client, "/timeline", PHRASE).is_success
    assert {refusal(upload.result()) for upload in slow} == {(408, "upload_stalled")}


@pytest.mark.parametrize("statement", ["BEGIN IMMEDIATE", "BEGIN; SELECT count(*) FROM samples"])
def test_searches_go_on_while_writers_wait_for_another_program(open_client, tmp_path, statement):
    client = open_client(threads=1)
    ids = [enroll(client, name, PHRASE)["id"] for name in "abcd"]
    with ThreadPoolExecutor() as pool:
        with closing(sqlite3.connect(tmp_path / "data/voiceid.db", autocommit=True)) as other:
            for part in statement.split(";"):
                other.execute(part).fetchall()
            deletes = [pool.submit(client.delete, f"/speakers/{id_}") for id_ in ids[:3]]
            time.sleep(0.3)
            assert identify(client, PHRASE)["candidates"]
            assert not any(delete.done() for delete in deletes)
        assert [delete.result().status_code for delete in deletes] == [204] * 3


def test_a_short_search_passes_long_ones(open_client, monkeypatch):
    client, search, release = open_client(threads=1), RecognitionService.search, threading.Event()
    long = wav(np.resize(samples("linda-1"), 70 * RATE))

    def held_if_long(self, scope, query, *arguments, **options):
        assert query.seconds < 10 or release.wait(60)
        return search(self, scope, query, *arguments, **options)

    monkeypatch.setattr(RecognitionService, "search", held_if_long)
    with ThreadPoolExecutor() as pool:
        waiting = [pool.submit(identify, client, long) for _ in range(3)]
        time.sleep(0.5)
        identify(client, PHRASE)
        assert not any(job.done() for job in waiting)
        release.set()


def test_waiting_work_is_dropped_when_its_client_hangs_up(start_server):
    server, body = start_server(threads=1), wav(np.resize(samples("linda-1"), 120 * RATE))
    header = f"POST /identify HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    with ExitStack() as sockets:
        for _ in range(12):
            sockets.enter_context(plain_socket(server)).sendall(header.encode() + body)
    identify(server.client, body)  # it waits behind whatever is left
    metrics = server.client.get("/metrics").text
    assert float(metrics.partition('stage_seconds_count{stage="embed"} ')[2].split()[0]) < 7
