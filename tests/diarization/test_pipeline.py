import numpy as np
import pytest

from app.audio.recording import Recording
from app.diarization import activity
from app.diarization.pipeline import diarize
from app.diarization.progress import finish
from app.scoring.registry import Registry
from app.scoring.similarity import Similarity
from tests.support import RATE, samples


@pytest.fixture
def recording():
    clips = "linda-2", "john-2", "linda-3"
    return Recording(np.concatenate([samples(clip)[: 4 * RATE] for clip in clips]))


def test_samples_become_segments_of_voices(recording, tmp_path):
    registry = Registry(tmp_path)
    found = finish(diarize([recording], Similarity.for_recognizer(registry.get(), registry), None))
    voices = [segment.voice for segment in found.segments]
    assert len(set(voices)) == 2
    assert voices[0] == voices[-1]


def test_speech_is_found_in_pieces_as_in_the_whole(recording, monkeypatch):
    monkeypatch.setattr(activity, "PIECE_FRAMES", 300)

    class Unshared:
        seconds = recording.seconds

        def excerpt(self, start, stop):
            return Recording(recording.excerpt(start, stop).samples)

    found = finish(activity.detect_activity([Unshared()])).speech[0]
    assert np.mean(found == recording.speech) > 0.999
