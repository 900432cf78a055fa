"""A last linear step that lets plain cosine ignore what varies within one voice."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from training.compact.examples import Examples, varied
from training.compact.network import EMBEDDING_SIZE, Network

NUM_VOICES = 1000
CROPS_PER_VOICE = 8
CROP_FRAMES = 200
# The share of the mean variance added in every direction: training voices vary less than new ones.
SMOOTHING = 0.5


@torch.no_grad()
def embed_voices(network: Network, examples: Examples, rng: Generator) -> Tensor:
    """Shape: (NUM_VOICES, CROPS_PER_VOICE, EMBEDDING_SIZE)."""
    embeddings = []
    for index in rng.choice(len(examples.voices), NUM_VOICES, p=examples.voice_shares):
        crops = [
            varied(examples.degraded(examples.voices[index], 1, CROP_FRAMES, rng), rng)
            for _ in range(CROPS_PER_VOICE)
        ]
        embeddings.append(network(torch.from_numpy(np.stack(crops))))
    return torch.stack(embeddings)


def whitening(embeddings: Tensor) -> nn.Linear:
    """Remove the mean, then normalise the within-class covariance."""
    deviations = (embeddings - embeddings.mean(dim=1, keepdim=True)).flatten(0, 1)
    variances, axes = torch.linalg.eigh(deviations.T.cov())
    matrix = (axes / (variances + SMOOTHING * variances.mean()).sqrt()).T
    layer = nn.Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
    layer.load_state_dict({"weight": matrix, "bias": -matrix @ embeddings.mean(dim=(0, 1))})
    return layer
