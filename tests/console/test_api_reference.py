"""The page at /docs."""

import re

from playwright.sync_api import expect

from tests.console.browser import (
    file_payload,
    press,
)


def test_the_api_reference_sends_files_with_its_defaults_untouched(server, visit):
    page = visit(f"{server.url}/docs")

    def execute(operation, path, *audio):
        block = page.locator(f"[id$='-{operation}'].opblock")
        block.locator(".opblock-summary-control").click()
        row = block.locator("tr[data-property-name=audio]")
        pickers = row.locator("input[type=file]")
        expect(pickers.first).to_be_visible()
        for index, name in enumerate(audio):
            if index == pickers.count():
                row.get_by_role("button", name=re.compile("Add .*item")).click()
            pickers.nth(index).set_input_files(file_payload(name))
        with page.expect_response(f"**{path}") as reply:
            press(block, "Execute")
        assert reply.value.ok, reply.value.text()
        return reply.value.json()

    assert len(execute("enroll", "/speakers", "linda-1", "linda-2")["samples"]) == 2
    assert execute("identify", "/identify", "linda-3")["candidates"][0]["name"] == "linda"
    comparison = execute("compare", "/compare", "linda-2", "john-3")
    assert comparison["audio"]["seconds"] > comparison["other_audio"]["seconds"]
