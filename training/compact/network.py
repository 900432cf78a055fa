"""The network. Every tensor is channel-last, so that layers over time are plain matrix products."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.features.filterbank import NUM_BANDS

STEM_CHANNELS = 32
CHANNELS = 224
POOLED_CHANNELS = 448
DILATIONS = (1, 2, 3)
EMBEDDING_SIZE = 192


class Dense(nn.Module):
    """A matrix product and a batch norm. Shapes: (..., inputs) -> (..., outputs)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(x).flatten(0, -2)).unflatten(0, x.shape[:-1])


class Convolution(nn.Module):
    """A convolution over time and frequency, and a batch norm."""

    def __init__(self, inputs: int, outputs: int, size: int, stride: tuple[int, int]) -> None:
        super().__init__()
        self.linear = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, x: Tensor) -> Tensor:
        return self.norm(self.linear(x))


class Stem(nn.Module):
    """Local patterns. Shapes: (batch, frames, NUM_BANDS) -> (batch, frames / 4, CHANNELS)."""

    def __init__(self) -> None:
        super().__init__()
        width = STEM_CHANNELS
        self.first = Convolution(1, width, 5, (2, 2))
        self.second = Convolution(width, width, 3, (1, 2))
        self.second_residual = Convolution(width, width, 3, (1, 1))
        self.third = Convolution(width, 2 * width, 3, (2, 2))
        self.third_residual = Convolution(2 * width, 2 * width, 3, (1, 1))
        self.merge = Dense(2 * width * NUM_BANDS // 8, CHANNELS)

    def forward(self, x: Tensor) -> Tensor:
        x = self.first(x.unsqueeze(-1).permute(0, 3, 1, 2)).relu()
        x = self.second(x).relu()
        x = x + self.second_residual(x).relu()
        x = self.third(x).relu()
        x = x + self.third_residual(x).relu()
        return self.merge(x.permute(0, 2, 3, 1).flatten(2))


class Block(nn.Module):
    """A residual time-delay layer, gated by the mean over time (squeeze and excitation)."""

    def __init__(self, dilation: int) -> None:
        super().__init__()
        self.dilation = dilation
        self.delay = Dense(3 * CHANNELS, CHANNELS)
        self.mix = Dense(CHANNELS, CHANNELS)
        self.gate = nn.Sequential(
            nn.Linear(CHANNELS, 64), nn.ReLU(), nn.Linear(64, CHANNELS), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        padded = functional.pad(x, (0, 0, self.dilation, self.dilation))
        span = 2 * self.dilation
        hidden = self.delay(torch.cat([padded[:, :-span], x, padded[:, span:]], dim=-1)).relu()
        return x + self.mix(hidden) * self.gate(hidden.mean(dim=1, keepdim=True))


class Pooling(nn.Module):
    """Attentive mean and deviation. Shapes: (batch, frames, C) -> (batch, 2 C)."""

    def __init__(self) -> None:
        super().__init__()
        self.attention = nn.Sequential(
            nn.Linear(POOLED_CHANNELS, 64), nn.Tanh(), nn.Linear(64, POOLED_CHANNELS), nn.Sigmoid()
        )

    def forward(self, x: Tensor) -> Tensor:
        weights, x = self.attention(x).float(), x.float()
        total = weights.sum(dim=1) + 1e-4
        weighted = weights * x
        mean = weighted.sum(dim=1) / total
        variance = (weighted * x).sum(dim=1) / total - mean * mean
        return torch.cat([mean, (variance.relu() + 1e-4).sqrt()], dim=-1)


class Network(nn.Module):
    """Shapes: (batch, frames, NUM_BANDS) -> (batch, EMBEDDING_SIZE)."""

    def __init__(self) -> None:
        super().__init__()
        self.stem = Stem()
        self.blocks = nn.Sequential(*(Block(dilation) for dilation in DILATIONS))
        self.widen = Dense(CHANNELS, POOLED_CHANNELS)
        self.pooling = Pooling()
        self.pooled_norm = nn.BatchNorm1d(2 * POOLED_CHANNELS)
        self.embed = Dense(2 * POOLED_CHANNELS, EMBEDDING_SIZE)

    def forward(self, x: Tensor) -> Tensor:
        frames = self.widen(self.blocks(self.stem(x))).relu()
        return self.embed(self.pooled_norm(self.pooling(frames)))
