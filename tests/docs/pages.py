"""The project's Markdown pages: their examples, links and anchors."""

import re
from dataclasses import dataclass
from itertools import pairwise

from markdown_it import MarkdownIt

from tests.support import ROOT

PAGES = sorted(
    path.relative_to(ROOT).as_posix()
    for pattern in ("*.md", "docs/*.md", "examples/*.md", "training/*.md")
    for path in ROOT.glob(pattern)
)
DATA_LANGUAGES = {"json", "text"}
DECIMAL = r"-?\d+(?:\.\d+(?:e-\d+)?|e-\d+)"


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    shown: str | None  # its output, if the page gives it

    @property
    def first_line(self):
        return self.code.partition("\n")[0]


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def _tokens(markdown):
    return MarkdownIt("commonmark").enable("table").parse(markdown)


def examples(markdown):
    """Every code block that is not data. Data right below a block is that block's output."""
    found = []
    for block, below in pairwise([*_tokens(markdown), None]):
        if block.type not in {"fence", "code_block"} or block.info in DATA_LANGUAGES:
            continue
        if block.info == "console":
            for step in re.split(r"^\$ ", block.content, flags=re.MULTILINE)[1:]:
                command, _, shown = step.partition("\n")
                found.append(Example("sh", command, shown or None))
        else:
            shown = below.content if below and below.info in DATA_LANGUAGES else None
            found.append(Example(block.info, block.content, shown))
    return found


def shows(shown, output):
    """White space and the values of decimals do not count, and … stands for what is left out.

    Before a quotation mark, … stays inside its string, so it cannot skip to another speaker's name.
    """
    shown = re.sub(r'"[0-9a-f-]+…"', '"…"', shown)  # the start of an id
    wildcards = {'…"': '[^"]*"', "…": ".*?"}
    pattern = "".join(
        wildcards.get(part) or (DECIMAL if re.fullmatch(DECIMAL, part) else re.escape(part))
        for word in shown.split()
        for part in re.split(f'(…"|…|{DECIMAL})', word)
    )
    return re.fullmatch(pattern, "".join(output.split())) is not None


def links(markdown):
    inline = [child for token in _tokens(markdown) for child in token.children or []]
    targets = [token.attrGet("href") or token.attrGet("src") for token in inline]
    return [target for target in targets if target and "://" not in target]


def anchors(markdown):
    """As GitHub makes them from the headings."""
    titles = [
        title.content for tag, title in pairwise(_tokens(markdown)) if tag.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
