"""A mistake gets an exit code and a sentence, and waiting gets an explanation."""

import json
import socket
import subprocess
import sys
from importlib.metadata import version

import pytest

from tests.support import ROOT, clip


@pytest.mark.parametrize(
    ("command", "code", "words"),
    [
        ("enroll linda", 2, "at least one FILE"),
        ("enroll linda linda-1.opus --folder .", 2, "--folder"),
        ("enroll --folder .", 3, "no subfolder"),
        ("enroll --folder absent", 3, "absent cannot be read"),
        ("enroll linda absent.wav", 3, "absent.wav cannot be read"),
        ("enroll linda linda-3.opus --engine none", 3, "no engine 'none'"),
        ("enroll linda linda-3.opus --metadata {", 3, "JSON object"),
        ("enroll \udcff linda-3.opus", 3, "UTF-8"),
        ("identify ../migrations", 3, "no recordings"),
        ("identify README.md", 3, "not audio"),
        ("identify . --engine campplus", 3, "voiceid models pull campplus"),
        ("identify . --json --csv", 2, "one of"),
        ("identify . --max-false-match-rate 5", 2, "at most 1"),
        ("identify . --ranges 0:10-0:20", 2, "in seconds"),
        ("identify . --url localhost:8000", 2, "http://HOST"),
        ("identify . --url http://localhost --key é", 2, "--key"),
        ("verify nobody linda-3.opus", 3, "Nobody is enrolled as nobody"),
        ("keys revoke none", 3, "No key"),
        ("keys create door --role boss", 2, "identify"),
        ("models pull other", 2, "campplus"),
        ("models pull campplus --from-url http://[", 5, "Downloading"),
        ("models add campplus README.md", 3, "not the CAM++ checkpoint"),
        ("models add mine README.md", 3, "not an ONNX model"),
        ("models add mine README.md --preset none", 2, "wespeaker"),
        ("models add mine README.md --window none", 3, "not an ONNX model"),
        ("models add mine README.md --calibrate absent", 2, "does not exist"),
    ],
)
def test_mistakes(voiceid, command, code, words):
    run = voiceid(*command.split(), code=code)
    assert words in run.err.splitlines()[-1]
    assert not run.out


@pytest.mark.parametrize("variable", ["THREADS", "MAX_FALSE_MATCH_RATE", "LOG_LEVEL"])
def test_a_bad_setting_is_named(voiceid, monkeypatch, variable):
    monkeypatch.setenv(f"VOICEID_{variable}", "-7")
    (line,) = voiceid("speakers", "list", code=2).err.splitlines()
    assert line.startswith(f"Error: VOICEID_{variable}: ")


def test_a_server_that_is_down(voiceid):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}"
        (line,) = voiceid("identify", ".", "--url", url, code=5).err.splitlines()
    assert "server is running" in line
    assert "secret" not in line


@pytest.mark.parametrize("reply", [(200, {}, b"<html>"), (200, {}, b"[]"), (502, {}, b"{}")])
def test_a_server_of_another_kind(voiceid, scripted, reply):
    scripted.replies.append(reply)
    assert "not as voiceid" in voiceid("speakers", "list", "--url", scripted.url, code=5).err


def busy(code, delay=0, **more):
    problem = {"code": code, "title": "Too much work is waiting", "detail": "Try again.", **more}
    return 503, {"Retry-After": delay}, json.dumps(problem).encode()


def test_a_rebuild_is_waited_for_with_its_progress(voiceid, scripted):
    (answer,) = voiceid("identify", "linda-3.opus", "--json").json()
    scripted.replies += [busy("rebuilding", done=done, total=9) for done in (2, 2, 7)]
    scripted.replies += [busy("overloaded"), (200, {}, json.dumps(answer).encode())]
    run = voiceid("identify", "linda-3.opus", "--url", scripted.url)
    assert run.err.splitlines()[:3] == [
        "Building voiceprints: 2 of 9.",
        "Building voiceprints: 7 of 9.",
        "Too much work is waiting. Waiting.",
    ]
    assert [clip("linda-3") in body for body in scripted.bodies] == [True] * 5


def test_patience_with_an_outage_ends(voiceid, scripted):
    scripted.replies += [busy("database_unavailable", delay) for delay in (0, 61)]
    assert "Try again." in voiceid("speakers", "list", "--url", scripted.url, code=5).err


def test_version(voiceid):
    assert voiceid("--version").out == f"voiceid {version('voiceid')}\n"


def test_help_imports_nothing_slow():
    command = [sys.executable, "-X", "importtime", "-m", "app.cli", "--help"]
    run = subprocess.run(command, capture_output=True, text=True, check=True, cwd=ROOT)
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "identify" in run.stdout
    assert "typer" in imported
    assert not imported & {"asyncio", "httpx2", "numpy", "pydantic", "rich.console", "sqlalchemy"}
