from pathlib import Path

import numpy as np
import pytest
import soundfile
from scipy import signal, special, stats
from scipy.cluster.vq import vq

from app.audio.recording import Recording
from app.engines import classic
from app.engines.classic.engine import MAX_QUERY_FRAMES
from app.engines.classic.ubm import UBM
from app.errors import AppError, Problem
from app.features.frames import SAMPLE_RATE, split_frames

EXAMPLES = Path(__file__).parents[3] / "examples"
each_model = pytest.mark.parametrize("name", ["vq:plp", "ggd:mfcc-pca", "gmm:mfcc"])
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def read(path):
    samples, rate = soundfile.read(path, dtype="float32")
    return Recording(signal.resample_poly(samples, SAMPLE_RATE, rate))


def all_speech(samples):
    recording = Recording(samples.astype(np.float32))
    recording.speech = np.ones(len(split_frames(recording.samples)), bool)
    return recording


def noise(seconds, seed=0):
    return np.random.default_rng(seed).normal(0, 0.1, int(seconds * SAMPLE_RATE))


@pytest.fixture(scope="module")
def clips():
    return {path.stem: read(path) for path in EXAMPLES.glob("*.opus")}


@pytest.mark.parametrize(
    "name",
    [
        *classic.NAMES,
        "vq:mfcc,codewords=24,filters=26",
        "gmm:mfcc,filters=13",
        "ggd:mfcc,filters=64,coefficients=39",
        "ggd:plp,order=20,components=1",
        "gmm:mfcc-pca,axes=8",
        "vq:mfcc-sdc-lpc,filters=40",
    ],
)
def test_every_engine_tells_two_voices_apart(name, clips):
    engine, people = classic.create(name), ["john", "linda"]
    gallery = np.stack([engine.voiceprint([clips[f"{p}-1"], clips[f"{p}-2"]]) for p in people])
    scores = np.stack([engine.score(engine.query(clips[f"{p}-3"]), gallery) for p in people])
    assert gallery.dtype == scores.dtype == np.float32
    assert np.isfinite(scores).all()
    assert scores.argmax(axis=1).tolist() == [0, 1]


@each_model
def test_a_score_does_not_depend_on_the_speakers_place_in_the_gallery(name, clips):
    engine = classic.create(name)
    voiceprints = np.stack([engine.voiceprint([clips[one]]) for one in ("john-1", "linda-1")])
    query, rng = engine.query(clips["john-3"]), np.random.default_rng(0)
    alone = np.concatenate([engine.score(query, voiceprint[None]) for voiceprint in voiceprints])
    for size in (2, 3, 5, 13, 101):
        rows = rng.integers(2, size=size)
        np.testing.assert_array_equal(engine.score(query, voiceprints[rows]), alone[rows])


@pytest.mark.parametrize("seconds", [0.15, 5], ids=["padded", "full"])
class TestScoresAgainstScipy:
    @pytest.fixture
    def scored(self, clips, seconds):
        def score(name):
            engine = classic.create(name)
            speech = clips["john-1"].samples[SAMPLE_RATE:][: int(seconds * SAMPLE_RATE)]
            enrolled, query = [all_speech(speech)], engine.query(clips["john-2"])
            score = engine.score(query, engine.voiceprint(enrolled)[None]).item()
            return score, query, engine.parameters(enrolled)

        return score

    @staticmethod
    def likelihood(query, weights, densities):
        logs = densities.logpdf(query[:, None]).sum(axis=2)
        return special.logsumexp(logs, b=weights, axis=1).mean()

    def usual(self, query):
        background = UBM.load("mfcc", width=19)
        densities = stats.norm(background.means, np.sqrt(background.variances))
        return self.likelihood(query, background.weights, densities)

    def test_codebook(self, scored):
        score, query, fitted = scored("vq:mfcc")
        usual = vq(query, UBM.load("mfcc", width=19).codebook())[1].mean()
        assert score == pytest.approx(usual - vq(query, fitted["codewords"])[1].mean(), abs=1e-4)

    def test_gaussian_mixture(self, scored):
        score, query, fitted = scored("gmm:mfcc")
        densities = stats.norm(fitted["means"], np.sqrt(fitted["variances"]))
        expected = self.likelihood(query, fitted["weights"], densities) - self.usual(query)
        assert score == pytest.approx(expected, abs=1e-3)

    def test_generalized_gamma_mixture(self, scored):
        score, query, fitted = scored("ggd:mfcc")
        densities = stats.gengamma(
            a=fitted["shapes"], c=fitted["powers"], loc=fitted["locations"], scale=fitted["scales"]
        )
        expected = self.likelihood(query, fitted["weights"], densities) - self.usual(query)
        assert score == pytest.approx(expected, abs=1e-3)


@each_model
def test_a_score_does_not_depend_on_the_rest_of_the_gallery(name, clips):
    engine = classic.create(name)
    voiceprints = np.stack([engine.voiceprint([clip]) for clip in clips.values()])
    query = engine.query(clips["linda-3"])
    alone = np.concatenate([engine.score(query, row[None]) for row in voiceprints])
    picks = np.random.default_rng(0).integers(len(voiceprints), size=301)
    gallery = voiceprints[picks]
    gallery.flags.writeable = query.flags.writeable = False
    np.testing.assert_allclose(engine.score(query, gallery), alone[picks], atol=1e-4)
    np.testing.assert_allclose(engine.score(query, gallery[::3]), alone[picks[::3]], atol=1e-4)
    assert engine.score(query, gallery[:0]).shape == (0,)


@each_model
def test_voiceprints_are_repeatable_and_of_one_size(name, clips):
    first, second = (classic.create(name).voiceprint([clips["john-1"]]) for _ in range(2))
    np.testing.assert_array_equal(first, second)
    assert first.shape == classic.create(name).voiceprint([all_speech(noise(0.1))]).shape
    assert first.ndim == 1


@each_model
def test_sounds_unlike_speech_get_finite_scores(name, clips):
    engine = classic.create(name)
    tone = np.sin(2 * np.pi * 1000 * np.arange(SAMPLE_RATE) / SAMPLE_RATE)
    recordings = [all_speech(tone), all_speech(np.sign(tone)), clips["john-1"].band_limited()]
    gallery = np.stack([engine.voiceprint([recording]) for recording in recordings])
    scores = np.stack([engine.score(engine.query(recording), gallery) for recording in recordings])
    assert np.isfinite(scores).all()
    assert scores[2].argmax() == 2


def test_a_long_query_is_sampled_from_start_to_end():
    engine = classic.create("vq:mfcc")
    recording = all_speech(noise(45))
    query, features = engine.query(recording), engine.features(recording)
    assert len(query) == MAX_QUERY_FRAMES < len(features) == len(recording.speech)
    np.testing.assert_array_equal(query[[0, -1]], features[[0, -3]])


def test_only_loud_speech_is_used():
    recording = all_speech(np.r_[noise(1), noise(1) / 10, noise(1) / 100, noise(1) * 10] + 0.5)
    recording.speech[295:] = False
    assert classic.loud_speech(recording)[[50, 150, 250, 350]].tolist() == [1, 1, 0, 0]


@each_model
@pytest.mark.parametrize("samples", [noise(0), noise(0.04), np.zeros(SAMPLE_RATE)])
def test_too_little_speech_is_refused(name, samples):
    engine, recording = classic.create(name), all_speech(samples)
    for attempt in (lambda: engine.query(recording), lambda: engine.voiceprint([recording])):
        with pytest.raises(AppError, match="whole word") as raised:
            attempt()
        assert raised.value.problem is Problem.TOO_LITTLE_SPEECH


def test_a_recording_without_speech_does_not_spoil_the_others(clips):
    engine, clip = classic.create("vq:plp"), clips["john-1"]
    with_silence = engine.voiceprint([all_speech(np.zeros(SAMPLE_RATE)), clip])
    np.testing.assert_array_equal(with_silence, engine.voiceprint([clip]))


@pytest.mark.parametrize(
    ("spec", "name"),
    [
        (" VQ : Plp ", "vq:plp"),
        ("vq:mfcc,codewords=16,filters=20,", "vq:mfcc"),
        ("vq:mfcc, Filters = 26, codewords=32", "vq:mfcc,codewords=32,filters=26"),
    ],
)
def test_spellings_of_one_engine_share_a_name_and_a_fingerprint(spec, name):
    assert classic.create(spec).name == name
    assert classic.create(spec).fingerprint == classic.create(name).fingerprint


def test_different_engines_have_different_fingerprints():
    names = [*classic.NAMES, "vq:mfcc,codewords=32", "vq:mfcc,filters=26"]
    assert len({classic.create(name).fingerprint for name in names}) == 26


@pytest.mark.parametrize(
    ("spec", "hint"),
    [
        ("", "vq, ggd, gmm"),
        ("vq", "rasta-plp-spectral"),
        ("hmm:mfcc", "vq, ggd, gmm"),
        ("vq:lpc", "mfcc-sdc-lpc"),
        ("vq:plp,filters=26", "order=2 to 20"),
        ("ggd:mfcc,codewords=8", "components=1 to 128"),
        ("vq:mfcc,codewords=0", "codewords=1 to 256"),
        ("vq:mfcc,codewords=257", "codewords=1 to 256"),
        ("vq:mfcc,codewords=many", "codewords=1 to 256"),
        ("vq:mfcc,codewords", "codewords=1 to 256"),
        ("vq:mfcc,filters=26,filters=30", "at most once"),
    ],
)
def test_a_wrong_name_is_told_what_is_valid(spec, hint):
    with pytest.raises(AppError, match=hint) as raised:
        classic.create(spec)
    assert raised.value.problem is Problem.UNKNOWN_ENGINE


@each_model
def test_one_spoken_digit_enrolls_and_identifies(name, shared):
    engine, speakers = classic.create(name), sorted((shared / "speech/digits").iterdir())
    right = []
    for digit in range(10):
        takes = [[read(path) for path in sorted(s.glob(f"{digit}-*.wav"))] for s in speakers]
        gallery = np.stack([engine.voiceprint([first]) for first, *_ in takes])
        for index, (_, *others) in enumerate(takes):
            right += [engine.score(engine.query(t), gallery).argmax() == index for t in others]
    assert len(right) == 120
    assert np.mean(right) > 0.85
