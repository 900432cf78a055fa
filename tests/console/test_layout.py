"""Small screens."""

from playwright.sync_api import expect

from tests.console.browser import choose, go, heading, listed_names
from tests.support import enroll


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
        expect(page.locator(".loading")).to_have_count(0)
        assert width() == 320, view
    listed_names(page).click()
    expect(heading(page, "1 sample")).to_be_visible()
    assert width() == 320


def test_long_names_can_be_read_on_a_phone(server, visit, collection):
    enroll(
        server.client, "Maria de los Ángeles Fernández-Rodríguez", "linda-3", collection=collection
    )
    page = visit(f"{server.url}/#/timeline", viewport={"width": 320, "height": 640})
    choose(page, "linda-3")
    name = page.locator(".timeline-row strong")
    expect(name).to_contain_text("Maria")
    assert name.bounding_box()["height"] < 30  # one line
    assert page.evaluate("document.documentElement.scrollWidth") == 320

    go(page, "Enroll")
    choose(page, "stranger-1")
    name = page.get_by_text("stranger-1.opus")
    assert name.evaluate("name => name.scrollWidth <= name.clientWidth")
    assert name.bounding_box()["height"] < 30
