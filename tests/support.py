"""Short ways to send the example clips to a service."""

import io
import os
import shutil
import socket
import time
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


def pcm(*parts):
    audio = np.concatenate([samples(part) if isinstance(part, str) else part for part in parts])
    return (audio.clip(-1, 1) * 32767).astype("<i2").tobytes()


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


def sizes(client):
    """The number of speakers in each collection."""
    return {one["name"]: one["speakers"] for one in client.get("/collections").json()}


def put_policies(client, collection="default", **policies):
    return client.put(f"/collections/{collection}", json=policies).raise_for_status().json()


def eventually(check, seconds=120):
    """The first result that is true."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return result


def when_ended(client, recording):
    def ended():
        now = client.get(f"/recordings/{recording['id']}").raise_for_status().json()
        return now["status"] in {"done", "failed"} and now

    return eventually(ended)


def add_recording(client, audio, **fields):
    """Returns it once it is done."""
    reply = send(client, "/recordings", audio, **fields)
    assert reply.status_code == 202, reply.text
    recording = when_ended(client, reply.json())
    assert recording["status"] == "done", recording
    return recording


def refusal(reply):
    """The status and the code of a problem document."""
    assert reply.headers["content-type"] == "application/problem+json", reply.text
    problem = reply.json()
    assert problem["status"] == reply.status_code
    assert problem["detail"]
    return reply.status_code, problem["code"]
