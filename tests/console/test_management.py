"""Speakers, settings, keys and failures, on the engine that ships."""

import re

import pytest
from playwright.sync_api import expect

from app.services.container import Services
from app.services.keys.access import Role
from app.settings import Settings
from tests.console.browser import (
    MARKUP,
    PLAIN_HTTP_HOST,
    choose,
    conversation,
    go,
    heading,
    press,
    upload,
)
from tests.support import enroll


@pytest.fixture(scope="module")
def server(serve):
    return serve(max_page_size=2)


def names(page):
    return page.get_by_role("list", name="Speakers").locator("strong")


def open_settings(page):
    page.get_by_role("button", name="Settings").click()
    return page.get_by_role("dialog")


def test_search_rename_and_delete_a_speaker_named_like_markup(server, visit, collection):
    for name in ("Linda", "Lina", MARKUP):
        enroll(
            server.client, name, "linda-3", collection=collection, metadata=f'{{"a": "{MARKUP}"}}'
        )
    page = visit(f"{server.url}/#/speakers", refusals={409})
    press(page, "Show more")
    expect(names(page)).to_have_text(["Linda", "Lina", MARKUP])
    page.get_by_role("searchbox").fill("nobody")
    expect(heading(page, "No such name")).to_be_visible()
    page.get_by_role("searchbox").fill("<img")
    expect(names(page)).to_have_text([MARKUP])
    names(page).click()
    expect(heading(page, MARKUP)).to_be_focused()
    expect(page.locator("pre")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)

    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill("Linda")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("already has a speaker")
    page.get_by_role("textbox", name="Name").fill("Zoë 李")
    press(page, "Save")
    expect(heading(page, "Zoë 李")).to_be_visible()

    press(page, "Delete")
    press(page, "Delete speaker")
    expect(names(page)).to_have_text(["Linda", "Lina"])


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

    press(page, "Delete sample 1")
    press(page, "Delete sample")
    expect(heading(page, "1 sample")).to_be_visible()
    (left,) = server.client.get(f"/speakers/{speaker['id']}").json()["samples"]
    assert left["id"] != speaker["samples"][0]["id"]


def test_collection_and_engine_are_chosen_and_kept(server, visit):
    page = visit(f"{server.url}/#/identify")
    expect(heading(page, "Nobody is enrolled yet")).to_be_visible()
    expect(page.get_by_role("contentinfo")).to_contain_text("Running on compact")
    expect(page.get_by_role("contentinfo")).to_contain_text("voiceid models pull campplus")

    settings = open_settings(page)
    settings.get_by_role("combobox", name="Collection").select_option(label="New collection…")
    settings.get_by_label("Name of the new collection").fill("choir")
    settings.get_by_role("combobox", name="Engine").select_option("vq:mfcc")
    press(settings, "Save")
    expect(page.get_by_role("button", name="Settings")).to_contain_text("choir")
    enroll(server.client, "Linda", "linda-2", collection="choir")
    page.reload()
    choose(page, "linda-3")
    expect(page.get_by_role("rowheader")).to_have_text(["Linda"])
    expect(page.get_by_role("main")).to_contain_text("vq:mfcc")


def test_a_dropped_file_that_is_not_audio_is_explained(server, visit):
    page = visit(f"{server.url}/#/identify", refusals={422})
    files = page.evaluate_handle("""() => {
      const transfer = new DataTransfer();
      transfer.items.add(new File(["minutes of the meeting"], "notes.txt"));
      return transfer;
    }""")
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": files})
    expect(page.get_by_role("alert")).to_contain_text("not audio")


def test_a_rebuild_shows_its_progress_and_is_waited_out(server, visit, collection):
    enroll(server.client, "Linda", "linda-2", collection=collection)
    page = visit(f"{server.url}/#/identify", refusals={503})
    # A real rebuild is only reported when it would take more than 15 s.
    busy = {"status": 503, "code": "rebuilding", "done": 3, "total": 40, "retry_after": 1}
    kind = "application/problem+json"
    page.route("**/identify", lambda route: route.fulfill(status=503, json=busy, content_type=kind))
    choose(page, "linda-3")
    expect(page.get_by_text("3 of 40 are ready")).to_be_visible()
    page.unroute("**/identify")
    expect(page.get_by_role("rowheader")).to_have_text(["Linda"])


def test_a_refused_microphone_is_explained(server, visit):
    page = visit(f"{server.url}/#/identify", permissions=())
    press(page, "Record")
    expect(page.get_by_role("alert")).to_contain_text("Permission was refused")
    expect(page.get_by_role("button", name="Record")).to_be_enabled()


def test_keys_roles_and_plain_http(browser, start_server, tmp_path, visit, microphone, collection):
    with Services(Settings(data_dir=tmp_path / "data")) as services:
        _, kiosk = services.keys.create("kiosk", Role.IDENTIFY, ["lobby"])
        _, desk = services.keys.create("desk", Role.ENROLL)
    server = start_server()
    headers = {"Authorization": f"Bearer {desk}"}
    enroll(server.client, "Linda", "linda-2", collection="lobby", headers=headers)

    def enter(page, key):
        page.get_by_label("API key").fill(key)
        press(page, "Continue")

    page = visit(f"{server.url}/#/speakers", refusals={401})
    enter(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    enter(page, kiosk)
    expect(heading(page, "Your key does not allow this")).to_be_visible()
    tabs = page.get_by_role("navigation").get_by_role("link")
    expect(tabs).to_have_text(["Identify", "Timeline", "Live"])
    go(page, "Live")
    microphone.write_bytes(conversation("linda-1"))
    press(page, "Listen")
    expect(page.get_by_role("rowheader")).to_have_text(["Linda"])

    open_settings(page).get_by_label("Another API key").fill(desk)
    press(page, "Save")
    go(page, "Speakers")
    names(page).click()
    expect(page.get_by_role("button", name="Rename")).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    assert desk not in page.evaluate("JSON.stringify(localStorage)")
    press(open_settings(page), "Forget it")
    expect(heading(page, "Enter your key")).to_be_visible()

    page = visit(server.url.replace("127.0.0.1", PLAIN_HTTP_HOST), refusals={401})
    enter(page, kiosk)
    expect(page.get_by_role("alert")).to_contain_text("plain HTTP")
    expect(page.get_by_role("button", name="Record")).to_be_disabled()
    choose(page, "linda-3")
    expect(page.get_by_role("rowheader")).to_have_text(["Linda"])


def test_every_view_fits_a_phone(server, visit, collection):
    enroll(server.client, "W" * 200, "linda-3", collection=collection)
    page = visit(f"{server.url}/#/identify", viewport={"width": 320, "height": 640})

    def width():
        return page.evaluate("document.documentElement.scrollWidth")

    choose(page, "linda-3")
    expect(page.get_by_role("cell", name="Very strong match")).to_be_visible()  # the widest words
    assert width() == 320
    for view in ("Enroll", "Timeline", "Live", "Speakers"):
        go(page, view)
        expect(page.locator(".waiting")).to_have_count(0)
        assert width() == 320, view
    names(page).click()
    expect(heading(page, "1 sample")).to_be_visible()
    assert width() == 320


def test_the_api_reference_sends_files_with_its_defaults_untouched(server, visit):
    page = visit(f"{server.url}/docs")

    def execute(operation, path, *audio):
        block = page.locator(f"[id$='-{operation}'].opblock")
        block.locator(".opblock-summary-control").click()
        row = block.locator("tr[data-property-name=audio]")
        pickers = row.locator("input[type=file]")
        expect(pickers.first).to_be_visible()
        for index, name in enumerate(audio):
            if index == pickers.count():
                row.get_by_role("button", name=re.compile("Add .*item")).click()
            pickers.nth(index).set_input_files(upload(name))
        with page.expect_response(f"**{path}") as reply:
            press(block, "Execute")
        assert reply.value.ok, reply.value.text()
        return reply.value.json()

    assert len(execute("enroll", "/speakers", "linda-1", "linda-2")["samples"]) == 2
    assert execute("identify", "/identify", "linda-3")["candidates"][0]["name"] == "linda"
    comparison = execute("compare", "/compare", "linda-2", "john-3")
    assert comparison["audio"]["seconds"] > comparison["other_audio"]["seconds"]
