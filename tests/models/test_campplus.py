import io
import pickle
from contextlib import closing
from dataclasses import replace
from zipfile import ZipFile

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from app.audio.recording import Recording
from app.cores import Cores
from app.engines.neural.engine import NeuralEngine
from app.errors import AppError
from app.models.campplus import build, quantized
from app.models.campplus.checkpoint import read_checkpoint
from app.models.campplus.representative import representative_batches
from app.models.frontend import Kaldi
from app.models.network import open_session
from app.models.store import ModelStore


@pytest.fixture(scope="module")
def checkpoint(shared):
    return (shared / "models/campplus_cn_en_common.pt").read_bytes()


@pytest.fixture(scope="module")
def exact(checkpoint):
    return build.float_graph(read_checkpoint(checkpoint))


@pytest.fixture(scope="module")
def reference(shared, tmp_path_factory):
    """The makers' export, installed as a user's own model."""
    store = ModelStore(tmp_path_factory.mktemp("reference"))
    source = shared / "models/campplus-reference.onnx"
    with store.install("reference", source):
        pass
    return NeuralEngine(store.load("reference"))


@pytest.fixture(scope="module")
def campplus(campplus_models):
    return NeuralEngine(ModelStore(campplus_models).load("campplus"))


@pytest.fixture(scope="module")
def voices(shared):
    paths = sorted(shared.glob("speech/train/libri-*/*/0.opus"))[:8]
    return [soundfile.read(path, 48_000, dtype="float32")[0] for path in paths]


def cosine(first, second, frames):
    batch = {"x": Kaldi().features(frames)[None]}
    a, b = (session.run(None, batch)[0][0] for session in (first, second))
    return a @ b / np.linalg.norm(a) / np.linalg.norm(b)


def test_the_float_graph_matches_the_makers_export(shared, exact, voices):
    sessions = open_session(exact), open_session(shared / "models/campplus-reference.onnx")
    frames = Recording(np.concatenate(voices * 2)).filterbank
    for length in (28, 199, 200, 201, 298, 403, 2998):  # A segment ends every 200 frames.
        assert cosine(*sessions, frames[50 : 50 + length]) > 0.9999


def test_idle_cores_change_no_embedding(campplus, voices):
    frames = Recording(np.concatenate(voices)).filterbank
    lengths = [*np.random.default_rng(0).integers(20, 1000, 12), len(frames)]
    alone = [campplus.embedder.embed(frames[:length]) for length in lengths]
    with closing(Cores(2)) as cores, cores.occupy():
        helped = [campplus.embedder.embed(frames[:length]) for length in lengths]
    np.testing.assert_array_equal(helped, alone)


@pytest.mark.parametrize("condition", ["clean", "telephone", "noisy"])
def test_the_fast_graph_stays_close_on_real_voices(campplus, reference, voices, condition):
    noise = np.random.default_rng(0).standard_normal(48_000, np.float32)
    degrade = {
        "clean": Recording,
        "telephone": lambda samples: Recording(samples).band_limited(),
        "noisy": lambda samples: Recording(samples + noise * samples.std() / 2),
    }[condition]
    cosines = [campplus.query(heard) @ reference.query(heard) for heard in map(degrade, voices)]
    assert np.mean(cosines) > 0.99


def test_it_tells_the_example_voices_apart(campplus, example):
    voiceprints = np.stack([campplus.voiceprint([example(n)]) for n in ("john-1", "linda-1")])
    john, linda = campplus.score(campplus.query(example("linda-3")), voiceprints)
    assert linda > john + 0.3


@pytest.mark.parametrize("length", [1, 8, 51])
def test_the_shortest_inputs_give_unit_vectors(campplus, example, length):
    embedding = campplus.embedder.embed(example("john-3").filterbank[40 : 40 + length])
    assert np.linalg.norm(embedding) == pytest.approx(1)


def test_installs_are_identical_and_use_integers(checkpoint, campplus_models):
    installed = (ModelStore(campplus_models).folder_of("campplus") / "model.onnx").read_bytes()
    assert build.build_campplus(checkpoint) == installed
    assert b"QLinearAdd" in installed


@pytest.mark.parametrize("broken", ["residual", "norm_relu"])
def test_an_inexact_graph_gives_way_to_a_slower_one(checkpoint, exact, monkeypatch, broken):
    """Only the head has residual blocks, and only the backbone has lone norms."""
    step = getattr(quantized.QuantizedOperators, broken)

    def misread(*arguments):
        result = step(*arguments)
        return replace(result, scales=result.scales * 3)

    monkeypatch.setattr(quantized.QuantizedOperators, broken, misread)
    monkeypatch.setattr(
        build, "representative_batches", lambda part: representative_batches(part)[::3]
    )
    graph = build.build_campplus(checkpoint)
    assert b"QLinearAdd" not in graph
    assert (graph == exact) == (broken == "norm_relu")


def test_campplus_takes_no_other_front_end(install, tmp_path):
    with pytest.raises(AppError, match="own front end"):
        install("campplus", tmp_path / "checkpoint.pt", preset="wespeaker")


@given(seed=st.integers(0, 2**32), offset=st.floats(-3, 3))
def test_rounded_weights_cannot_saturate_16_bits(seed, offset):
    weight = np.random.default_rng(seed).normal(offset, 1, (8, 32, 3)).astype(np.float32)
    rounded, scales = quantized.quantize_weights(weight)
    for part in (rounded.clip(min=0), rounded.clip(max=0)):
        assert 255 * np.abs(part.reshape(8, 16, 2, 3).sum(axis=2, dtype=int)).max() < 2**15
    assert np.abs(weight / scales[:, None, None] - rounded).max() < 0.501


def test_a_checkpoint_cannot_run_code(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    content = io.BytesIO()
    with ZipFile(content, "w") as archive:
        archive.writestr("archive/data.pkl", pickle.dumps(Toucher()))
    with pytest.raises(pickle.UnpicklingError, match="no place"):
        read_checkpoint(content.getvalue())
    assert not list(tmp_path.iterdir())
