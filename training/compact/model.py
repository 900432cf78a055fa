"""The whole of `compact`: networks that learned apart, and a supervector, side by side."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from training.compact.backend import Crops, projection
from training.compact.network import Network
from training.compact.supervector import Supervector

NETWORKS_SIZE = 192
SUPERVECTOR_SIZE = 320
SUPERVECTOR_WEIGHT = 0.7  # a third of each score


class Ensemble(nn.ModuleList):
    def forward(self, x: Tensor) -> Tensor:
        return torch.cat([network(x) for network in self], dim=-1)


class Model(nn.Module):
    """Shapes: (batch, frames, NUM_BANDS) -> (batch, NETWORKS_SIZE + SUPERVECTOR_SIZE)."""

    @torch.no_grad()
    def __init__(self, networks: list[Network], crops: Crops) -> None:
        super().__init__()
        self.networks = Ensemble(networks)
        self.supervector = Supervector(crops.features[:, :2].flatten(0, 1))
        self.from_networks = projection(self.networks, crops, NETWORKS_SIZE)
        self.from_supervector = projection(self.supervector, crops, SUPERVECTOR_SIZE)

    def forward(self, x: Tensor) -> Tensor:
        learned = functional.normalize(self.from_networks(self.networks(x)))
        measured = functional.normalize(self.from_supervector(self.supervector(x)))
        return torch.cat([learned, SUPERVECTOR_WEIGHT * measured], dim=-1)
