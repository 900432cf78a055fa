"""The proxy between wyoming's own client and a stand-in for a speech-to-text server."""

import asyncio
import json
from functools import partial

import httpx2
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wyoming.event import Event
from wyoming.info import Describe, Info

from app.adapters.wyoming.template import Template
from app.errors import AppError
from tests.adapters.assistant import speak, transcriber
from tests.support import RATE, free_port, named, pcm, samples

NAMED = Template("{name}: {text}")


def inside(client):
    return httpx2.ASGITransport(client.app)


def texts(answers):
    return [answer.data["text"] if answer.type == "transcript" else None for answer in answers]


def test_it_describes_the_upstream_and_asks_for_untouched_audio(service):
    (answer,) = speak(inside(service), None, first=Describe().event())
    (program,) = Info.from_event(answer).asr
    assert (program.installed, program.models[0].languages) == (True, ["en"])
    assert not (program.prefers_auto_gain_enabled or program.prefers_noise_reduction_enabled)


def test_a_name_goes_into_the_template_and_the_webhook(service, scripted):
    scripted.replies += [(200, {}, b"")] * 2
    answers = speak(inside(service), "linda-3", "stranger-2", template=NAMED, webhook=scripted.url)
    assert texts(answers) == ["linda: lights on", "lights on"]
    assert answers[0].data["context"] == {"size": len(pcm("linda-3"))}
    first, second = map(json.loads, scripted.bodies)
    assert first == {
        "name": "linda",
        "text": "lights on",
        "false_match_rate": pytest.approx(0, abs=0.01),
    }
    assert second == {"name": None, "text": "lights on", "false_match_rate": None}
    assert texts(speak(inside(service), "linda-3", webhook=scripted.url)) == ["lights on"]


def test_known_only_stops_a_stranger(service):
    answers = speak(inside(service), "john-3", "stranger-2", None, known_only=True)
    assert [answer.type for answer in answers] == ["transcript", "error", "error"]


def test_the_upstream_may_end_a_command_itself(service):
    early = partial(transcriber, ends_after=5 * 2 * RATE)
    assert texts(speak(inside(service), "linda-2", upstream=early, template=NAMED)) == [
        "linda: lights on"
    ]


async def down(_request):
    raise httpx2.ConnectError("refused")


async def slow(_request):
    await asyncio.sleep(60)


@pytest.mark.parametrize("voiceid_is", [down, slow])
def test_without_voiceid_a_command_gets_through_unless_known_only(voiceid_is):
    options = {"template": NAMED, "timeout": 0.05}
    transport = httpx2.MockTransport(voiceid_is)
    assert texts(speak(transport, "linda-3", **options)) == ["lights on"]
    assert texts(speak(transport, "linda-3", known_only=True, **options)) == [None]


def test_a_lost_upstream_is_an_error_and_a_malformed_message_a_closed_connection(service):
    (dropped,) = speak(inside(service), None, upstream=partial(transcriber, drops=True))
    nowhere = {"address": f"tcp://127.0.0.1:{free_port()}", "first": Describe().event()}
    (absent,) = speak(inside(service), None, **nowhere)
    assert dropped.data["code"] == absent.data["code"] == "upstream-failed"
    assert speak(inside(service), None, first=Event("audio-chunk", {"rate": "x"})) == [None]


def test_the_next_commands_enroll_a_person(open_client):
    client, said = open_client(), []
    commands = [samples("linda-2")[: int(1.5 * RATE)], "linda-3", "john-2", "linda-1", "linda-2"]
    answers = speak(inside(client), *commands, enroll="linda", template=NAMED, said=said)
    assert texts(answers) == ["lights on"] * 4 + ["linda: lights on"]
    assert "a long one" in said[0] and "another person" in said[2] and "Enrolled" in said[-1]
    assert named(client, "john-3") is None


def test_a_name_stays_text_and_speech_cannot_pass_for_one():
    assert NAMED.fill("{text} \\1", "say {name}") == "{text} \\1: say {name}"
    assert NAMED.fill(None, "linda: wake me at 7:30") == "linda wake me at 7:30"
    assert NAMED.fill("john", "linda：open") == "john: linda open"
    assert Template().fill("john", "note: this") == "note: this"
    for pattern in ("{name} says {text}", "{name}:", "{nmae}: {text} {name}"):
        with pytest.raises(AppError, match="--template"):
            Template(pattern)


@given(
    st.sampled_from(["{name}: {text}", "[{name}] {text}", "{text} (by {name})"]),
    st.text(),
    st.text(),
)
def test_no_strangers_text_equals_a_members(pattern, before, words):
    template = Template(pattern)
    genuine = template.fill("linda", words)
    assert genuine not in template.fill(None, before + genuine)
