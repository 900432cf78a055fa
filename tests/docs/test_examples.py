"""Runs each page's examples as typed, in order. Only the port and the data folder differ."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from app.audio.selection import Selection
from app.services.container import Services
from app.services.intake import Upload
from app.services.keys.access import COMMAND_LINE
from app.settings import Settings
from tests.docs.pages import PAGES, Example, examples, shows, text_of
from tests.docs.props import write_props
from tests.docs.unrun import UNRUN
from tests.support import EXAMPLES, ROOT, free_port

# Readers of the other pages have enrolled linda and john, as the README says.
START_EMPTY = {"README.md", "docs/api.md", "docs/cli.md"}
INTERPRETERS = {"python": "python -c", "js": "node --input-type=module -e"}
SERVES = re.compile(r"(make run|.*voiceid serve)\n")
NEVER_RUN = re.compile(r"\b(docker|pip|make (?!run)|models pull|training[./]|benchmarks[./])")
BIN = Path(sys.executable).parent


def runnable(page):
    listed = UNRUN.get(page, {})
    return [example for example in examples(text_of(page)) if example.first_line not in listed]


@pytest.fixture(scope="module")
def props(tmp_path_factory):
    folder = tmp_path_factory.mktemp("props")
    write_props(folder)
    return folder


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("enrolled")
    with Services(Settings(data_dir=folder, database_url=None, engine=None)) as services:
        for name in ("linda", "john"):
            with (EXAMPLES / f"{name}-1.opus").open("rb") as file:
                uploads = [Upload(file, Selection())]
                services.enrollment.enroll(
                    COMMAND_LINE, uploads, name=name, collection="default", metadata={}
                )
    return folder


@pytest.fixture
def port():
    return free_port()


@pytest.fixture
def checkout(tmp_path, monkeypatch, props, port):
    """The current folder becomes a checkout that `make install` has set up, with `.venv` active."""
    folder = shutil.copytree(props, tmp_path / "checkout")
    shutil.copytree(EXAMPLES, folder / "examples")
    for script in folder.glob("examples/*.py"):
        script.write_text(on_port(script.read_text(), port))
    for name in ("Makefile", "pyproject.toml", "requirements.lock", ".python-version"):
        shutil.copy(ROOT / name, folder)
    (folder / ".venv/bin").mkdir(parents=True)
    (folder / ".venv/bin/voiceid").symlink_to(BIN / "voiceid")
    for stamp in ("pyvenv.cfg", "installed"):
        (folder / ".venv" / stamp).touch()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("PATH", str(BIN), prepend=os.pathsep)
    monkeypatch.setenv("VOICEID_DATA_DIR", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "localhost,127.0.0.1")
    monkeypatch.setenv("UV", "false")  # all is installed
    monkeypatch.delenv("MAKEFLAGS", raising=False)  # or `make test` would pass on its ARGS


def on_port(code, port):
    return code.replace(":8000", f":{port}")


def command(example):
    if example.language == "sh":
        return example.code
    assert example.language in INTERPRETERS, f"name a language, or list it in unrun.py: {example}"
    return f"{INTERPRETERS[example.language]} {shlex.quote(example.code)}"


def serving(example, port):
    option = f"ARGS='--port {port}'" if example.code.startswith("make") else f"--port {port}"
    return "bash", "-c", f"exec env {example.first_line} {option}"


def run_in_one_shell(steps, port):
    """The output of each step. Later ones see the variables that earlier ones set."""
    script = "".join(f"{on_port(command(step), port)}\nprintf '\\0'\n" for step in steps)
    shell = subprocess.run(
        ["bash", "-euo", "pipefail", "-c", script],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        timeout=600,
    )
    *outputs, rest = shell.stdout.split("\0")
    assert shell.returncode == 0, f"{steps[len(outputs)].code}\n{rest}\n{shell.stderr[-2000:]}"
    return outputs


def refused_statuses(server):
    """curl succeeds whatever the status, so the server's log is asked."""
    server.stop()
    lines = [json.loads(line) for line in server.log.read_text().splitlines() if line[:1] == "{"]
    return [line["status"] for line in lines if line.get("status", 0) >= 400]


@pytest.mark.usefixtures("checkout")
@pytest.mark.parametrize("page", [page for page in PAGES if runnable(page)])
def test_a_pages_examples_work_as_typed(page, tmp_path, enrolled, port, start_server):
    steps = runnable(page)
    script = "\n".join(map(command, steps))
    assert not NEVER_RUN.search(script), "tests do not install, download or train: see unrun.py"
    for program in ("curl", "jq", "make", "node"):
        if re.search(rf"\b{program} ", script) and not shutil.which(program):
            pytest.skip(f"needs {program}")
    if page not in START_EMPTY:
        shutil.copytree(enrolled, tmp_path / "data")

    server = None
    if SERVES.fullmatch(steps[0].code):
        server = start_server(program=serving(steps.pop(0), port), port=port)
        assert server.client.get("/health").is_success
    elif re.search(r":8000|examples/\w+\.py", script):
        server = start_server(port=port)

    for step, output in zip(steps, run_in_one_shell(steps, port), strict=True):
        assert step.shown is None or shows(step.shown, output), f"{step.code}\ngave\n{output}"
    if server:
        shown = re.findall(r'"status": (\d+)', "".join(step.shown or "" for step in steps))
        assert refused_statuses(server) == list(map(int, shown))


def test_every_listed_exception_is_still_on_its_page():
    for page, listed in UNRUN.items():
        assert set(listed) <= {example.first_line for example in examples(text_of(page))}, page


@pytest.mark.parametrize("page", PAGES)
def test_the_recipes_and_benchmarks_that_a_page_names_exist(page):
    modules = re.findall(r"python -m ([\w.]*\w)", text_of(page))
    assert [module for module in modules if not find_spec(module)] == []


def test_every_kind_of_block_is_found():
    markdown = (
        "```sh\na\n```\n\n```text\nb\n```\n\n```sh\nc\n```\n\nThen:\n\n```json\n1\n```\n\n"
        "```console\n$ d\ne\n$ f\n```\n\n    g\n"
    )
    assert examples(markdown) == [
        Example("sh", "a\n", "b\n"),
        Example("sh", "c\n", None),
        Example("sh", "d", "e\n"),
        Example("sh", "f", None),
        Example("", "g\n", None),
    ]


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ('{"id":"a","name":"linda","score":2e-05,"more":[]}', True),
        (
            '{"id":"a","name":"john","score":0.5,"next":{"id":"b","name":"linda","score":0.1,}}',
            False,
        ),
        ('{"id":"a","name":"linda","score":null,"more":[]}', False),
        ('{"id":"a","name":"linda","score":0.5,"more":[]} Traceback', False),
        ("", False),
    ],
)
def test_only_ids_decimals_and_what_is_left_out_may_differ(output, expected):
    assert shows('{"id": "62…", "name": "linda", "score": 0.73, …}', output) is expected
