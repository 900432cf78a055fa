"""The Live view."""

import signal

from playwright.sync_api import expect

from tests.console.browser import EXPOSE_TRACK, MARKUP, conversation, enter_key, go, heading, press
from tests.fixtures.proxy import caddy
from tests.support import enroll, free_port


def test_live_view_follows_the_voices_then_frees_the_microphone(
    campplus_server, visit, enrolled, microphone
):
    microphone.write_bytes(conversation("linda-3", "john-1"))
    page = visit(f"{campplus_server.url}/#/live")
    page.evaluate(EXPOSE_TRACK)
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


def test_live_behind_the_https_proxy(
    browser, start_server, visit, microphone, collection, tmp_path
):
    key = "a-long-enough-admin-key"
    server = start_server(api_key=key)
    headers = {"Authorization": f"Bearer {key}"}
    enroll(server.client, "Linda", "linda-1", collection=collection, headers=headers)
    microphone.write_bytes(conversation("linda-1"))
    with caddy(tmp_path, server.client.base_url.port) as port:
        page = visit(f"https://localhost:{port}/#/live", refusals={401}, ignore_https_errors=True)
        enter_key(page, key)
        with page.expect_websocket() as socket:
            press(page, "Listen")
        assert socket.value.url == f"wss://localhost:{port}/stream"
        expect(heading(page, "Linda")).to_be_visible()
        with socket.value.expect_event("framereceived", lambda frame: '"final"' in frame):
            press(page, "Stop")
        expect(page.get_by_text("Stopped. Last heard")).to_be_visible()


def test_live_says_what_failed_and_listens_again(
    browser, start_server, visit, microphone, collection
):
    port = free_port()
    server = start_server(port=port)
    enroll(server.client, "Linda", "linda-1", collection=collection)
    microphone.write_bytes(conversation("linda-1"))
    page = visit(f"{server.url}/#/live", refusals={0})
    alert, linda = page.get_by_role("alert"), heading(page, "Linda")
    page.evaluate(EXPOSE_TRACK)
    press(page, "Listen")
    expect(linda).to_be_visible()

    server.process.send_signal(signal.SIGSTOP)
    try:
        expect(alert).to_contain_text("The service is not answering")
        expect(linda).to_have_count(0)
        press(page, "Stop")
        expect(alert).to_contain_text("cannot be reached")
    finally:
        server.process.send_signal(signal.SIGCONT)
    press(page, "Try again")
    expect(linda).to_be_visible()

    server.stop()
    expect(alert).to_contain_text("cannot be reached")
    press(page, "Listen")
    expect(page.locator(".recorder")).to_contain_text("cannot be reached")
    start_server(port=port)
    press(page, "Try again")
    expect(linda).to_be_visible()

    page.evaluate("track.dispatchEvent(new Event('ended'))")
    expect(alert).to_contain_text("The microphone was disconnected")
    expect(page.get_by_text("Stopped. Last heard")).to_be_visible()
