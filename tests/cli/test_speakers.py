"""enroll, identify, verify and speakers."""

import csv
import io
import os
import shutil
from unittest.mock import Mock

import pytest

from tests.support import clip, cut
from voiceid import bulk


def write(root, files):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    return root


def pieces(voice, count):
    return {f"{voice}/{n}.wav": cut(f"{voice}-1", n, n + 3) for n in range(count)}


def sample_counts(voiceid):
    return {s["name"]: len(s["samples"]) for s in voiceid("speakers", "list", "--json").json()}


@pytest.mark.parametrize("where", ["here", "on a server"])
def test_from_enrolling_to_deleting(voiceid, start_server, monkeypatch, tmp_path, where):
    if where == "on a server":
        server = start_server(data_dir=tmp_path / "remote", api_key="secret")
        monkeypatch.setenv("VOICEID_URL", server.url)
        assert "--key" in voiceid("speakers", "list", code=4).err
        voiceid("speakers", "list", "--key", "wrong", code=4)
        monkeypatch.setenv("VOICEID_API_KEY", "secret")

    assert "linda: enrolled" in voiceid("enroll", "linda", "linda-1.opus").out
    assert "Add more speech" in voiceid("enroll", "john", "john-2.opus").out
    answers = voiceid("identify", "john-3.opus", "linda-3.opus", "--json").json()
    assert [(a["file"], a["speaker"]["name"]) for a in answers] == [
        ("john-3.opus", "john"),
        ("linda-3.opus", "linda"),
    ]
    assert voiceid("verify", "john", "john-3.opus").out.startswith("Match")
    john = answers[0]["speaker"]["id"]
    assert voiceid("verify", john, "linda-3.opus", "--json", code=1).json()["match"] is False

    voiceid("speakers", "delete", "linda", "nobody", code=3)
    assert sample_counts(voiceid) == {"linda": 1, "john": 1}
    voiceid("speakers", "delete", "john")
    assert sample_counts(voiceid) == {"linda": 1}
    assert voiceid("identify", "john-3.opus").out.splitlines()[1].split()[1] == "(unknown)"
    assert (tmp_path / "data").exists() == (where == "here")


def test_a_key_that_only_identifies_verifies_by_id(voiceid, start_server):
    (linda,) = voiceid("enroll", "linda", "linda-2.opus", "--json").json()
    key = voiceid("keys", "create", "door", "--role", "identify").out.strip()
    remote = "--url", start_server().url, "--key", key
    assert "id" in voiceid("verify", "linda", "linda-3.opus", *remote, code=4).err
    voiceid("verify", linda["speaker"]["id"], "linda-3.opus", *remote)
    voiceid("enroll", "john", "john-2.opus", *remote, code=4)


def test_a_folder_is_enrolled_past_its_bad_files_and_only_once(voiceid, tmp_path):
    people = write(
        tmp_path / "people",
        {
            "Linda Ødegård/first session/ONE.OPUS": clip("linda-2"),
            "Linda Ødegård/broken.mp3": b"not audio",
            "Linda Ødegård/two.wav": cut("linda-1", 0, 4),
            "john/a.opus": clip("john-2"),
            "john/._a.opus": b"",
            "john/notes.txt": b"",
            "mute/a.wav": b"",
            ".DS_Store": b"",
        },
    )
    run = voiceid("enroll", "--folder", people, code=3)
    assert sample_counts(voiceid) == {"Linda Ødegård": 2, "john": 1}
    refused = sorted(line for line in run.err.splitlines() if line.startswith("Refused"))
    assert [line.partition(": ")[0] for line in refused] == [
        f"Refused {people}/Linda Ødegård/broken.mp3",
        f"Refused {people}/mute/a.wav",
    ]
    assert "2 enrolled, 0 extended, 0 already enrolled, 2 files refused." in run.err

    shutil.rmtree(people / "mute")
    (people / "Linda Ødegård/broken.mp3").unlink()
    write(people, {"john/b.opus": clip("john-3")})
    outcomes = voiceid("enroll", "--folder", people, "--json").json()
    assert [o["status"] for o in outcomes] == ["unchanged", "extended"]
    assert sample_counts(voiceid) == {"Linda Ødegård": 2, "john": 2}


def test_a_folder_is_sent_again_only_where_a_file_changed(voiceid, tmp_path, monkeypatch):
    people = write(tmp_path / "people", pieces("linda", 1) | pieces("john", 1))
    voiceid("enroll", "--folder", people)
    write(people, {"john/0.wav": cut("john-1", 3, 7)})
    os.utime(people / "john/0.wav", (0, 0))  # as when an older file is copied in
    spy = Mock(wraps=bulk._send)
    monkeypatch.setattr(bulk, "_send", spy)
    voiceid("enroll", "--folder", people)
    assert [call.args[2] for call in spy.call_args_list] == [[people / "john/0.wav"]]
    assert sample_counts(voiceid) == {"john": 2, "linda": 1}


@pytest.mark.parametrize(
    ("setting", "limit"), [("FILES", 2), ("UPLOAD_BYTES", 150_000), ("AUDIO_SECONDS", 7)]
)
def test_more_than_one_request_takes(voiceid, tmp_path, monkeypatch, setting, limit):
    monkeypatch.setenv(f"VOICEID_MAX_{setting}", str(limit))
    monkeypatch.setattr(bulk, "BATCH_FILES", 4)
    voiceid("enroll", "--folder", write(tmp_path / "people", pieces("linda", 5)))
    assert sample_counts(voiceid) == {"linda": 5}


def test_files_past_a_speakers_limit_are_refused_in_one_line(voiceid, tmp_path, monkeypatch):
    monkeypatch.setenv("VOICEID_MAX_SAMPLES_PER_SPEAKER", "2")
    run = voiceid("enroll", "linda", write(tmp_path / "clips", pieces("linda", 5)), code=3)
    (line,) = run.err.splitlines()
    assert "2.wav and 2 more files" in line
    assert sample_counts(voiceid) == {"linda": 2}


def test_another_voice_joins_a_name_only_by_force(voiceid):
    voiceid("enroll", "linda", "linda-1.opus")
    (outcome,) = voiceid("enroll", "linda", "john-1.opus", "--json", code=3).json()
    assert [refusal["code"] for refusal in outcome["refused"]] == ["different_voice"]
    assert "extended" in voiceid("enroll", "linda", "john-1.opus", "--force").out


def test_options_reach_the_service(voiceid, monkeypatch):
    team = "--collection", "team"
    voiceid("enroll", "linda", "linda-1.opus", "--ranges", "0-4", "--metadata", '{"a": 1}', *team)
    voiceid("enroll", "john", "john-3.opus", *team)
    monkeypatch.setenv("VOICEID_MAX_PAGE_SIZE", "1")
    linda, john = voiceid("speakers", "list", "--json", *team).json()
    assert (linda["metadata"], linda["samples"][0]["seconds"]) == ({"a": 1}, 4)
    assert "Nobody is enrolled" in voiceid("identify", "linda-3.opus").err

    how = "--among", "john", "--among", "zoe", "--engine", "vq:mfcc", "--max-false-match-rate", 1
    run = voiceid("identify", "linda-3.opus", "--json", *how, *team)
    assert (run.json()[0]["speaker"]["id"], run.json()[0]["engine"]) == (john["id"], "vq:mfcc")
    assert "Not searched: zoe" in run.err


def test_names_stay_text(voiceid, tmp_path):
    name = "=1+1 [bold]x[/nope] :smile:"
    voiceid("enroll", name, "linda-2.opus")
    clips = write(tmp_path / "clips", {"\x1b[2J.opus": clip("linda-3"), "bad.wav": b""})
    table = voiceid("identify", clips, code=3).out
    assert name in table
    assert "\\u001b[2J.opus" in table
    assert name in voiceid("speakers", "list").out

    named, bad = csv.DictReader(io.StringIO(voiceid("identify", clips, "--csv", code=3).out))
    assert (named["speaker"], named["error"]) == (f"'{name}", "")
    assert (bad["speaker"], bad["error"]) == ("", "empty_audio")


def test_the_audit_trail_and_rebuilding(voiceid):
    (linda,) = voiceid("enroll", "linda", "linda-3.opus", "--json").json()
    voiceid("enroll", "john", "john-3.opus")
    assert voiceid("rebuild", "--engine", "vq:mfcc").out == "Built 2 voiceprints.\n"
    assert voiceid("rebuild", "--engine", "vq:mfcc").out == "Built 0 voiceprints.\n"
    voiceid("speakers", "delete", "linda")
    trail = voiceid("audit", "--speaker", linda["speaker"]["id"], "--json").json()
    assert [(event["actor"], event["action"]) for event in trail] == [
        ("command line", "enrolled"),
        ("command line", "deleted"),
    ]
    assert len(voiceid("audit").out.splitlines()) == 1 + 3
