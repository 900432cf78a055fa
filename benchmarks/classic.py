"""Time the classic features and engines beside their peers, on one thread.

    pip install -r benchmarks/requirements.txt
    python -m benchmarks.classic

The contenders take turns, and each keeps its least processor time. The exit status is 1 if a
target is missed.
"""

import time
from collections.abc import Callable, Mapping

import kaldi_native_fbank
import librosa
import numpy as np
import python_speech_features
from scipy.cluster.vq import vq
from spafe.features import rplp
from spafe.utils.preprocessing import SlidingWindow
from threadpoolctl import threadpool_limits

from app.audio.recording import Recording
from app.engines import classic
from app.features.cepstrum import mfcc
from app.features.frames import (
    FFT_SIZE,
    FRAME_LENGTH,
    FRAME_STEP,
    SAMPLE_RATE,
    Floats,
    split_frames,
)
from app.features.plp import NUM_BANDS, plp

Work = Callable[[], object]

ROUNDS = 15
NUM_SPEAKERS = 1000
NUM_VOICES = 20  # the gallery repeats these, which changes no timing


def main() -> None:
    rng = np.random.default_rng(0)
    with threadpool_limits(1):
        results = []
        for seconds in (1, 3, 30):
            samples = noise(rng, seconds).samples
            results.append(compare(f"MFCC, {seconds} s", mfcc_contenders(samples), target=2))
            results.append(compare(f"PLP, {seconds} s", plp_contenders(samples), target=10))
        voices, probe = [noise(rng, 10) for _ in range(NUM_VOICES)], noise(rng, 3)
        for name in ("vq:mfcc", "vq:plp"):
            title = f"Scoring {NUM_SPEAKERS} speakers, {name}"
            results.append(compare(title, scoring_contenders(name, voices, probe), target=8))
            unchecked = scoring_contenders(name, voices, probe, check_finite=False)
            compare("  and with scipy's input checks off", unchecked)
        results.append(time_search("vq:plp", voices, probe, target_ms=6))
        results.append(time_search("ggd:mfcc-pca", voices, probe, target_ms=18))
    raise SystemExit(0 if all(results) else 1)


def noise(rng: np.random.Generator, seconds: int) -> Recording:
    """Noise of changing colour in which every frame counts as speech: the most work per second."""
    white = rng.normal(0, 0.05, seconds * SAMPLE_RATE)
    tilt = np.sin(np.arange(len(white)) * rng.uniform(5, 20) / SAMPLE_RATE)
    recording = Recording((white + tilt * np.roll(white, rng.integers(1, 6))).astype(np.float32))
    recording.speech = np.ones(len(split_frames(recording.samples)), bool)
    return recording


def mfcc_contenders(samples: Floats) -> dict[str, Work]:
    options = kaldi_native_fbank.MfccOptions(num_ceps=20, use_energy=False)
    options.mel_opts.num_bins = 20
    options.frame_opts.dither = 0
    options.frame_opts.window_type = "hamming"

    def kaldi() -> object:
        extractor = kaldi_native_fbank.OnlineMfcc(options)
        extractor.accept_waveform(SAMPLE_RATE, samples)
        extractor.input_finished()
        return np.array([extractor.get_frame(i) for i in range(extractor.num_frames_ready)])

    return {
        "voiceid": lambda: mfcc(samples),
        "kaldi-native-fbank": kaldi,
        "librosa": lambda: librosa.feature.mfcc(
            y=samples,
            sr=SAMPLE_RATE,
            n_mfcc=20,
            n_mels=20,
            n_fft=FFT_SIZE,
            win_length=FRAME_LENGTH,
            hop_length=FRAME_STEP,
            window="hamming",
            center=False,
        ),
        "python_speech_features": lambda: python_speech_features.mfcc(
            samples, SAMPLE_RATE, numcep=20, nfilt=20, nfft=FFT_SIZE, winfunc=np.hamming
        ),
    }


def plp_contenders(samples: Floats) -> dict[str, Work]:
    window = SlidingWindow(0.025, 0.01, "hamming")
    return {
        "voiceid": lambda: plp(samples),
        "spafe": lambda: rplp.plp(samples, SAMPLE_RATE, 13, window=window, nfilts=NUM_BANDS),
    }


def scoring_contenders(
    name: str, voices: list[Recording], probe: Recording, *, check_finite: bool = True
) -> dict[str, Work]:
    engine = classic.create(name)
    query = engine.query(probe)
    voiceprints = gallery([engine.voiceprint([voice]) for voice in voices])
    codebooks = gallery([engine.parameters([voice])["codewords"] for voice in voices])

    def loop() -> list[float]:
        return [vq(query, codebook, check_finite)[1].mean() for codebook in codebooks]

    # The two differ only in sign and by the background's distance.
    assert np.ptp(engine.score(query, voiceprints) + loop()) < 1e-4
    return {"voiceid": lambda: engine.score(query, voiceprints), "scipy.cluster.vq": loop}


def time_search(name: str, voices: list[Recording], probe: Recording, *, target_ms: int) -> bool:
    engine = classic.create(name)
    voiceprints = gallery([engine.voiceprint([voice]) for voice in voices])
    spent = least_ms({name: lambda: engine.score(engine.query(probe), voiceprints)})[name]
    print(f"{name}, 3 s against {NUM_SPEAKERS} speakers: {spent:.2f} ms (target {target_ms})")
    return spent <= target_ms


def gallery(voiceprints: list[np.ndarray]) -> Floats:
    return np.stack(voiceprints * (NUM_SPEAKERS // len(voiceprints)), dtype=np.float32)


def compare(title: str, contenders: Mapping[str, Work], *, target: int = 0) -> bool:
    times = least_ms(contenders)
    ratio = min(spent for name, spent in times.items() if name != "voiceid") / times["voiceid"]
    details = ", ".join(f"{name} {spent:.2f} ms" for name, spent in times.items())
    aim = f" (target {target}×)" if target else ""
    print(f"{title}: {ratio:.1f}×{aim}; {details}")
    return ratio >= target


def least_ms(contenders: Mapping[str, Work]) -> dict[str, float]:
    least = dict.fromkeys(contenders, np.inf)
    for _ in range(ROUNDS):
        for name, work in contenders.items():
            start = time.process_time()
            work()
            least[name] = min(least[name], 1000 * (time.process_time() - start))
    return least


if __name__ == "__main__":
    main()
