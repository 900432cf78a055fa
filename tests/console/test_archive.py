from playwright.sync_api import expect

from tests.console.browser import MARKUP, button, conversation, go, heading, press
from tests.support import add_recording, enroll, put_policies

SUBTITLES = b"1\n00:00:00,500 --> 00:00:03,000\nHello <b>all</b>.\n"


def upload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_a_recording_is_added_and_its_voice_played_named_and_unlinked(server, visit, collection):
    add_recording(server.client, "linda-1", name=MARKUP, collection=collection)
    page = visit(server.url)
    go(page, "Archive")
    page.get_by_label("Keep the audio").check()
    files = [upload("day.wav", conversation("linda-2", "john-2")), upload("day.srt", SUBTITLES)]
    page.locator("input[type=file]").set_input_files(files)
    voices = page.get_by_role("list", name="Voices with no name").get_by_role("listitem")
    expect(voices).to_have_count(2)
    expect(voices.first).to_contain_text(f"in 2 recordings{MARKUP}")
    press(voices.first, "Play")
    page.wait_for_function("() => document.querySelector('audio')?.currentTime > 0")

    press(voices.first, "Name")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Linda")
    press(page, "Name this voice")
    expect(voices).to_have_count(1)
    page.get_by_role("list", name="Recordings").get_by_role("link", name="day.wav").click()
    expect(page.locator("pre")).to_contain_text("Linda: Hello <b>all</b>.")
    page.get_by_role("group", name="unknown-1").locator(".turn").first.click()
    page.wait_for_function("() => document.querySelector('audio').currentTime > 7")

    press(page, "Unlink Linda")
    press(page.get_by_role("dialog"), "Unlink")
    expect(page.locator("pre")).to_contain_text("unknown-1: Hello")
    press(page, "Delete")
    press(page, "Delete recording")
    expect(page.get_by_role("list", name="Recordings").get_by_role("listitem")).to_have_count(1)


def test_policies_consent_and_opting_out(server, visit, collection):
    put_policies(server.client, collection, max_failed_verifications=5)
    enroll(server.client, "Linda", "linda-3", consent=MARKUP, collection=collection)
    page = visit(server.url)
    go(page, "Speakers")
    press(page, "Policies")
    page.get_by_label("Require consent").check()
    page.get_by_label("Keep audio").uncheck()
    expect(page.get_by_text("must enroll again")).to_be_visible()
    press(page, "Save")
    page.get_by_role("link", name="Linda").click()
    expect(page.get_by_text("audio not kept")).to_be_visible()
    expect(page.get_by_text(MARKUP)).to_be_visible()
    policies = server.client.get(f"/collections/{collection}").json()
    assert (policies["require_consent"], policies["max_failed_verifications"]) == (True, 5)

    press(page, "Opt out")
    press(page, "Erase and opt out")
    expect(heading(page, "Nobody is enrolled yet")).to_be_visible()
    press(page, "Lift an opt-out")
    page.get_by_role("dialog").get_by_label("Name", exact=True).fill("Linda")
    press(page, "Allow this name again")
    expect(button(page, "Allow this name again")).to_be_hidden()

    go(page, "Enroll")
    page.get_by_label("Name", exact=True).fill("Linda")
    page.get_by_label("How they gave consent").fill("Aloud")
    page.locator("input[type=file]").set_input_files([upload("a.wav", conversation("linda-3"))])
    press(page, "Enroll")
    expect(heading(page, "Linda")).to_be_visible()
    (linda,) = server.client.get("/speakers", params={"collection": collection}).json()["items"]
    assert linda["consent"]["text"] == "Aloud"
