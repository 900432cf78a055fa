import re
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from tests.console.browser import CHROMIUM, MARKUP, TIMEOUT_MS, chromium
from tests.fixtures.service import Server
from tests.support import enroll

FAILED_REQUEST = re.compile(r"responded with a status of (\d+)|(net::ERR_|^WebSocket connection)")
NO_ADDRESS = re.compile("^$")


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


@contextmanager
def shared_server(folder, **settings):
    server = Server(folder / "server.log", data_dir=folder, **settings)
    try:
        yield server.wait_until_up()
    finally:
        server.stop()


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """Runs the engine that ships. Tests share it, each in a collection of its own."""
    with shared_server(tmp_path_factory.mktemp("compact"), max_page_size=2) as server:
        yield server


@pytest.fixture(scope="session")
def campplus_server(tmp_path_factory, all_models):
    """For tests that depend on the service's decision being right."""
    folder = tmp_path_factory.mktemp("campplus")
    (folder / "models").symlink_to(all_models)
    with shared_server(folder, max_upload_bytes=4_000_000) as server:
        yield server


@pytest.fixture
def collection(request):
    return request.node.name


@pytest.fixture
def enrolled(campplus_server, collection):
    """Linda, and John under a name that looks like markup."""
    return [
        enroll(campplus_server.client, name, audio, collection=collection)
        for name, audio in [("Linda", "linda-2"), (MARKUP, "john-2")]
    ]


@pytest.fixture
def visit(browser, collection):
    """Opens a page. The test fails on any script error, policy violation, alert or outside request.

    The browser also logs each failed request, so `refusals` lists the statuses to expect, with 0
    for no answer.
    """
    faults, contexts = [], []

    def open_page(url, *, refusals=(), permissions=("microphone",), **options):
        def on_console(message):
            failed = FAILED_REQUEST.search(message.text)
            if message.type == "error" and not (failed and int(failed[1] or 0) in refusals):
                faults.append(message.text)

        def on_request(request):
            target = urlsplit(request.url)
            if target.scheme not in {"blob", "data"} and target.netloc != urlsplit(url).netloc:
                faults.append(f"outside request: {request.url}")

        context = browser.new_context(permissions=list(permissions), **options)
        contexts.append(context)
        context.set_default_timeout(TIMEOUT_MS)
        # A browser begins to intercept only a moment after its first route is set, so a request
        # could slip past a route that a test has just set.
        context.route(NO_ADDRESS, lambda route: route.fallback())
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
