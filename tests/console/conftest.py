import re
from contextlib import ExitStack
from urllib.parse import urlsplit

import pytest

from tests.console.browser import CHROMIUM, TIMEOUT_MS, chromium
from tests.fixtures.service import Server

REFUSAL = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")


@pytest.fixture(scope="module")
def microphone(tmp_path_factory):
    """Write a WAV file here before recording."""
    return tmp_path_factory.mktemp("microphone") / "microphone.wav"


@pytest.fixture(scope="module")
def browser(microphone):
    """Not for the whole session: while open, Playwright holds this thread's event loop."""
    if CHROMIUM is None:
        pytest.skip("needs chromium on PATH")
    with chromium(microphone) as browser:
        yield browser


@pytest.fixture(scope="module")
def serve(tmp_path_factory, browser):
    """Starts a server that a module's tests share, each in a collection of its own."""
    with ExitStack() as stack:

        def start(models=None, **settings):
            folder = tmp_path_factory.mktemp("service")
            if models:
                (folder / "models").symlink_to(models)
            server = Server(folder / "server.log", data_dir=folder, **settings)
            stack.callback(server.stop)
            return server.wait_until_up()

        yield start


@pytest.fixture
def collection(request):
    return request.node.name


@pytest.fixture
def visit(browser, collection):
    """Opens a page. The test fails on any script error, policy violation, alert or outside request.

    The browser also logs each refused request, so `refusals` lists the statuses to expect.
    """
    faults, contexts = [], []

    def open_page(url, *, refusals=(), permissions=("microphone",), **options):
        def on_console(message):
            refusal = REFUSAL.match(message.text)
            if message.type == "error" and not (refusal and int(refusal[1]) in refusals):
                faults.append(message.text)

        def on_request(request):
            target = urlsplit(request.url)
            if target.scheme not in {"blob", "data"} and target.netloc != urlsplit(url).netloc:
                faults.append(f"outside request: {request.url}")

        context = browser.new_context(permissions=list(permissions), **options)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        context.add_init_script(f"localStorage['voiceid.collection'] ??= {collection!r}")
        page = context.new_page()
        page.on("console", on_console)
        page.on("request", on_request)
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("dialog", lambda dialog: (faults.append("an alert"), dialog.dismiss()))
        page.goto(url)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert faults == []
