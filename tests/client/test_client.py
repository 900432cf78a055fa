import asyncio
import gzip
import inspect
import io
import json
import subprocess
import sys

import numpy as np
import pytest

import voiceid
from tests.client.conftest import KEY
from tests.support import EXAMPLES, RATE, clip, samples

LINDA, JOHN = EXAMPLES / "linda-2.opus", EXAMPLES / "john-2.opus"
SPEECH = samples("linda-2")
MEETING = (np.concatenate([SPEECH, samples("john-2")]), RATE)


def failure(call, *arguments, **options):
    with pytest.raises(voiceid.VoiceIdError) as caught:
        call(*arguments, **options)
    return caught.value.status, caught.value.code


def test_every_kind_of_audio_gives_the_same_answer(client):
    integers = (SPEECH * 2**15).astype(np.int16)
    expected = client.identify(LINDA).speaker
    for audio in (
        str(LINDA),
        clip("linda-2"),
        io.BytesIO(clip("linda-2")),
        gzip.open(io.BytesIO(gzip.compress(clip("linda-2")))),  # noqa: SIM115
        (SPEECH, RATE),
        (SPEECH.astype(float), RATE),
        (SPEECH.tolist(), RATE),
        (integers, RATE),
        (integers.astype(">i2"), RATE),
        (np.stack([SPEECH, SPEECH]), RATE),
        (np.stack([SPEECH, SPEECH], axis=1), RATE),
    ):
        speaker = client.identify(audio).speaker
        assert (speaker.name, speaker.score) == ("linda", pytest.approx(expected.score, abs=0.02))
    assert client.identify(EXAMPLES / "stranger-2.opus").speaker is None


def test_a_speaker_is_reached_by_name_id_or_answer(client):
    linda = client.add_samples("linda", LINDA)
    assert [sample.filename for sample in linda.samples] == ["linda-1.opus", "linda-2.opus"]
    assert client.get_speaker(linda.id) == client.get_speaker(linda) == client.find_speaker("linda")
    assert client.verify("linda", LINDA).match and not client.verify(linda, JOHN).match
    client.delete_sample(linda, linda.samples[0])
    assert client.update_speaker("linda", name="Łinda", metadata={"a": 1}).metadata == {"a": 1}
    assert len(client.replace_samples("Łinda", LINDA, EXAMPLES / "linda-3.opus").samples) == 2
    assert failure(client.delete_sample, "john", "..") == (404, "sample_not_found")
    client.delete_speaker("john")
    assert [speaker.name for speaker in client.speakers()] == ["Łinda"]


def test_collections_of_any_name(client):
    for name in ("a/b", "%2F", "..", "訪客?#"):
        assert client.create_collection(name) == client.get_collection(name)
        assert name in [collection.name for collection in client.collections()]
        client.delete_collection(name)
        assert failure(client.get_collection, name) == (404, "collection_not_found")


def test_timelines_rttm_and_transcripts(client):
    steps = []
    timeline = client.timeline(MEETING, on_progress=steps.append)
    assert [voice.label for voice in timeline.voices] == ["linda", "john"]
    assert steps[0].done < steps[-1].done
    assert " john " in client.rttm(MEETING, ranges=[(8, 15)])
    labelled = client.label_transcript(MEETING, {"segments": [{"start": 9, "end": 12}]})
    assert json.loads(labelled)["segments"][0]["speaker"] == "john"


def test_a_stream_takes_arrays_and_raises_its_refusals(client):
    first, *_, last = client.stream(np.array_split(SPEECH, 30), RATE)
    assert (first.type, last.type, last.speaker.name) == ("ready", "final", "linda")
    assert failure(list, client.stream([bytes(RATE)], RATE)) == (422, "no_speech")


def test_errors_carry_their_code(client, server):
    assert failure(client.enroll, "linda", LINDA) == (409, "name_taken")
    assert failure(client.identify, b"not audio") == (422, "unreadable_audio")
    assert failure(client.identify, "absent.wav") == (422, "unreadable_audio")
    assert failure(client.identify, LINDA, among=[]) == (422, "invalid_request")
    assert failure(client.verify, "nobody", LINDA) == (404, "speaker_not_found")
    with voiceid.Client(server.url) as keyless:
        assert failure(keyless.speakers) == (401, "key_required")


def test_a_503_is_sent_again_whole_after_retry_after(client, scripted):
    busy = (503, {"Retry-After": "0"}, b'{"code": "overloaded", "detail": "Busy."}')
    answer = client.identify(LINDA)
    scripted.replies += [busy, busy, (200, {}, answer.model_dump_json().encode()), busy]
    with voiceid.Client(scripted.url) as patient, LINDA.open("rb") as file:
        assert patient.identify(file) == answer
    assert [clip("linda-2") in body for body in scripted.bodies] == [True] * 3
    with voiceid.Client(scripted.url, retry_seconds=0) as hasty:
        assert failure(hasty.health) == (503, "overloaded")


def test_the_async_client_has_the_same_calls(client, server):
    async def names():
        async with voiceid.AsyncClient(server.url, KEY, collection=client.collection) as other:
            answers = await asyncio.gather(other.identify(LINDA), other.identify(JOHN))
            events = [event async for event in other.stream([SPEECH], RATE)]
            return [answer.speaker.name for answer in (*answers, events[-1])]

    assert asyncio.run(names()) == ["linda", "john", "linda"]
    calls = inspect.getmembers(voiceid.AsyncClient, inspect.isfunction)
    assert all(hasattr(voiceid.Client, name) for name, _ in calls if not name.startswith("_"))


def test_local_works_in_a_project_with_its_own_app_and_migrations(tmp_path):
    for package in ("app", "migrations"):
        (tmp_path / package).mkdir()
        (tmp_path / package / "__init__.py").write_text("OWNER = 'mine'")
    program = f"""
import app, migrations, voiceid
with voiceid.Client.local("data") as client:
    client.enroll("linda", {str(LINDA)!r})
    print(client.identify({str(LINDA)!r}).speaker.name, app.OWNER, migrations.OWNER)
"""
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True)
    assert printed.split() == ["linda", "mine", "mine"]
