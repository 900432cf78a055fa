"""The default limits, on a server whose memory is capped. Times are the server's own CPU time."""

import json
import re
import resource
import select
import socket
from contextlib import contextmanager
from http.client import HTTPResponse
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace

import av
import numpy as np
import psutil
import pytest

from app.settings import MEGABYTE, Settings
from tests.support import PHRASE, RATE, enroll, identify, samples, send, wav

LIMITS = Settings.model_construct()
SPEECH = samples("linda-3")[: RATE // 4]


@pytest.fixture
def server(start_server, database_url):
    server = start_server(database_url=database_url)
    psutil.Process(server.process.pid).rlimit(resource.RLIMIT_DATA, (1024 * MEGABYTE,) * 2)
    return server


@contextmanager
def measured(server):
    """The CPU seconds that the server takes, and how far its memory peaks."""
    process, cost = psutil.Process(server.process.pid), SimpleNamespace()
    before = sum(process.cpu_times()[:2])
    yield cost
    cost.seconds = round(sum(process.cpu_times()[:2]) - before, 2)
    status = Path(f"/proc/{process.pid}/status").read_text()
    cost.peak_mb = int(re.search(r"VmHWM:\s*(\d+)", status)[1]) // 1024


def low_bitrate_mp3(seconds):
    """Bare frames of a few seconds of speech, repeated."""
    file = BytesIO()
    with av.open(file, "w", "mp3", options={"write_xing": "0", "id3v2_version": "0"}) as output:
        stream = output.add_stream("mp3", RATE, layout="mono", bit_rate=8000)
        frame = av.AudioFrame.from_ndarray(samples("linda-1")[None, : 10 * RATE], "flt", "mono")
        frame.sample_rate = RATE
        output.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue() * int(seconds / 10)


def upload(server, path, size, *, chunked):
    """Sends zeros until the server answers, as curl would. Returns the problem document."""
    framing = "Transfer-Encoding: chunked" if chunked else f"Content-Length: {size}"
    block = b"%x\r\n%s\r\n" % (MEGABYTE, bytes(MEGABYTE)) if chunked else bytes(MEGABYTE)
    with socket.create_connection(("127.0.0.1", server.client.base_url.port), 120) as connection:
        connection.sendall(f"POST {path} HTTP/1.1\r\nHost: localhost\r\n{framing}\r\n\r\n".encode())
        for _ in range(size // MEGABYTE):
            if select.select([connection], [], [], 0)[0]:
                break
            connection.sendall(block)
        with HTTPResponse(connection) as reply:
            reply.begin()
            return json.load(reply)


def test_ten_times_each_limit_is_refused_quickly(server, scale, report):
    client = server.client
    path = f"/speakers/{enroll(client, 'linda', PHRASE)['id']}/samples"
    size, timeline_size = 10 * LIMITS.max_upload_bytes, 10 * LIMITS.max_timeline_upload_bytes

    def post(path, *audio, **fields):
        return send(client, path, *audio, **fields).json()

    cases = {
        "upload_bytes": lambda: upload(server, "/identify", size, chunked=False),
        "upload_bytes chunked": lambda: upload(server, "/identify", size, chunked=True),
        "timeline_upload_bytes": lambda: upload(server, "/timeline", timeline_size, chunked=False),
        "audio_seconds": lambda: post("/identify", low_bitrate_mp3(10 * LIMITS.max_audio_seconds)),
        "channels": lambda: post(
            "/identify", wav(np.stack([SPEECH] * 10 * LIMITS.max_channels, 1))
        ),
        "sample_rate": lambda: post("/identify", wav(SPEECH, 10 * LIMITS.max_sample_rate)),
        "files": lambda: post("/speakers", *[PHRASE] * 10 * LIMITS.max_files, name="a"),
        "files as samples": lambda: post(path, *[PHRASE] * 10 * LIMITS.max_samples_per_speaker),
        "name_length": lambda: post("/speakers", PHRASE, name="a" * 10 * LIMITS.max_name_length),
        "metadata_bytes": lambda: post(
            "/speakers",
            PHRASE,
            name="a",
            metadata=json.dumps({"a": "a" * 10 * LIMITS.max_metadata_bytes}),
        ),
        "page_size": lambda: client.get(f"/speakers?limit={10 * LIMITS.max_page_size}").json(),
    }
    if scale(quick=False, full=True):
        hours = low_bitrate_mp3(10 * LIMITS.max_timeline_seconds)
        cases["timeline_seconds"] = lambda: post("/timeline", hours)
        cases["timeline_upload_bytes chunked"] = lambda: upload(
            server, "/timeline", timeline_size, chunked=True
        )
    seconds = {}
    for name, attempt in cases.items():
        with measured(server) as cost:
            assert f"VOICEID_MAX_{name.split()[0].upper()}" in attempt()["detail"]
        seconds[name] = cost.seconds
    report(cpu_seconds=seconds, peak_mb=cost.peak_mb)
    assert max(seconds.values()) < 2, seconds
    assert identify(client, PHRASE)["candidates"]


def test_time_and_memory_grow_linearly_up_to_the_limit(server, scale, report):
    longest = scale(300, LIMITS.max_audio_seconds)
    with measured(server) as idle:
        enroll(server.client, "linda", PHRASE)
    costs = []
    for seconds in (longest / 4, longest):
        audio = wav(np.resize(samples("linda-1"), int(seconds * RATE)))
        with measured(server) as cost:
            enroll(server.client, str(seconds), audio)
            identify(server.client, audio)
        costs.append(cost)
        report(audio_seconds=seconds, cpu_seconds=cost.seconds, peak_mb=cost.peak_mb)
    short, long = costs
    # Four times the audio would take 16 times as much, were the growth quadratic.
    assert long.seconds < 8 * short.seconds
    assert long.peak_mb - idle.peak_mb < 8 * (short.peak_mb - idle.peak_mb)
