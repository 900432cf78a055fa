"""The Timeline view."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.console.browser import (
    MARKUP,
    button,
    choose,
    conversation,
    delayed,
    drop,
    go,
    press,
    switch_collection,
    warns_on_unload,
)
from tests.support import mixed, named, samples, wav


def row(page, label):
    return page.get_by_role("group", name=label, exact=True)


def test_timeline_plays_turns_and_enrolls_an_unknown_voice(
    campplus_server, visit, enrolled, collection
):
    page = visit(f"{campplus_server.url}/#/timeline")
    choose(page, conversation("linda-3", "stranger-1", "john-3"))
    expect(page.locator(".timeline-row strong")).to_have_text(["Linda", "unknown-1", MARKUP])
    expect(row(page, "unknown-1")).to_contain_text(re.compile(r"1\d\ss"))  # of talk time

    audio = page.locator("audio")
    audio.evaluate("a => { a.onpause = () => { a.dataset.stoppedAt = a.currentTime; }; }")
    row(page, MARKUP).get_by_role("button", name="Play").first.click()
    assert audio.evaluate("a => a.currentTime") > 17
    row(page, "Linda").get_by_role("button", name="Play").last.click()
    expect(audio).to_have_attribute("data-stopped-at", re.compile(r"^[3-9]\b"))

    row(page, "Linda").get_by_role("button", name="Play").first.click()
    audio.evaluate("a => { a.currentTime = 10; }")
    page.wait_for_function("() => document.querySelector('audio').currentTime > 10.5")

    press(page, "Enroll unknown-1")
    page.get_by_role("dialog").get_by_label("Name").fill("Cori")
    with delayed(page, "POST"):
        page.keyboard.press("Enter")
        expect(button(page, "Cancel")).to_be_disabled()
    expect(row(page, "Cori")).to_be_visible()
    assert named(campplus_server.client, "stranger-2", collection=collection) == "Cori"
    (cori,) = campplus_server.client.get(f"/speakers?collection={collection}&name=Cori").json()[
        "items"
    ]
    assert cori["samples"][0]["seconds"] == pytest.approx(14, abs=2)


def test_a_voice_is_enrolled_from_a_larger_file_than_enrolling_takes(
    campplus_server, visit, collection
):
    campplus_server.client.put(f"/collections/{collection}", json={})
    page = visit(f"{campplus_server.url}/#/timeline", refusals={413})
    meeting = np.concatenate([samples(name) for name in ("linda-1", "linda-2", "stranger-1")])
    choose(page, wav(np.stack([meeting, meeting], 1), subtype="FLOAT"))
    press(page, "Enroll unknown-2")
    page.get_by_role("dialog").get_by_label("Name").fill("Cori")
    with page.expect_response(lambda reply: reply.status == 413):
        page.keyboard.press("Enter")
    expect(row(page, "Cori")).to_be_visible()
    assert named(campplus_server.client, "stranger-2", collection=collection) == "Cori"
    assert named(campplus_server.client, "linda-3", collection=collection) is None


def test_a_voice_can_be_added_to_a_namesake(campplus_server, visit, enrolled):
    page = visit(f"{campplus_server.url}/#/timeline", refusals={409, 422})
    choose(page, "stranger-2")
    press(page, "Enroll unknown-1")
    page.get_by_role("dialog").get_by_label("Name").fill("Linda")
    page.keyboard.press("Enter")
    press(page, "Add the audio to that speaker")
    press(page, "Add it anyway")
    expect(row(page, "Linda")).to_be_visible()
    linda = campplus_server.client.get(f"/speakers/{enrolled[0]['id']}").json()
    assert linda["samples"][-1]["filename"] == "stranger-2.opus"


def test_a_timeline_outlasts_navigation_and_follows_the_collection(
    campplus_server, visit, enrolled
):
    page = visit(f"{campplus_server.url}/#/timeline")
    drop(page, "linda-3", "john-3")
    expect(page.get_by_role("alert")).to_contain_text("one at a time")
    drop(page, "linda-3")
    expect(row(page, "Linda")).to_be_visible()
    go(page, "Speakers")
    assert warns_on_unload(page)
    go(page, "Timeline")
    expect(row(page, "Linda")).to_be_visible()
    switch_collection(page, "default")
    expect(row(page, "unknown-1")).to_be_visible()


def test_overlap_is_drawn_and_is_left_out_of_an_enrollment(campplus_server, visit, collection):
    campplus_server.client.put(f"/collections/{collection}", json={})
    page = visit(f"{campplus_server.url}/#/timeline")
    choose(page, wav(mixed(("linda-2", 0), ("john-2", 5))))
    expect(row(page, "unknown-2").locator(".overlap").first).to_be_visible()
    press(page, "Enroll unknown-1")
    page.get_by_role("dialog").get_by_label("Name").fill("Linda")
    page.keyboard.press("Enter")
    expect(row(page, "Linda")).to_be_visible()
    (linda,) = campplus_server.client.get(f"/speakers?collection={collection}").json()["items"]
    assert linda["samples"][0]["seconds"] == pytest.approx(5.2, abs=0.6)
