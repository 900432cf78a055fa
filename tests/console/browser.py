"""Chromium with a WAV file for a microphone, and short ways to use the console in it."""

import re
import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.support import RATE, clip, eventually, samples, wav

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PLAIN_HTTP_HOST = "console.test"  # this machine, by a name that browsers do not trust
MARKUP = "<img src=x onerror=alert(1)>"
TIMEOUT_MS = 90_000
EXPOSE_TRACK = """() => {
  const devices = navigator.mediaDevices, open = devices.getUserMedia.bind(devices);
  devices.getUserMedia = async (constraints) => {
    const stream = await open(constraints);
    [window.track] = stream.getTracks();
    return stream;
  };
}"""


@contextmanager
def chromium(microphone):
    """The browser reads the file `microphone` anew each time a page starts to record."""
    local = f"MAP {PLAIN_HTTP_HOST} 127.0.0.1, MAP localhost 127.0.0.1"
    hosts = f"{local}, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
    flags = [
        *OFFLINE,
        f"--host-resolver-rules={hosts}",
        "--no-proxy-server",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={microphone}",
    ]
    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=flags)
        try:
            yield browser
        finally:
            browser.close()


def conversation(*names):
    """A WAV file of these example clips, one after another."""
    pause = np.zeros(RATE // 2, np.float32)
    return wav(np.concatenate([part for name in names for part in (samples(name), pause)]))


def file_payload(audio):
    """An example's name or a WAV file's bytes, for a file picker."""
    name = "meeting.wav"
    if isinstance(audio, str):
        name, audio = f"{audio}.opus", clip(audio)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": audio}


def choose(page, *audio):
    page.locator("input[type=file]").set_input_files([file_payload(one) for one in audio])


def drop(page, *audio):
    """Drops these example clips on the drop zone."""
    transfer = page.evaluate_handle(
        """(files) => {
          const transfer = new DataTransfer();
          for (const [name, hex] of files) {
            transfer.items.add(new File([Uint8Array.fromHex(hex)], name));
          }
          return transfer;
        }""",
        [[f"{name}.opus", clip(name).hex()] for name in audio],
    )
    page.locator(".drop-zone").dispatch_event("drop", {"dataTransfer": transfer})


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def press(within, name):
    button(within, name).click()


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page).to_have_title(f"{view} · voiceid")


def open_settings(page):
    page.get_by_role("button", name="Settings").click()
    return page.get_by_role("dialog")


def switch_collection(page, name):
    open_settings(page).get_by_role("combobox", name="Collection").select_option(name)
    press(page, "Save")
    expect(page.get_by_role("button", name="Settings")).to_contain_text(name)


def warns_on_unload(page):
    return not page.evaluate("dispatchEvent(new Event('beforeunload', { cancelable: true }))")


@contextmanager
def delayed(page, method):
    """Keeps the next request of this method from the service until the block ends."""
    held = []

    def hold(route):
        if route.request.method == method and not held:
            held.append(route)
        else:
            route.fallback()

    page.route(re.compile("/speakers"), hold)
    yield
    eventually(lambda: page.wait_for_timeout(1) or held)  # handlers run only in Playwright's calls
    held[0].fallback()


def listed_names(page):
    return page.get_by_role("list", name="Speakers").locator("strong")


def enter_key(page, key):
    page.get_by_label("API key").fill(key)
    press(page, "Continue")
