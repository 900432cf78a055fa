"""A last linear step that centres the embeddings and damps what varies within a voice."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from app.features.filterbank import NUM_BANDS
from training.compact import microphones
from training.compact.examples import Examples
from training.compact.network import EMBEDDING_SIZE, Network

# Adults reading sentences are the nearest thing to what the service hears.
TYPICAL_CORPUS = "libri"
CROPS_PER_VOICE = 16
CROP_FRAMES = 300
# Mean variances added in every direction. Full whitening suits only the voices it was fitted on.
SMOOTHING = 1
BETWEEN_WEIGHT = 0.1  # also damps the few directions, such as pitch, in which most voices differ
RIPPLE = 0.6  # 2.6 dB from band to band, as a real room colours a voice


@torch.no_grad()
def typical_embeddings(network: Network, examples: Examples, rng: Generator) -> Tensor:
    """Shape: (num_voices, CROPS_PER_VOICE, EMBEDDING_SIZE)."""
    embeddings = []
    for voice, corpus in zip(examples.voices, examples.corpora, strict=True):
        if corpus == TYPICAL_CORPUS:
            crops = [examples.degraded(voice, 1, CROP_FRAMES, rng) for _ in range(CROPS_PER_VOICE)]
            ripples = rng.normal(0, RIPPLE, (CROPS_PER_VOICE, 1, NUM_BANDS)).astype(np.float32)
            colours = microphones.responses(examples.spectrum_pairs(CROPS_PER_VOICE, rng), rng)
            embeddings.append(network(torch.from_numpy(np.stack(crops) + colours + ripples)))
    return torch.stack(embeddings)


def whitening(embeddings: Tensor) -> nn.Linear:
    deviations = embeddings - embeddings.mean(dim=1, keepdim=True)
    within, overall = (rows.flatten(0, 1).T.cov() for rows in (deviations, embeddings))
    variances, axes = torch.linalg.eigh(within + BETWEEN_WEIGHT * overall)
    matrix = (axes / (variances + SMOOTHING * variances.mean()).sqrt()).T
    layer = nn.Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
    layer.load_state_dict({"weight": matrix, "bias": -matrix @ embeddings.mean(dim=(0, 1))})
    return layer
