"""Short ways to send the example clips to a service."""

import io
import os
import shutil
import socket
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import soundfile

from app.audio.decoding import decode

ROOT = Path(__file__).resolve().parent.parent
EXAMPLES = ROOT / "examples"
RATE = 16_000
UV = shutil.which("uv") or ROOT / ".venv-uv/bin/uv"
downloads = pytest.mark.skipif("CI" not in os.environ, reason="downloads: set CI to run it")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def clip(name):
    """The bytes of an example, such as `linda-1`."""
    return (EXAMPLES / f"{name}.opus").read_bytes()


@cache
def samples(name):
    return decode(io.BytesIO(clip(name))).samples


def wav(audio, rate=RATE, subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, audio, rate, subtype, format="WAV")
    return file.getvalue()


def cut(name, start, stop):
    """These seconds of an example, as a WAV file."""
    return wav(samples(name)[round(start * RATE) : round(stop * RATE)])


def mixed(*entries):
    """Examples or arrays, each with the second at which it starts."""
    parts = [(samples(one) if isinstance(one, str) else one, int(at * RATE)) for one, at in entries]
    length = max(at + len(part) for part, at in parts)
    return sum(np.pad(part, (at, length - at - len(part))) for part, at in parts)


def phrase(name, start=0):
    """Just enough of an example to enroll."""
    return cut(name, start, start + 2.4)


PHRASE = phrase("linda-3")


def send(client, path, *audio, method="POST", headers=None, **fields):
    """Each audio is an example's name, or a file's bytes."""
    files = [("audio", clip(one) if isinstance(one, str) else one) for one in audio]
    return client.request(method, path, data=fields, files=files, headers=headers)


def enroll(client, name, *audio, **fields):
    """From the named voice's second clip, unless audio is given."""
    reply = send(client, "/speakers", *(audio or [f"{name}-2"]), name=name, **fields)
    assert reply.status_code == 201, reply.text
    return reply.json()


def identify(client, audio, **fields):
    reply = send(client, "/identify", audio, **fields)
    assert reply.status_code == 200, reply.text
    return reply.json()


def named(client, audio, **fields):
    return (identify(client, audio, **fields)["speaker"] or {}).get("name")


def refusal(reply):
    """The status and the code of a problem document."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    problem = reply.json()
    assert problem["status"] == reply.status_code
    assert problem["detail"]
    return reply.status_code, problem["code"]
