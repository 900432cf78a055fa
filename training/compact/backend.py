"""A linear step that centres vectors and damps what does not tell voices apart."""

from collections import defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from training.compact.examples import Examples

# Speech Commands has too few words of each voice to show how it varies.
SPEEDS_BY_CORPUS = {
    "libri": (0.91, 1.0, 1.1),
    "crema": (0.91, 1.0, 1.1),
    "ocean": (1.0,),
    "arabic": (1.0,),
}
# Adults reading sentences are the nearest thing to what the service hears.
TYPICAL_CORPUS = "libri"
CROPS_PER_VOICE = 16
CROP_FRAMES = 300
# Mean variances added in every direction. Full whitening suits only the voices it was fitted on.
SMOOTHING = 1
BETWEEN_WEIGHT = 0.3  # also damps the few directions, such as pitch, in which most voices differ


@dataclass(frozen=True)
class Crops:
    features: Tensor  # (num_voices, CROPS_PER_VOICE, CROP_FRAMES, NUM_BANDS)
    corpora: dict[str, list[int]]  # the rows of each one's voices, at their own speed

    @classmethod
    def drawn_from(cls, examples: Examples, rng: Generator) -> Self:
        voices, corpora = [], defaultdict(list)
        for voice, corpus in zip(examples.voices, examples.corpora, strict=True):
            for speed in SPEEDS_BY_CORPUS.get(corpus, ()):
                if speed == 1:
                    corpora[corpus].append(len(voices))
                crop = partial(examples.degraded, voice, speed, CROP_FRAMES, rng)
                voices.append([crop() for _ in range(CROPS_PER_VOICE)])
        return cls(torch.from_numpy(np.array(voices)), corpora)


def projection(describe: nn.Module, crops: Crops, size: int) -> nn.Linear:
    """Whitens what `describe` gives, and keeps the directions in which voices differ most."""
    vectors = torch.stack([describe(voice) for voice in crops.features])
    voices = vectors.mean(dim=1)
    within, between = (vectors - voices[:, None]).flatten(0, 1).T.cov(), voices.T.cov()
    variances, axes = torch.linalg.eigh(within + BETWEEN_WEIGHT * between)
    whitening = (axes / (variances + SMOOTHING * variances.mean()).sqrt()).T
    _, directions = torch.linalg.eigh(whitening @ between @ whitening.T)
    matrix = directions[:, -size:].T @ whitening
    means = {corpus: voices[rows].mean(dim=0) for corpus, rows in crops.corpora.items()}
    centre = means.pop(TYPICAL_CORPUS)
    # A network also learns which corpus it hears, and that makes strangers within one alike.
    matrix = _blind_to(torch.stack([*means.values()]) - centre, matrix)
    layer = nn.Linear(vectors.shape[-1], size)
    layer.load_state_dict({"weight": matrix, "bias": -matrix @ centre})
    return layer


def _blind_to(offsets: Tensor, matrix: Tensor) -> Tensor:
    """Shapes: (num_offsets, inputs), (size, inputs) -> (size, inputs)."""
    axes, _ = torch.linalg.qr(matrix @ offsets.T)
    return matrix - axes @ axes.T @ matrix
