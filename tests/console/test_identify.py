"""The Identify view."""

import re

import numpy as np
from playwright.sync_api import expect

from app.errors import Problem
from tests.console.browser import (
    MARKUP,
    choose,
    drop,
    go,
    heading,
    press,
)
from tests.support import enroll, identify, wav


def test_each_dropped_file_is_answered_until_the_next_recording(
    campplus_server, visit, enrolled, microphone
):
    page = visit(f"{campplus_server.url}/#/identify")
    drop(page, "linda-3", "john-3")
    expect(page.locator(".speaker-heading h2")).to_have_text(["Linda", MARKUP])
    microphone.write_bytes(wav(np.zeros(16_000)))
    press(page, "Record")
    expect(page.locator(".speaker-heading")).to_have_count(0)


def test_the_table_agrees_with_the_answer(server, visit, collection):
    enroll(server.client, "Linda", "linda-3", collection=collection)
    page = visit(f"{server.url}/#/identify")
    # A stream, or a service with its own limit, names at other rates than the default.
    for rate, is_named, words in [(0.005, False, "Some resemblance"), (0.3, True, "Weak match")]:

        def answer(route, _request, rate=rate, is_named=is_named):
            real = identify(server.client, "linda-3", collection=collection)
            best = real["candidates"][0] | {"false_match_rate": rate, "score": -0.001}
            route.fulfill(json=real | {"speaker": best if is_named else None, "candidates": [best]})

        page.route("**/identify", answer)
        choose(page, "linda-3")
        expect(heading(page, "Linda" if is_named else "Unknown voice")).to_be_visible()
        expect(page.get_by_role("cell")).to_have_text([words, "0.00"])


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


def test_refusals_are_worded_for_the_screen(server, visit, collection):
    server.client.put(f"/collections/{collection}", json={})
    page = visit(f"{server.url}/#/identify", refusals={404, 422})
    choose(page, b"minutes of the meeting")
    expect(page.get_by_role("alert")).to_contain_text("not audio")
    server.client.delete(f"/collections/{collection}")
    choose(page, "linda-3")
    expect(page.get_by_role("alert")).to_contain_text("This collection does not exist")

    go(page, "Enroll")
    page.get_by_label("Name").fill("  ")
    choose(page, "linda-3")
    press(page, "Enroll")
    expect(page.get_by_role("alert")).to_contain_text("This name cannot be used")
    page.goto(f"{server.url}/#/speakers/nobody")
    expect(page.get_by_role("alert")).to_contain_text("This speaker is not enrolled")

    shown = page.evaluate(
        """async (problems) => {
          const { problemNotice } = await import("./console/js/components/notices.js");
          return problems.map((problem) => problemNotice(problem).textContent);
        }""",
        [{"code": one.code, "title": one.title, "detail": "curl -F"} for one in Problem],
    )
    assert [text for text in shown if re.search("curl|`|VOICEID_|undefined", text)] == []


def test_a_confirmed_clip_is_added_to_its_speaker(campplus_server, visit, enrolled):
    page = visit(f"{campplus_server.url}/#/identify")
    choose(page, "linda-3")
    press(page, "This was…")
    expect(page.get_by_role("dialog").get_by_label("Name")).to_have_value("Linda")
    press(page, "Add the clip")
    expect(page.get_by_text("Added to Linda.")).to_be_visible()
    linda = campplus_server.client.get(f"/speakers/{enrolled[0]['id']}").json()
    assert linda["samples"][-1]["filename"] == "linda-3.opus"
