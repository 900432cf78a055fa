import importlib.util

import numpy as np
import pytest
import soundfile

from app.audio.selection import AudioLimits
from app.evaluation.evaluate import evaluate, load_engines
from app.settings import Settings
from tests.support import RATE, samples


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "voices"


@pytest.fixture
def put(folder):
    """Writes seconds `start` to `stop` of an example, or given samples or bytes, to a file."""

    def write(path, source, start=0, stop=None):
        file = folder / path
        file.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(source, bytes):
            file.write_bytes(source)
            return file
        audio = source if isinstance(source, np.ndarray) else samples(source)
        with file.open("wb") as opened:
            soundfile.write(opened, audio[int(start * RATE) : stop and int(stop * RATE)], RATE)
        return file

    return write


@pytest.fixture
def voices(put, folder):
    """Three speakers, each with one file in a first session and two in a second."""
    for name in ("john", "linda", "stranger"):
        put(f"{name}/monday/a.wav", f"{name}-1", 0, 6)
        put(f"{name}/tuesday/a.wav", f"{name}-2", 0, 2)
        put(f"{name}/tuesday/b.wav", f"{name}-2", 2, 4)
    return folder


@pytest.fixture
def run(tmp_path):
    def start(folder, *engines, protocol="sessions", rate=0.01, **options):
        recognizers = load_engines(Settings(data_dir=tmp_path / "data"), engines or ["vq:mfcc"])
        limits = AudioLimits()
        return evaluate(
            folder, recognizers, protocol, max_false_match_rate=rate, limits=limits, **options
        )

    return start


@pytest.fixture(scope="session")
def score_py(shared):
    """An independent scorer, which drives a service over HTTP."""
    spec = importlib.util.spec_from_file_location("score", shared / "tools/score.py")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
