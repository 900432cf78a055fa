import numpy as np
import pytest

from app.engines.neural.engine import MARGIN_FRAMES, NeuralEngine
from app.models.store import ModelStore


@pytest.fixture
def engine(tmp_path, tiny_model):
    with ModelStore(tmp_path).install("tiny", tiny_model()) as pending:
        return NeuralEngine(pending.network)


def unit(vector):
    return vector / np.linalg.norm(vector)


def test_scores_are_cosines(engine, example):
    john, linda = (example(name).excerpt(0, 210) for name in ("john-3", "linda-3"))
    voiceprints = np.stack([engine.voiceprint([john]), engine.voiceprint([linda])])
    scores = engine.score(engine.query(john), voiceprints)
    assert voiceprints.dtype == scores.dtype == np.float32
    assert np.linalg.norm(voiceprints, axis=1) == pytest.approx(1)
    assert scores[0] == pytest.approx(1)
    assert scores[1] < 0.9999


def test_pieces_of_two_seconds_count_by_their_length(engine, example):
    long, short = example("john-1").excerpt(0, 600), example("linda-1").excerpt(0, 100)
    long.speech, short.speech = np.ones(600, bool), np.ones(100, bool)
    pieces = [engine.query(long.excerpt(start, start + 200)) for start in (0, 200, 400)]
    expected = unit(2 * np.sum(pieces, axis=0) + engine.query(short))
    assert engine.voiceprint([long, short]) == pytest.approx(expected, abs=1e-6)


def test_long_pauses_are_dropped_and_short_ones_kept(engine, example):
    recording = example("john-1").excerpt(0, 900)
    recording.speech = np.zeros(900, bool)
    recording.speech[np.r_[0:100, 100 + MARGIN_FRAMES : 300, 800:900]] = True
    kept = recording.filterbank[np.r_[0 : 300 + MARGIN_FRAMES, 800 - MARGIN_FRAMES : 900]]
    assert np.array_equal(engine.query(recording), engine.embedder.embed(kept))
