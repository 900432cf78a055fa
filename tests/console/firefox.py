"""A stock Firefox, whose microphone is a private PulseAudio server.

Playwright needs commands that Firefox ESR lacks, so this speaks WebDriver BiDi itself.
"""

import json
import os
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, contextmanager

from websockets.sync.client import connect

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
PULSEAUDIO = shutil.which("pulseaudio")
TIMEOUT_SECONDS = 90
PREFERENCES = {
    "media.navigator.permission.disabled": True,
    "network.dns.disabled": True,  # so it reaches only the address that a test gives it
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}


@contextmanager
def pulseaudio(folder):
    """Gives the environment of its clients. What they play, its only microphone hears."""
    socket = folder / "pulse"
    env = {"PATH": os.environ["PATH"], "HOME": str(folder), "PULSE_SERVER": f"unix:{socket}"}
    modules = [
        "module-null-sink sink_name=room rate=48000 channels=1 norewinds=1",
        "module-remap-source master=room.monitor",  # Firefox does not list monitors
        f"module-native-protocol-unix socket={socket} auth-anonymous=1",
    ]
    command = [PULSEAUDIO, "-n", "--exit-idle-time=-1", *(f"--load={one}" for one in modules)]
    with subprocess.Popen(command, env=env) as server:
        try:
            wait_for(socket.exists)
            yield env
        finally:
            server.terminate()


@contextmanager
def firefox(folder, env):
    profile = folder / "profile"
    profile.mkdir()
    lines = [f'user_pref("{name}", {json.dumps(value)});' for name, value in PREFERENCES.items()]
    (profile / "user.js").write_text("\n".join(lines))
    command = [FIREFOX, "--headless", "--profile", profile, "--remote-debugging-port=0"]
    log = folder / "firefox.log"
    with ExitStack() as stack:
        output = stack.enter_context(log.open("w"))
        process = stack.enter_context(subprocess.Popen(command, env=env, stderr=output))
        stack.callback(process.terminate)
        address = wait_for(lambda: re.search(r"listening on (\S+)\n", log.read_text()))[1]
        yield Tab(stack.enter_context(connect(f"{address}/session", proxy=None)))


def wait_for(condition, explain=str):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not (result := condition()):
        assert time.monotonic() < deadline, explain()
        time.sleep(0.2)
    return result


class Tab:
    def __init__(self, socket):
        self._socket = socket
        self._call("session.new", capabilities={})
        self._context = self._call("browsingContext.create", type="tab")["context"]

    def open(self, url):
        self._call("browsingContext.navigate", context=self._context, url=url, wait="complete")

    def evaluate(self, expression):
        """Counts as a gesture of the user's. Gives a string, a number or a boolean."""
        options = {"target": {"context": self._context}, "userActivation": True}
        reply = self._call("script.evaluate", expression=expression, awaitPromise=True, **options)
        assert reply["type"] == "success", reply
        return reply["result"].get("value")

    def text(self, selector="main"):
        return self.evaluate(f"document.querySelector({selector!r})?.innerText ?? ''")

    def expect(self, selector, text):
        wait_for(lambda: text in self.text(selector), self.text)

    def click(self, selector, text):
        self.expect(selector, text)
        self.evaluate(f"document.querySelector({selector!r}).click()")

    def _call(self, method, **params):
        self._socket.send(json.dumps({"id": 0, "method": method, "params": params}))
        reply = json.loads(self._socket.recv(TIMEOUT_SECONDS))
        assert reply["type"] == "success", reply
        return reply["result"]
