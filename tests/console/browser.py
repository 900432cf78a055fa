"""Chromium with a WAV file for a microphone, and short ways to use the console in it."""

import shutil
from contextlib import contextmanager

import numpy as np
from playwright.sync_api import expect, sync_playwright

from tests.support import RATE, clip, samples, wav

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


@contextmanager
def chromium(microphone):
    """The browser reads the file `microphone` anew each time a page starts to record."""
    hosts = f"MAP {PLAIN_HTTP_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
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


def upload(audio):
    """An example's name or a WAV file's bytes, for a file picker."""
    name = "meeting.wav"
    if isinstance(audio, str):
        name, audio = f"{audio}.opus", clip(audio)
    return {"name": name, "mimeType": "application/octet-stream", "buffer": audio}


def choose(page, *audio):
    page.locator("input[type=file]").set_input_files([upload(one) for one in audio])


def press(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def heading(page, name):
    return page.get_by_role("heading", name=name, exact=True)


def go(page, view):
    page.get_by_role("navigation").get_by_role("link", name=view).click()
    expect(page).to_have_title(f"{view} · voiceid")
