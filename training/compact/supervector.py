"""How far a voice lies from the average one in each of a few kinds of sound.

Alone it is weaker than a network. But it never learns who the training speakers are, so it keeps
detail that they did not need, and it errs on other pairs of voices.
"""

import numpy as np
import torch
from scipy import fft
from torch import Tensor, nn
from torch.nn import functional

from app.engines.classic.densities import Gaussians
from app.engines.classic.mixture import fit_mixture
from app.features.filterbank import NUM_BANDS

NUM_CEPSTRA = 40
NUM_DELTAS = 16
NUM_SOUNDS = 16
# The first cepstra and the deltas say which sound it is. The finer ones say more of who makes it.
NUM_COARSE = NUM_DELTAS + 13
RARE_SHARE = 0.02  # a sound that fills this much of the speech counts for half
FITTED_EVERY = 8  # frames


class Cepstra(nn.Module):
    """Deltas, then cepstra, of every other frame. Each has unit variance over the crop."""

    def __init__(self) -> None:
        super().__init__()
        cosines = fft.dct(np.eye(NUM_BANDS, dtype=np.float32), norm="ortho")[:, :NUM_CEPSTRA]
        self.cosines = nn.Buffer(torch.tensor(cosines))

    def forward(self, x: Tensor) -> Tensor:
        cepstra = x[:, ::2] @ self.cosines
        deltas = cepstra[:, 2:, :NUM_DELTAS] - cepstra[:, :-2, :NUM_DELTAS]
        both = torch.cat([deltas, cepstra[:, 1:-1]], dim=-1)
        return both / ((both * both).mean(dim=1, keepdim=True) + 1e-4).sqrt()


class Supervector(nn.Module):
    """Shapes: (batch, frames, NUM_BANDS) -> (batch, NUM_SOUNDS * (NUM_DELTAS + NUM_CEPSTRA))."""

    def __init__(self, crops: Tensor) -> None:
        """Fit a Gaussian mixture to the crops: each component is a kind of sound."""
        super().__init__()
        self.cepstra = Cepstra()
        frames = self.cepstra(crops).flatten(0, 1)[::FITTED_EVERY]
        mixture = fit_mixture(frames[:, :NUM_COARSE].numpy(), Gaussians, NUM_SOUNDS)
        coefficients = torch.from_numpy(mixture.coefficients())
        self.likelihoods = nn.Linear(2 * NUM_COARSE, NUM_SOUNDS).requires_grad_(False)
        self.likelihoods.load_state_dict(
            {"bias": coefficients[:, 0], "weight": coefficients[:, 1:]}
        )
        shares = self._shares(frames)
        averages = (shares / shares.sum(dim=0)).T
        self.centres = nn.Buffer(averages @ frames)
        variances = averages @ frames**2 - self.centres**2
        self.scales = nn.Buffer((shares.mean(dim=0)[:, None] / variances).sqrt())

    def forward(self, x: Tensor) -> Tensor:
        frames = self.cepstra(x)
        shares = self._shares(frames).transpose(1, 2) / frames.shape[1]
        heard = shares.sum(dim=-1, keepdim=True)
        offsets = (shares @ frames - heard * self.centres) / (heard + RARE_SHARE)
        return functional.normalize((offsets * self.scales).flatten(1))

    def _shares(self, frames: Tensor) -> Tensor:
        coarse = frames[..., :NUM_COARSE]
        return self.likelihoods(torch.cat([coarse, coarse * coarse], dim=-1)).softmax(dim=-1)
