"""The representative data set on which quantization is measured and checked."""

import numpy as np
import scipy  # loads each part when it is first used

from app.audio.decoding import decode
from app.audio.recording import Recording
from app.features.frames import SAMPLE_RATE, Floats
from app.models.frontend import Kaldi
from app.models.voices import SAMPLE_CLIPS

LENGTH = 3 * SAMPLE_RATE
NOISE_LEVEL = 0.3
ECHO_SECONDS = 0.07


def representative_batches(part: int) -> list[Floats]:
    """The first (0) or second (1) three seconds of each voice, as the network takes them:
    clean, by telephone, in noise and in a room.
    """
    random = np.random.default_rng(part)
    recordings = []
    for path in SAMPLE_CLIPS:
        with path.open("rb") as file:
            samples = decode(file).samples[part * LENGTH : (part + 1) * LENGTH]
        noise = _filtered(random.standard_normal(LENGTH, np.float32), _decay(0.0001))
        room = random.standard_normal(LENGTH, np.float32) * _decay(ECHO_SECONDS)
        recordings += [
            Recording(samples),
            Recording(samples).band_limited(),
            Recording(samples + noise * (NOISE_LEVEL * samples.std())),
            Recording(_filtered(samples, room)),
        ]
    return [Kaldi().features(recording.filterbank)[None] for recording in recordings]


def _decay(seconds: float) -> Floats:
    return np.exp(np.arange(LENGTH) / (-seconds * SAMPLE_RATE)).astype(np.float32)


def _filtered(samples: Floats, response: Floats) -> Floats:
    """Circular convolution with a response of unit energy."""
    spectrum = scipy.fft.rfft(samples) * scipy.fft.rfft(response / np.linalg.norm(response))
    return np.asarray(scipy.fft.irfft(spectrum), np.float32)
