"""What people do with voices, where the service's decision must be right."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.browser import MARKUP, choose, conversation, go, heading, press
from tests.support import enroll, named, samples, wav

WATCH_MICROPHONE = """() => {
  const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
  devices.getUserMedia = async (wishes) => {
    const stream = await open(wishes);
    [window.track] = stream.getTracks();
    return stream;
  };
}"""


@pytest.fixture(scope="module")
def server(serve, campplus_models):
    return serve(campplus_models, max_audio_seconds=30)


@pytest.fixture
def enrolled(server, collection):
    """Linda, and John under a name that looks like markup."""
    return [
        enroll(server.client, name, audio, collection=collection)
        for name, audio in [("Linda", "linda-2"), (MARKUP, "john-2")]
    ]


def lane(page, label):
    return page.get_by_role("group", name=label, exact=True)


def test_enroll_two_voices_identify_one_and_refuse_a_stranger(server, visit, microphone):
    page = visit(server.url)
    microphone.write_bytes(conversation("linda-1"))
    page.get_by_label("Name").fill("Linda")
    press(page, "Record")
    expect(page.get_by_role("meter")).not_to_have_attribute("aria-valuenow", "0")
    expect(page.get_by_text("That is enough speech")).to_be_visible()
    press(page, "Enroll")
    expect(heading(page, "Linda")).to_be_visible()

    page.get_by_label("Name").fill("John")
    choose(page, "john-2")
    press(page, "Enroll")
    expect(heading(page, "John")).to_be_visible()
    expect(page.get_by_text("Add more speech, to reach")).to_be_visible()

    go(page, "Identify")
    microphone.write_bytes(conversation("john-1"))
    press(page, "Record")
    expect(heading(page, "John")).to_be_visible()
    expect(page.get_by_role("rowheader")).to_have_text(["John", "Linda"])
    expect(page.locator(".verdict")).to_contain_text("A stranger would come this close")
    expect(page.get_by_role("main")).not_to_contain_text("%")

    choose(page, "linda-3")
    expect(heading(page, "Linda")).to_be_visible()
    choose(page, "stranger-2")
    expect(heading(page, "Unknown voice")).to_be_visible()


def test_another_voice_is_added_only_by_force(server, visit, enrolled):
    page = visit(f"{server.url}/#/speakers/{enrolled[0]['id']}", refusals={422})
    choose(page, "john-1")
    expect(page.get_by_role("alert")).to_contain_text("not this speaker's voice")
    expect(heading(page, "1 sample")).to_be_visible()
    press(page, "Add it anyway")
    expect(heading(page, "2 samples")).to_be_visible()


def test_one_side_of_a_call_can_be_enrolled(server, visit, enrolled, collection):
    length = min(len(samples("john-1")), len(samples("stranger-1")))
    page = visit(f"{server.url}/#/enroll", refusals={422})
    page.get_by_label("Name").fill("Cori")
    choose(page, wav(np.stack([samples(name)[:length] for name in ("john-1", "stranger-1")], 1)))
    press(page, "Enroll")
    press(page, "Use the right channel")
    expect(heading(page, "Cori")).to_be_visible()
    assert named(server.client, "stranger-2", collection=collection) == "Cori"


def test_timeline_plays_turns_and_enrolls_an_unknown_voice(server, visit, enrolled, collection):
    page = visit(f"{server.url}/#/timeline")
    choose(page, conversation("linda-3", "stranger-1", "john-3"))
    expect(page.locator(".lane strong")).to_have_text(["Linda", "unknown-1", MARKUP])
    expect(lane(page, "unknown-1")).to_contain_text(re.compile(r"1\d\ss"))  # of talk time

    audio = page.locator("audio")
    audio.evaluate("a => { a.onpause = () => { a.dataset.stoppedAt = a.currentTime; }; }")
    lane(page, MARKUP).get_by_role("button", name="Play").first.click()
    assert audio.evaluate("a => a.currentTime") > 17
    lane(page, "Linda").get_by_role("button", name="Play").last.click()
    expect(audio).to_have_attribute("data-stopped-at", re.compile(r"^[3-9]\b"))

    press(page, "Enroll unknown-1")
    page.get_by_role("dialog").get_by_label("Name").fill("Cori")
    page.keyboard.press("Enter")
    expect(lane(page, "Cori")).to_be_visible()
    assert named(server.client, "stranger-2", collection=collection) == "Cori"
    (cori,) = server.client.get(f"/speakers?collection={collection}&name=Cori").json()["items"]
    assert cori["samples"][0]["seconds"] == pytest.approx(14, abs=2)


def test_a_voice_is_enrolled_from_more_audio_than_enrolling_takes(server, visit, collection):
    page = visit(f"{server.url}/#/timeline", refusals={413})
    choose(page, conversation("linda-1", "linda-2", "stranger-1"))
    press(page, "Enroll unknown-2")
    page.get_by_role("dialog").get_by_label("Name").fill("Cori")
    page.keyboard.press("Enter")
    expect(lane(page, "Cori")).to_be_visible()
    assert named(server.client, "stranger-2", collection=collection) == "Cori"
    assert named(server.client, "linda-3", collection=collection) is None


def test_live_view_follows_the_voices_then_frees_the_microphone(
    server, visit, enrolled, microphone
):
    microphone.write_bytes(conversation("linda-3", "john-1"))
    page = visit(f"{server.url}/#/live")
    page.evaluate(WATCH_MICROPHONE)
    press(page, "Listen")
    expect(heading(page, MARKUP)).to_be_visible()
    expect(page.get_by_role("list", name="Voices heard")).to_contain_text("Linda")
    settings = page.evaluate("track.getSettings()")
    assert not any(settings[n] for n in ("noiseSuppression", "autoGainControl", "echoCancellation"))

    press(page, "Stop")
    expect(page.get_by_text("Stopped. Last heard")).to_be_visible()
    press(page, "Listen")
    expect(page.get_by_role("status")).to_have_text("Listening…")
    go(page, "Identify")
    assert page.evaluate("track.readyState") == "ended"
