"""Makes the README's picture: `python -m tests.console.screenshot`. Needs campplus installed."""

import io
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image

from app.settings import Settings
from tests.console.browser import choose, chromium, conversation
from tests.fixtures.service import Server
from tests.support import ROOT, enroll

PICTURE = ROOT / "docs/images/console.png"
MEETING = ("linda-3", "john-2", "linda-2", "stranger-1", "john-3", "stranger-2", "linda-3")


def main():
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()))
        (folder / "models").symlink_to(Settings().models_dir)
        server = Server(folder / "server.log", data_dir=folder, engine="campplus")
        stack.callback(server.stop)
        server.wait_until_up()
        enroll(server.client, "Linda", "linda-1")
        enroll(server.client, "John", "john-1")

        browser = stack.enter_context(chromium(folder / "microphone.wav"))
        page = browser.new_page(viewport={"width": 1100, "height": 940}, device_scale_factor=1.5)
        page.goto(f"{server.url}/#/timeline")
        choose(page, conversation(*MEETING))
        page.locator("audio").evaluate("audio => { audio.currentTime = 9; }")
        page.wait_for_function("() => document.querySelector('audio').readyState === 4")
        picture = Image.open(io.BytesIO(page.screenshot(animations="disabled")))
    picture.convert("RGB").quantize(256, dither=Image.Dither.NONE).save(PICTURE, optimize=True)


if __name__ == "__main__":
    main()
