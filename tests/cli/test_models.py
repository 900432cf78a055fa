import os
import pty
import subprocess

import pytest

from app.models.catalogue import COMPACT_MODEL
from app.models.frontend import Kaldi
from app.models.store import ModelStore
from tests.fixtures.service import PROGRAM, environment
from tests.support import ROOT


def default_engine(voiceid):
    return voiceid("models", "list", "--json").json()["default"]


def test_pulling_campplus_once(voiceid, scripted, shared):
    voiceid("enroll", "linda", "linda-2.opus")
    scripted.replies.append((200, {}, (shared / "models/campplus_cn_en_common.pt").read_bytes()))
    assert voiceid("models", "pull", "campplus").out == "campplus: installed\n"
    assert default_engine(voiceid) == "campplus"
    assert voiceid("rebuild").out == "Built 0 voiceprints.\n"
    assert voiceid("models", "pull", "campplus").out == "campplus: already installed\n"
    assert len(scripted.bodies) == 1


def test_a_wrong_download_installs_nothing(voiceid, scripted):
    scripted.replies.append((200, {}, b"something else"))
    assert "SHA-256" in voiceid("models", "pull", "campplus", code=5).err
    assert default_engine(voiceid) == "compact"


@pytest.mark.parametrize(
    ("options", "front_end"),
    [
        ("", Kaldi()),
        ("--preset wespeaker --window povey", Kaldi(sample_scale=32768)),
        ("--keep-mean --sample-scale 2", Kaldi(remove_mean=False, sample_scale=2)),
    ],
)
def test_adding_a_model(voiceid, tmp_path, options, front_end):
    run = voiceid("models", "add", "Mine", COMPACT_MODEL, *options.split())
    assert "--engine mine" in run.err
    assert ModelStore(tmp_path / "data/models").load("mine").front_end == front_end
    assert ["mine", "yes"] in map(str.split, voiceid("models", "list").out.splitlines())


def offer(data_dir, typed):
    """What a person sees who types this when `make run` asks."""
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed)
    command = [*PROGRAM, "models", "pull", "campplus", "--ask"]
    env = environment(data_dir=data_dir)
    subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, env=env, cwd=ROOT)
    os.set_blocking(keyboard, False)
    with os.fdopen(keyboard, "rb") as screen, os.fdopen(terminal, "rb"):
        return screen.read().decode()


def test_the_offer_takes_enter_for_yes_and_remembers_only_a_no(scripted, tmp_path):
    assert "answered 404" in offer(tmp_path, b"\n")
    assert "[Y/n]" in offer(tmp_path, b"n\n")
    assert "[Y/n]" not in offer(tmp_path, b"y\n")
    assert len(scripted.bodies) == 1


def test_no_offer_without_a_terminal(voiceid, scripted):
    run = voiceid("models", "pull", "campplus", "--ask")
    assert (run.out, run.err, scripted.bodies) == ("", "", [])
