"""A last linear step that centres and gently whitens the embeddings, for plain cosine scoring."""

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn

from training.compact.examples import Examples
from training.compact.network import EMBEDDING_SIZE, Network

# Adults reading sentences are the nearest thing to what the service hears.
TYPICAL_CORPUS = "libri"
CROPS_PER_VOICE = 16
CROP_FRAMES = 300
# Mean variances added in every direction. Full whitening suits only the voices it was fitted on.
SMOOTHING = 8


@torch.no_grad()
def typical_embeddings(network: Network, examples: Examples, rng: Generator) -> Tensor:
    """Shape: (num_crops, EMBEDDING_SIZE)."""
    embeddings = []
    for voice, corpus in zip(examples.voices, examples.corpora, strict=True):
        if corpus == TYPICAL_CORPUS:
            crops = [examples.degraded(voice, 1, CROP_FRAMES, rng) for _ in range(CROPS_PER_VOICE)]
            embeddings.append(network(torch.from_numpy(np.stack(crops))))
    return torch.cat(embeddings)


def whitening(embeddings: Tensor) -> nn.Linear:
    variances, axes = torch.linalg.eigh(embeddings.T.cov())
    matrix = (axes / (variances + SMOOTHING * variances.mean()).sqrt()).T
    layer = nn.Linear(EMBEDDING_SIZE, EMBEDDING_SIZE)
    layer.load_state_dict({"weight": matrix, "bias": -matrix @ embeddings.mean(dim=0)})
    return layer
