"""A network that says which of up to three speakers talk in each frame of a few seconds."""

import numpy as np

from app.features.frames import FRAME_LENGTH, FRAME_STEP, SAMPLE_RATE, Floats, split_frames
from app.models.network import Network

# The speakers that each of the network's classes stands for.
POWERSET = np.array(
    [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1]], np.float32
)
LOCAL_SPEAKERS = POWERSET.shape[1]
OUTPUT_LENGTH, OUTPUT_STEP = 991, 270  # of the network's own frames, in samples
MIN_SAMPLES = SAMPLE_RATE // 2


class Segmenter(Network):
    """pyannote's segmentation-3.0, which was trained on chunks of 10 s."""

    def probabilities(self, chunks: Floats) -> Floats:
        """Of each class, on the 10 ms grid.

        Shapes: (num_chunks, num_samples) -> (num_chunks, num_frames, POWERSET).
        """
        # The network normalizes its input, but with a floor that very quiet audio falls under.
        level = chunks / np.ptp(chunks, axis=1, keepdims=True).clip(1e-10)
        padded = np.pad(level, ((0, 0), (0, max(MIN_SAMPLES - chunks.shape[1], 0))))
        (logs,) = self._session.run(None, {"input_values": padded[:, None]})
        centres = np.arange(len(split_frames(chunks[0]))) * FRAME_STEP + FRAME_LENGTH / 2
        nearest = np.rint((centres - OUTPUT_LENGTH / 2) / OUTPUT_STEP).astype(int)
        return np.asarray(np.exp(logs)[:, nearest.clip(0, logs.shape[1] - 1)])

    def check(self) -> None:
        self.probabilities(np.zeros((1, SAMPLE_RATE), np.float32))
