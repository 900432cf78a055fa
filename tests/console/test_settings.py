"""Collections, engines and keys."""

from playwright.sync_api import expect

from app.services.container import Services
from app.services.keys.access import Role
from app.settings import Settings
from tests.console.browser import (
    PLAIN_HTTP_HOST,
    choose,
    conversation,
    enter_key,
    go,
    heading,
    listed_names,
    open_settings,
    press,
)
from tests.support import enroll


def test_collection_and_engine_are_chosen_and_kept(server, visit):
    page = visit(f"{server.url}/#/identify")
    expect(heading(page, "Nobody is enrolled yet")).to_be_visible()
    expect(page.get_by_role("contentinfo")).to_contain_text("Running on compact")
    expect(page.get_by_role("contentinfo")).to_contain_text("voiceid models pull campplus")

    settings = open_settings(page)
    settings.get_by_role("combobox", name="Collection").select_option(label="New collection…")
    settings.get_by_label("Name of the new collection").fill("choir/altos")
    settings.get_by_role("combobox", name="Engine").select_option("vq:mfcc")
    press(settings, "Save")
    expect(page.get_by_role("button", name="Settings")).to_contain_text("choir/altos")
    go(page, "Speakers")
    expect(heading(page, "Nobody is enrolled yet")).to_be_visible()
    go(page, "Identify")
    enroll(server.client, "Linda", "linda-2", collection="choir/altos")
    expect(open_settings(page).locator("option:checked").first).to_have_text(
        "choir/altos (1 speaker)"
    )
    page.reload()
    choose(page, "linda-3")
    expect(page.get_by_role("rowheader")).to_have_text(["Linda"])
    expect(page.get_by_role("main")).to_contain_text("vq:mfcc")


def test_keys_roles_and_plain_http(browser, start_server, tmp_path, visit, microphone, collection):
    with Services(Settings(data_dir=tmp_path / "data")) as services:
        _, kiosk = services.keys.create("kiosk", Role.IDENTIFY, ["lobby"])
        _, desk = services.keys.create("desk", Role.ENROLL)
    server = start_server()
    headers = {"Authorization": f"Bearer {desk}"}
    enroll(server.client, "Linda", "linda-2", collection="lobby", headers=headers)

    page = visit(f"{server.url}/#/speakers", refusals={401})
    enter_key(page, "wrong")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")
    enter_key(page, kiosk)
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
    listed_names(page).click()
    expect(page.get_by_role("button", name="Rename")).to_be_visible()
    expect(page.get_by_role("button", name="Delete")).to_have_count(0)
    assert desk not in page.evaluate("JSON.stringify(localStorage)")

    go(page, "Enroll")
    page.get_by_label("Name").fill("John")
    choose(page, "john-3")
    page.evaluate("sessionStorage['voiceid.key'] = 'revoked'")
    press(page, "Enroll")
    press(page, "Enter a key")
    enter_key(page, desk)
    press(page, "Try again")
    expect(heading(page, "John")).to_be_visible()

    with page.expect_event("load"):
        press(open_settings(page), "Forget it")
    expect(heading(page, "Enter your key")).to_be_visible()

    page = visit(server.url.replace("127.0.0.1", PLAIN_HTTP_HOST), refusals={401})
    enter_key(page, kiosk)
    expect(page.get_by_role("alert")).to_contain_text("plain HTTP")
    expect(page.get_by_role("button", name="Record")).to_be_disabled()
    choose(page, "linda-3")
    expect(page.get_by_role("rowheader")).to_have_text(["Linda", "John"])
