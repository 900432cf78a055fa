"""The service works where it is installed, far from the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
from contextlib import contextmanager
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.fixtures.service import Server
from tests.support import ROOT, UV, downloads, enroll, free_port, named

SOURCES = ".gitignore LICENSE README.md app client launcher migrations pyproject.toml"


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


def copy(names, folder):
    folder.mkdir(exist_ok=True)
    for name in names:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    return folder


@contextmanager
def serving(log, *arguments, **options):
    server = Server(log, *arguments, **options)
    try:
        yield server.wait_until_up()
    finally:
        server.stop()


def check_service(client):
    enroll(client, "linda")
    assert named(client, "linda-3") == "linda"
    assert named(client, "linda-3", engine="ggd:mfcc-pca", max_false_match_rate=1) == "linda"
    assert client.get("/").is_success
    assert client.get("/docs").is_success


def as_wheel(source):
    run(sys.executable, "-m", "hatchling", "build", "--target", "wheel", cwd=source)
    return next(source.glob("dist/*.whl"))


def as_git_url(source):
    if not shutil.which("git"):
        pytest.skip("needs git")
    env = {"PATH": os.environ["PATH"]}
    author = "-c", "user.name=test", "-c", "user.email=test@localhost"
    for step in (["init"], ["add", "."], [*author, "commit", "--message", "Test"]):
        run("git", *step, cwd=source, env=env)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_serves_once_installed(package, tmp_path, monkeypatch):
    requirement = package(copy(SOURCES.split(), tmp_path / "source"))
    home = tmp_path / "venv"
    venv.create(home, symlinks=True)
    # Borrows the dependencies. A folder that is added this way brings no editable install along.
    (site,) = home.glob("lib/*/site-packages")
    (site / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    monkeypatch.chdir(tmp_path)
    offline = "--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"
    run(home / "bin/python", "-m", "pip", "install", *offline, requirement)
    shutil.rmtree(tmp_path / "source")

    where = run(home / "bin/python", "-c", "import voiceid; print(voiceid.__file__)").stdout
    assert Path(where).is_relative_to(site)
    with serving(tmp_path / "log", program=[home / "bin/voiceid"], data_dir="data") as server:
        check_service(server.client)
    assert "voiceid" in run(home / "bin/python", "-m", "app.cli", "--version").stdout
    assert not (site / "app").exists() and not (site / "migrations").exists()


def install_fresh(requirement, folder):
    """With the newest libraries and no lock. Returns the environment's programs."""
    venv.create(folder, symlinks=True)
    run(UV, "pip", "install", "--python", folder, "--upgrade", requirement, cwd=folder)
    return folder / "bin"


@downloads
def test_the_wheel_works_with_the_newest_libraries_and_logs_only_json(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    programs = install_fresh(
        as_wheel(copy(SOURCES.split(), tmp_path / "source")), tmp_path / "venv"
    )
    with serving(tmp_path / "log", program=[programs / "voiceid"], data_dir="data") as server:
        check_service(server.client)
    assert len(list(map(json.loads, (tmp_path / "log").read_text().splitlines()))) > 5


@downloads
def test_the_client_installs_alone_and_runs_the_readmes_example(start_server, tmp_path):
    python = (
        install_fresh(copy(["client"], tmp_path / "source") / "client", tmp_path / "v") / "python"
    )
    installed = {path.name for path in tmp_path.glob("v/lib/*/site-packages/*")}
    assert installed.isdisjoint({"numpy", "onnxruntime", "fastapi", "voiceid_service"})
    example = re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    example = example.replace("http://127.0.0.1:8000", start_server().url)
    assert run(python, "-Ic", example, cwd=ROOT).stdout.split() == ["linda", "None"]


def test_the_lock_file_pins_every_requirement_and_names_no_host():
    pins = map(Requirement, (ROOT / "requirements.lock").read_text().splitlines())
    locked = {pin.name: re.fullmatch(r"==([\w.]+)", str(pin.specifier))[1] for pin in pins}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    for group in (project["dependencies"], *project["optional-dependencies"].values()):
        for wanted in map(Requirement, group):
            if wanted.name != "voiceid":
                assert locked[canonicalize_name(wanted.name)] in wanted.specifier


def dockerfile_stages(root):
    """Each stage's instructions as (word, text), with the image's folders moved under `root`."""
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "").replace("/opt/", f"{root}/")
    stages = text.split("FROM ")[1:]
    return [[tuple(line.split(" ", 1)) for line in s.splitlines()[1:] if line] for s in stages]


@downloads
def test_the_dockerfiles_commands_in_a_clean_environment(
    compose, postgres, scripted, tmp_path, monkeypatch
):
    build, image = dockerfile_stages(tmp_path)
    base = tmp_path / "base"
    venv.create(base, symlinks=True, with_pip=True)
    monkeypatch.setenv("PATH", f"{base}/bin:{os.environ['PATH']}")
    source = tmp_path / "source"
    for word, text in build:
        if word == "COPY":
            names = text.split()[:-1]
            assert {f"!{name}" for name in names} <= {*(ROOT / ".dockerignore").read_text().split()}
            copy(names, source)
        elif word == "RUN":
            run("sh", "-c", text, cwd=source)
    shutil.rmtree(source)

    image, services = dict(image), compose(VOICEID_API_KEY="secret")["services"]
    assert int(image["USER"]) != 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{tmp_path}/voiceid/bin:{os.defpath}")
    here = {"VOICEID_DATA_DIR": "data", "VOICEID_DATABASE_URL": postgres.create_database()}
    for name, value in (services["voiceid"]["environment"] | here).items():
        monkeypatch.setenv(name, value)

    assert "answered 404" in run(*services["campplus"]["command"]).stderr  # and yet it succeeds

    port = str(free_port())
    health_check = json.loads(image["HEALTHCHECK"].partition("CMD")[2].replace("8000", port))
    program, verb, *arguments = json.loads(image["CMD"].replace("0.0.0.0", "127.0.0.1"))
    assert verb == "serve"
    arguments = [argument.replace("8000", port) for argument in arguments]
    with serving(tmp_path / "log", *arguments, program=[program], port=port) as server:
        run(*health_check)
        assert server.client.get("/speakers").status_code == 401
        server.client.headers["Authorization"] = "Bearer secret"
        check_service(server.client)
    assert subprocess.run(health_check, capture_output=True).returncode == 1
