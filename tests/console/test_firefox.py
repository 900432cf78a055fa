"""The recording path in Firefox, from a sound device to a name."""

import subprocess
from contextlib import contextmanager

import pytest

from tests.console.browser import conversation
from tests.console.firefox import FIREFOX, PULSEAUDIO, firefox, pulseaudio
from tests.support import enroll, named

pytestmark = pytest.mark.skipif(
    not (FIREFOX and PULSEAUDIO), reason="needs firefox and pulseaudio on PATH"
)


def test_enroll_identify_and_listen_in_firefox(campplus_server, collection, tmp_path):
    server = campplus_server
    enroll(server.client, "John", "john-2", collection=collection)

    @contextmanager
    def speaking(name):
        (tmp_path / "speech.wav").write_bytes(conversation(name, name))
        tab.expect(".recorder [role=status]", "Listening…")
        with subprocess.Popen(["paplay", tmp_path / "speech.wav"], env=env) as player:
            try:
                yield
            finally:
                player.terminate()

    with pulseaudio(tmp_path) as env, firefox(tmp_path, env) as tab:
        tab.open(f"{server.url}/docs/assets/favicon.png")  # any page of this origin
        tab.evaluate(f"localStorage['voiceid.collection'] = {collection!r}")
        tab.open(f"{server.url}/#/enroll")
        tab.click(".record", "Record")
        with speaking("linda-1"):
            tab.expect(".speech-progress", "That is enough speech")
        tab.evaluate("document.querySelector('.field input').value = 'Linda'")
        tab.click("form .primary", "Enroll")
        tab.expect(".speaker-heading h2", "Linda")
        assert named(server.client, "linda-3", collection=collection) == "Linda"

        tab.click("nav [href$=identify]", "Identify")
        tab.expect("h1", "Who is speaking?")
        tab.click(".record", "Record")
        with speaking("john-1"):
            tab.expect(".speaker-heading h2", "John")

        tab.click("nav [href$=live]", "Live")
        tab.click(".record", "Listen")
        with speaking("linda-2"):
            tab.expect(".speaker-heading h2", "Linda")
            subprocess.run(["pactl", "unload-module", "module-null-sink"], env=env, check=True)
            tab.expect("[role=alert]", "The microphone was disconnected")
