"""The list of speakers, and a speaker's page."""

from playwright.sync_api import expect

from tests.console.browser import (
    MARKUP,
    button,
    choose,
    delayed,
    heading,
    listed_names,
    press,
    switch_collection,
    warns_on_unload,
)
from tests.support import enroll


def test_search_rename_and_delete_a_speaker_named_like_markup(server, visit, collection):
    for name in ("Linda", "Lina", MARKUP):
        enroll(
            server.client, name, "linda-3", collection=collection, metadata=f'{{"a": "{MARKUP}"}}'
        )
    page = visit(f"{server.url}/#/speakers", refusals={409})
    press(page, "Show more")
    expect(listed_names(page)).to_have_text(["Linda", "Lina", MARKUP])
    page.get_by_role("searchbox").fill("nobody")
    expect(heading(page, "No such name")).to_be_visible()
    page.get_by_role("searchbox").fill("<img")
    expect(listed_names(page)).to_have_text([MARKUP])
    listed_names(page).click()
    expect(heading(page, MARKUP)).to_be_focused()
    expect(page.locator("pre")).to_contain_text(MARKUP)
    expect(page.locator("main img")).to_have_count(0)

    press(page, "Rename")
    page.get_by_role("textbox", name="Name").fill("Linda")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("already enrolled")
    page.get_by_role("textbox", name="Name").fill("Zoë 李")
    press(page, "Save")
    expect(heading(page, "Zoë 李")).to_be_visible()

    press(page, "Delete")
    with delayed(page, "DELETE"):
        press(page, "Delete speaker")
        expect(button(page, "Cancel")).to_be_disabled()
        page.keyboard.press("Escape")
        page.keyboard.press("Escape")
        expect(page.get_by_role("dialog")).to_be_visible()
    expect(heading(page, "No such name")).to_be_visible()
    page.get_by_role("searchbox").clear()
    expect(listed_names(page)).to_have_text(["Linda", "Lina"])


def test_going_back_finds_the_list_as_it_was_left(server, visit, collection):
    for name in ("Émile", "Emma", "Zoë", "O'Neil", "Emil", "Emery"):
        enroll(server.client, name, "linda-3", collection=collection)
    page = visit(f"{server.url}/#/speakers", viewport={"width": 900, "height": 400})
    for text, found in [("emile", "Émile"), ("o’neil", "O'Neil")]:
        page.get_by_role("searchbox").fill(text)
        expect(listed_names(page)).to_have_text([found])
    page.get_by_role("searchbox").fill("em")
    expect(listed_names(page)).to_have_text(["Émile", "Emma"])
    page.get_by_label("Order").select_option(label="By name")
    expect(listed_names(page)).to_have_text(["Emery", "Emil"])
    press(page, "Show more")

    link = page.get_by_role("link", name="Emma")
    for go_back in (page.go_back, page.get_by_role("link", name="All speakers").click):
        link.scroll_into_view_if_needed()
        scrolled = page.evaluate("scrollY")
        link.click()
        expect(heading(page, "Emma")).to_be_visible()
        go_back()
        expect(link).to_be_focused()
        expect(listed_names(page)).to_have_text(["Emery", "Emil", "Émile", "Emma"])
        expect(page.get_by_role("searchbox")).to_have_value("em")
        assert page.evaluate("scrollY") == scrolled > 0


def test_a_speaker_is_shown_only_under_their_own_collection(server, visit, collection):
    linda = enroll(server.client, "Linda", "linda-3", collection=collection)
    enroll(server.client, "John", "john-3", collection="neighbours")
    address = f"{server.url}/#/speakers/{linda['id']}"
    page = visit(address)
    expect(heading(page, "Linda")).to_be_visible()
    switch_collection(page, "neighbours")
    expect(listed_names(page)).to_have_text(["John"])

    page.goto(address)
    expect(heading(page, "This speaker is in another collection")).to_be_visible()
    expect(button(page, "Delete")).to_have_count(0)
    press(page, "Switch to it")
    expect(heading(page, "Linda")).to_be_visible()


def test_each_upload_has_its_own_result(campplus_server, visit, enrolled):
    page = visit(f"{campplus_server.url}/#/speakers/{enrolled[0]['id']}", refusals={422})
    uploads = page.get_by_role("list", name="Uploads").get_by_role("listitem")
    with delayed(page, "POST"):
        choose(page, "stranger-2")
        choose(page, "linda-3", "john-3", "linda-1")
        expect(uploads.last).to_have_text("linda-1.opus was added.")
    refused = "opusThis sounds like someone else"
    expect(uploads).to_contain_text(
        [f"stranger-2.{refused}", "linda-3.opus was added", f"john-3.{refused}", "linda-1.opus"]
    )
    expect(heading(page, "3 samples")).to_be_visible()
    assert warns_on_unload(page)

    press(uploads.first, "Leave it out")
    press(page, "Add it anyway")
    rows = page.get_by_role("list", name="Samples").get_by_role("listitem")
    expect(rows.locator("strong")).to_contain_text(["linda-3.opus", "linda-1.opus", "john-3.opus"])
    expect(rows.filter(has_text="someone else's voice").locator("strong")).to_have_text(
        ["john-3.opus"]
    )
    expect(uploads.nth(1)).to_have_text("john-3.opus was added.")
    assert not warns_on_unload(page)
