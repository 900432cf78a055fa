"""Enrollment's guards and users' own models, on synthesized and on real voices."""

import json
from itertools import pairwise

import numpy as np
import pytest

from app.audio.recording import Recording
from app.errors import AppError
from app.scoring.calibration import CustomCalibration
from app.scoring.embeddings import Embeddings
from app.scoring.registry import Registry
from app.scoring.same_speaker import holds_several, same_speaker
from app.scoring.similarity import Similarity
from tests.fixtures.service import services_of
from tests.support import RATE, enroll, named, samples
from training import augment, corpus


@pytest.fixture(scope="module", params=["campplus", "compact"])
def similarity(request, campplus_models):
    registry = Registry(campplus_models)
    return Similarity.for_recognizer(registry.get(request.param), registry)


def embedded(similarity, audio):
    return Embeddings.of(similarity.network, Recording(audio))


def same(similarity, *pair):
    return same_speaker(similarity, *(embedded(similarity, audio) for audio in pair))


@pytest.fixture(scope="module")
def readers(shared):
    """Two sessions each of a dozen people."""
    folders = corpus.speakers(shared / "speech/eval")[-12:]
    sessions = [sorted(folder.iterdir())[:2] for folder in folders]
    return [[opening(session) for session in pair] for pair in sessions]


def opening(session):
    return np.concatenate([corpus.read_file(f) for f in sorted(session.iterdir())[:3]])[: 12 * RATE]


def test_a_speakers_other_session_is_kept_and_most_strangers_are_refused(similarity, readers):
    for first, second in readers:
        for heard in (second, augment.by_telephone(second)):
            assert same(similarity, first, heard)
    refused = [not same(similarity, one[0], other[0]) for one, other in pairwise(readers)]
    assert np.mean(refused) >= 0.7


@pytest.mark.parametrize("line", [np.asarray, augment.by_telephone])
def test_two_people_taking_turns_are_noticed_and_one_is_not(similarity, readers, line):
    for first, _ in readers:
        assert not holds_several(similarity, embedded(similarity, line(first)))
    noticed = []
    for one, other in pairwise(readers):
        turns = zip(np.array_split(one[0], 3), np.array_split(other[0], 3), strict=True)
        call = np.concatenate([turn for pair in turns for turn in pair])
        noticed.append(holds_several(similarity, embedded(similarity, line(call))))
    assert np.mean(noticed) >= 0.7


def test_the_example_stranger_is_refused_for_either_example_speaker(similarity):
    for name in ("linda-1", "john-1"):
        assert not same(similarity, samples(name), samples("stranger-1"))


def test_a_word_is_too_little_to_refuse(similarity):
    assert same(similarity, samples("linda-2"), samples("john-2")[:RATE])


def install_reference(client, shared, folder=None):
    services = services_of(client)
    model = shared / "models/campplus-reference.onnx"
    services.models.install("mine", model, lambda *_: None, calibration_folder=folder)
    return CustomCalibration.read(services.registry.models.folder_of("mine"))


def test_a_users_model_decides_with_and_without_calibration(open_client, shared, tmp_path):
    client = open_client()
    for name in ("linda", "john"):
        enroll(client, name)
    folder = tmp_path / "speakers"
    folder.mkdir()
    for speaker in [f for f in corpus.speakers(shared / "speech/train") if "libri" in f.name][:8]:
        (folder / speaker.name).symlink_to(speaker)

    centres = []
    for given in (None, folder):
        centres.append(install_reference(client, shared, given).normalization.centres[0][2])
        assert named(client, "john-3", engine="mine") == "john"
        assert named(client, "stranger-2", engine="mine") is None
    cautious, measured = centres
    assert 0 < measured < cautious


def test_a_users_model_of_the_first_release_keeps_its_normalization(open_client, shared):
    client = open_client()
    stored = install_reference(client, shared)
    models = services_of(client).registry.models
    outdated = {"centre": [0] * 5, "spread": [0] * 6, "tail": 0}
    path = models.folder_of("mine") / "calibration.json"
    path.write_text(json.dumps({"scale": stored.normalization.model_dump(), "strangers": outdated}))
    assert Registry(models.folder).get("mine").calibration == stored.completed()


def test_too_few_speakers_to_calibrate_install_nothing(open_client, shared):
    client = open_client()
    with pytest.raises(AppError, match="needs 8 speakers"):
        install_reference(client, shared, shared / "speech/digits")
    assert "mine" not in services_of(client).registry.names()
