"""What the pages point to exists, and what exists is on a page."""

import re

import pytest

from app.errors import Problem
from app.settings import Settings
from tests.docs.pages import PAGES, anchors, links, text_of
from tests.support import ROOT

COMMAND_LINE_PROBLEMS = {
    Problem.CANNOT_START,
    Problem.DOWNLOAD_FAILED,
    Problem.INVALID_ARCHIVE,
    Problem.INVALID_SETTING,
    Problem.KEY_NOT_FOUND,
    Problem.SERVER_UNREACHABLE,
}


def resolves(page, link):
    path, _, anchor = link.partition("#")
    target = (ROOT / page).parent / path if path else ROOT / page
    return target.exists() and (not anchor or anchor in anchors(text_of(target)))


@pytest.mark.parametrize("page", PAGES)
def test_links_resolve(page):
    assert [link for link in links(text_of(page)) if not resolves(page, link)] == []


def test_the_readme_links_to_every_page():
    assert {page for page in PAGES if page.startswith("docs/")} <= set(links(text_of("README.md")))


def test_the_api_page_lists_exactly_the_calls(open_client):
    paths = open_client().get("/openapi.json").json()["paths"]
    calls = {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    listed = re.findall(r"^\| \[`([A-Z]+ /.*?)`\]", text_of("docs/api.md"), re.MULTILINE)
    assert set(listed) == calls | {"WS /stream", "WS /twilio"}


def test_every_error_code_of_the_api_is_explained():
    manual = "".join(map(text_of, PAGES))
    codes = [problem.code for problem in Problem if problem not in COMMAND_LINE_PROBLEMS]
    assert [code for code in codes if f"`{code}`" not in manual] == []


def test_the_configuration_page_lists_exactly_the_settings():
    listed = re.findall(r"^\| `VOICEID_(\w+)`", text_of("docs/configuration.md"), re.MULTILINE)
    assert {name.lower() for name in listed} == set(Settings.model_fields)
