"""The network of app/audio/vad.py in torch, run on every second frame."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from app.audio.vad import DILATIONS, LEVEL_RADIUS, LEVEL_RANGE, RIPPLE_BANDS
from app.features.filterbank import NUM_BANDS
from training.detector.clips import STRIDE

CHANNELS = 32
INPUT_SCALE = 0.3


class Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.stem = nn.Linear(NUM_BANDS + RIPPLE_BANDS, CHANNELS)
        self.taps = nn.Parameter(0.6 * torch.randn(len(DILATIONS), 3, CHANNELS))
        self.mixes = nn.ModuleList(nn.Linear(CHANNELS, CHANNELS) for _ in DILATIONS)
        self.head = nn.Linear(CHANNELS, 1)

    def forward(self, filterbank: Tensor) -> Tensor:
        """Shapes: (batch, steps, NUM_BANDS) -> logits (batch, steps)."""
        radius = LEVEL_RADIUS // STRIDE
        peaks = functional.max_pool1d(filterbank.amax(2), 2 * radius + 1, 1, radius)
        levels = (filterbank - peaks[..., None]).clamp_(min=-LEVEL_RANGE).add_(LEVEL_RANGE / 2)
        ripples = levels[..., : RIPPLE_BANDS + 1].diff().abs_()
        hidden = self.stem(torch.cat([levels, ripples], 2).mul_(INPUT_SCALE))
        for dilation, (earlier, now, later), mix in zip(
            DILATIONS, self.taps, self.mixes, strict=True
        ):
            shift = dilation // STRIDE
            padded = functional.pad(hidden, (0, 0, shift, shift))
            filtered = (
                earlier * padded[:, : -2 * shift] + now * hidden + later * padded[:, 2 * shift :]
            )
            hidden = hidden + mix(filtered).relu()
        return self.head(hidden.relu())[..., 0]

    def arrays(self) -> dict[str, np.ndarray]:
        """The weights as the service reads them, shaped for channels by frames."""
        tensors = {
            "stem": self.stem.weight * INPUT_SCALE,
            "stem_bias": self.stem.bias[:, None],
            "taps": self.taps[..., None],
            "mix": torch.stack([mix.weight for mix in self.mixes]),
            "mix_bias": torch.stack([mix.bias for mix in self.mixes])[..., None],
            "head": self.head.weight[0],
            "head_bias": self.head.bias,
        }
        return {name: tensor.detach().numpy() for name, tensor in tensors.items()}
