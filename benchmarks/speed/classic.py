"""The classic features and the scoring of codebooks beside their peers, on one thread."""

from collections.abc import Iterator, Mapping, Sequence

import kaldi_native_fbank
import librosa
import numpy as np
import python_speech_features
from scipy.cluster.vq import vq
from spafe.features import rplp
from spafe.utils.preprocessing import SlidingWindow

from app.audio.recording import Recording
from app.engines import classic
from app.features.cepstrum import mfcc
from app.features.frames import FFT_SIZE, FRAME_LENGTH, FRAME_STEP, SAMPLE_RATE, Floats
from app.features.plp import NUM_BANDS, plp
from benchmarks.speed.table import Row
from benchmarks.speed.timing import Work, least_ms
from benchmarks.speed.workbench import Workbench, speech

ROUNDS = 10
NUM_SPEAKERS = 1000  # a few voices repeated, which changes no timing

Contenders = Mapping[str, Work]  # voiceid is the first


def measure(bench: Workbench) -> Iterator[Row]:
    sounds = [speech(bench.people[0], seconds) for seconds in (1, 3, 30)]
    yield compare("MFCC, 1 s / 3 s / 30 s", [mfcc_contenders(samples) for samples in sounds])
    yield compare("PLP, 1 s / 3 s / 30 s", [plp_contenders(samples) for samples in sounds])
    voices = [Recording(speech(person, 10)) for person in bench.people]
    probe = Recording(bench.clips[0])
    cases = [scoring_contenders(name, voices, probe) for name in ("vq:mfcc", "vq:plp")]
    yield compare(f"Scoring {NUM_SPEAKERS:,} speakers, `vq:mfcc` / `vq:plp`", cases)


def compare(work: str, cases: Sequence[Contenders]) -> Row:
    """Against the fastest peer in each case."""
    times = np.array([least_ms(list(case.values()), ROUNDS) for case in cases])
    peers = np.array(list(cases[0])[1:])[times[:, 1:].argmin(axis=1)]
    ours, theirs = times[:, 0].tolist(), times[:, 1:].min(axis=1).tolist()
    return Row(work, "ms", ours, ", ".join(dict.fromkeys(peers)), theirs, published=True)


def mfcc_contenders(samples: Floats) -> Contenders:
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


def plp_contenders(samples: Floats) -> Contenders:
    window = SlidingWindow(0.025, 0.01, "hamming")
    return {
        "voiceid": lambda: plp(samples),
        "spafe": lambda: rplp.plp(samples, SAMPLE_RATE, 13, window=window, nfilts=NUM_BANDS),
    }


def scoring_contenders(name: str, voices: list[Recording], probe: Recording) -> Contenders:
    engine = classic.create(name)
    query = engine.query(probe)
    voiceprints = gallery([engine.voiceprint([voice]) for voice in voices])
    codebooks = gallery([engine.parameters([voice])["codewords"] for voice in voices])

    def loop() -> list[float]:
        return [vq(query, codebook, check_finite=False)[1].mean() for codebook in codebooks]

    # The two differ only in sign and by the UBM's distance.
    assert np.ptp(engine.score(query, voiceprints) + loop()) < 1e-4
    return {"voiceid": lambda: engine.score(query, voiceprints), "scipy.cluster.vq": loop}


def gallery(voiceprints: list[np.ndarray]) -> Floats:
    return np.stack(voiceprints * (NUM_SPEAKERS // len(voiceprints)), dtype=np.float32)
