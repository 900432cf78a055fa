import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from app.audio.recording import Recording
from app.audio.vad import CONTEXT_FRAMES, dilate, speech_mask
from app.errors import AppError, Problem
from tests.audio.media import (
    EXAMPLES,
    RATE,
    by_telephone,
    filtered,
    hiss,
    read,
    tone,
    voice,
    wav,
    with_hiss,
)
from training import corpus

TIMES = np.arange(3 * RATE) / RATE
NOT_SPEECH = {
    "silence": np.zeros(3 * RATE),
    "white noise": hiss(3 * RATE),
    "faint room noise": read(wav(filtered(hiss(3 * RATE, 1e-3), 1, 300))).samples,
    "bursts of noise": hiss(3 * RATE) * (TIMES % 0.5 < 0.2),
    "hum": tone(50, 3) + tone(100, 3) / 2 + tone(150, 3) / 3,
    "buzz": signal.sawtooth(2 * np.pi * 120 * TIMES) / 4,
    "low tone": tone(220, 3),
    "high tone": tone(1_000, 3),
    "dial keys": (tone(697, 3) + tone(1_209, 3)) * (TIMES % 0.25 < 0.12),
    "sweep": signal.chirp(TIMES, 100, 3, 4_000) / 2,
    "clicks": np.arange(3 * RATE) % 5_000 == 0,
}
DEGRADATIONS = {
    "clean": lambda samples: samples,
    "very quiet": lambda samples: read(wav(samples / 500)).samples,
    "telephone": by_telephone,
    "noisy": lambda samples: with_hiss(samples, 5),
    "clipped": lambda samples: np.clip(10 * samples, -1, 1),
}


def problem_with(recording):
    try:
        recording.require_speech()
    except AppError as error:
        return error.problem
    return None


@pytest.mark.parametrize("name", NOT_SPEECH)
def test_other_sounds_are_not_speech(name):
    expected = Problem.SILENT_AUDIO if name == "silence" else Problem.NO_SPEECH
    assert problem_with(Recording(NOT_SPEECH[name].astype(np.float32))) is expected


@pytest.mark.parametrize("name", ["linda-3", "john-3", "stranger-2"])
@pytest.mark.parametrize("kind", DEGRADATIONS)
def test_speech_is_found(name, kind):
    recording = Recording(DEGRADATIONS[kind](voice(name)))
    assert problem_with(recording) is None
    assert recording.speech_seconds > 0.6 * recording.seconds


@pytest.mark.parametrize("length", [0, 100, 1_200])
def test_less_than_a_word_is_too_little(length):
    assert problem_with(Recording(voice()[RATE : RATE + length])) is Problem.TOO_LITTLE_SPEECH


@pytest.mark.parametrize("between", ["silence", "faint room noise", "white noise", "high tone"])
def test_what_lies_between_sentences_is_dropped(between):
    gap = NOT_SPEECH[between].astype(np.float32)
    speech = Recording(np.concatenate([voice(), gap, voice("john-3")])).speech
    start = len(voice()) // 160
    assert speech[:start].mean() > 0.7
    assert not speech[start + 10 : start + 290].any()
    assert speech[start + 300 :].mean() > 0.7


@given(st.integers(0, 1_400), st.integers(1, 300))
def test_pieces_with_context_agree_with_the_whole(start, length):
    filterbank = Recording(with_hiss(voice("john-1"), 10)).filterbank
    first = max(start - CONTEXT_FRAMES, 0)
    piece = speech_mask(filterbank[first : start + length + CONTEXT_FRAMES])
    np.testing.assert_array_equal(
        piece[start - first :][:length], speech_mask(filterbank)[start : start + length]
    )


@given(st.lists(st.booleans()), st.integers(0, 5))
def test_near_widens_marks(marks, radius):
    expected = [any(marks[max(i - radius, 0) : i + radius + 1]) for i in range(len(marks))]
    assert dilate(np.array(marks, bool), radius).tolist() == expected


def test_every_example_is_mostly_speech():
    shares = [read(path.read_bytes()).speech.mean() for path in EXAMPLES.glob("*.opus")]
    assert len(shares) == 8
    assert min(shares) > 0.7


def test_everyday_sounds_are_refused(shared):
    paths = list((shared / "speech/noise/test").glob("*.opus"))
    passed = [path.name for path in paths if problem_with(read(path.read_bytes())) is None]
    assert len(passed) <= 0.1 * len(paths) > 0


def test_every_spoken_digit_passes(shared):
    paths = list((shared / "speech/digits").glob("*/*.wav"))
    assert len(paths) == 180
    assert [path for path in paths if problem_with(read(path.read_bytes()))] == []


def test_one_second_that_holds_a_word_is_seldom_refused(shared):
    refused = []
    for path in sorted((shared / "speech/studio").glob("*/*/*.opus"))[::6]:
        whole = Recording(corpus.read_file(path))
        for start in range(0, len(whole.speech) - 100, 50):
            if whole.speech[start : start + 100].sum() >= 20:
                refused.append(
                    Recording(whole.samples[160 * start :][:16_000]).speech_seconds < 0.1
                )
    assert len(refused) > 200 and np.mean(refused) <= 0.01
