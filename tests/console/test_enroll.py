"""The Enroll view."""

import numpy as np
from playwright.sync_api import expect

from tests.console.browser import (
    EXPOSE_TRACK,
    button,
    choose,
    conversation,
    delayed,
    go,
    heading,
    press,
    switch_collection,
    warns_on_unload,
)
from tests.support import enroll, named, samples, wav


def stored(server, collection):
    """Each speaker's name, with their samples' file names."""
    speakers = server.client.get("/speakers", params={"collection": collection}).json()["items"]
    return {one["name"]: [sample["filename"] for sample in one["samples"]] for one in speakers}


def test_enroll_two_voices_identify_one_and_refuse_a_stranger(campplus_server, visit, microphone):
    page = visit(campplus_server.url)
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
    expect(page.locator(".speaker-heading")).to_contain_text("A stranger would come this close")
    expect(page.get_by_role("main")).not_to_contain_text("%")

    choose(page, "linda-3")
    expect(heading(page, "Linda")).to_be_visible()
    choose(page, "stranger-2")
    expect(heading(page, "Unknown voice")).to_be_visible()


def test_one_side_of_a_call_can_be_enrolled(campplus_server, visit, enrolled, collection):
    length = min(len(samples("john-1")), len(samples("stranger-1")))
    page = visit(f"{campplus_server.url}/#/enroll", refusals={422})
    page.get_by_label("Name").fill("Cori")
    choose(page, wav(np.stack([samples(name)[:length] for name in ("john-1", "stranger-1")], 1)))
    press(page, "Enroll")
    press(page, "Use the right channel")
    expect(heading(page, "Cori")).to_be_visible()
    assert named(campplus_server.client, "stranger-2", collection=collection) == "Cori"


def test_add_to_a_namesake_then_delete_a_sample(server, visit, collection):
    speaker = enroll(server.client, "Linda", "linda-2", collection=collection)
    page = visit(f"{server.url}/#/enroll", refusals={409})
    page.get_by_label("Name").fill("Linda")
    press(page, "Enroll")
    expect(page.get_by_role("alert")).to_contain_text("no audio yet")
    choose(page, "linda-1", "john-3")
    press(page, "Remove john-3.opus")
    press(page, "Enroll")
    press(page, "Add the audio to that speaker")
    page.get_by_role("link", name="Add more speech").click()
    expect(heading(page, "2 samples")).to_be_visible()

    page.get_by_role("list", name="Samples").get_by_role("button").first.click()
    press(page, "Delete sample")
    expect(heading(page, "1 sample")).to_be_visible()
    (left,) = server.client.get(f"/speakers/{speaker['id']}").json()["samples"]
    assert left["id"] != speaker["samples"][0]["id"]


def test_a_way_past_a_refusal_goes_when_the_form_changes(
    campplus_server, visit, enrolled, collection
):
    page = visit(f"{campplus_server.url}/#/enroll", refusals={409, 422})
    page.get_by_label("Name").fill("Linda")
    choose(page, "stranger-1")
    changes = [
        lambda: page.get_by_label("Name").press_sequentially(" "),
        lambda: choose(page, "stranger-2"),
        lambda: press(page, "Remove stranger-2.opus"),
        lambda: switch_collection(page, "default"),
    ]
    for change in changes:
        press(page, "Enroll")
        press(page, "Add the audio to that speaker")
        expect(button(page, "Add it anyway")).to_be_visible()
        change()
        expect(heading(page, "Ten seconds is enough")).to_be_visible()
        expect(button(page, "Add it anyway")).to_have_count(0)
    assert len(stored(campplus_server, collection)["Linda"]) == 1


def test_trying_again_sends_the_form_as_it_is_now(server, visit, collection):
    page = visit(f"{server.url}/#/enroll", refusals={0})
    page.get_by_label("Name").fill("Lnida")
    choose(page, "linda-3")
    page.context.set_offline(True)
    press(page, "Enroll")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    page.get_by_label("Name").fill("Linda")
    press(page, "Try again")
    expect(heading(page, "Linda")).to_be_visible()
    assert stored(server, collection) == {"Linda": ["linda-3.opus"]}


def test_another_tab_does_not_change_this_tabs_collection(server, visit, collection):
    page = visit(f"{server.url}/#/identify")
    expect(heading(page, "Nobody is enrolled yet")).to_be_visible()
    other = page.context.new_page()
    other.goto(server.url)
    switch_collection(other, "default")
    other.close()

    go(page, "Enroll")
    page.get_by_label("Name").fill("Linda")
    choose(page, "linda-3")
    press(page, "Enroll")
    expect(heading(page, "Linda")).to_be_visible()
    assert list(stored(server, collection)) == ["Linda"]


def test_a_recording_outlasts_navigation_and_settings(server, visit, microphone):
    microphone.write_bytes(conversation("linda-1"))
    page = visit(f"{server.url}/#/enroll")
    page.get_by_label("Name").fill("Linda")
    assert not warns_on_unload(page)
    page.evaluate(EXPOSE_TRACK)
    press(page, "Record")
    expect(page.get_by_role("status")).to_have_text("Listening…")
    assert warns_on_unload(page)
    go(page, "Identify")
    assert page.evaluate("track.readyState") == "ended"
    assert warns_on_unload(page)

    go(page, "Enroll")
    switch_collection(page, "default")
    expect(page.get_by_label("Name")).to_have_value("Linda")
    press(page, "Remove Recording 1.wav")
    assert not warns_on_unload(page)


def test_an_enrollment_that_ends_after_leaving_is_reported(server, visit, collection):
    enroll(server.client, "Linda", "linda-3", collection=collection)
    page = visit(f"{server.url}/#/enroll", refusals={409})
    notifications = page.get_by_role("complementary", name="Notifications")
    choose(page, "john-3")
    for name, report in [("Linda", "already enrolled"), ("John", "John is enrolled")]:
        page.get_by_label("Name").fill(name)
        with delayed(page, "POST"):
            press(page, "Enroll")
            expect(page.get_by_label("Name")).to_be_disabled()
            go(page, "Identify")
        expect(notifications).to_contain_text(report)
        notifications.get_by_role("link", name="Show").click()
    expect(heading(page, "John")).to_be_visible()


def test_the_file_in_another_voice_is_named(campplus_server, visit):
    page = visit(f"{campplus_server.url}/#/enroll", refusals={422})
    page.get_by_label("Name").fill("Linda")
    choose(page, "linda-1", "john-2", "linda-2")
    press(page, "Enroll")
    expect(page.locator(".notice")).to_contain_text(["john-2.opus"])
    expect(page.locator(".notice")).to_have_count(1)
    expect(page.locator(".notice")).to_contain_text("someone else")
