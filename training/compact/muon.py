"""Muon (Jordan and others, 2024): momentum whose update to each matrix is made orthogonal."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.9


def orthogonalised(matrix: Tensor) -> Tensor:
    """Push every singular value towards 1 by Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    x = (matrix / (matrix.norm() + 1e-7)).bfloat16().contiguous()
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


class Muon(torch.optim.Optimizer):
    """Unlike torch's own, it also takes convolution kernels."""

    def __init__(self, weights: Iterable[Tensor], *, lr: float, weight_decay: float) -> None:
        super().__init__(weights, {"lr": lr, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self) -> None:
        for group in self.param_groups:
            for weight in group["params"]:
                velocity = self.state[weight].setdefault("velocity", torch.zeros_like(weight))
                velocity.lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalised(weight.grad.lerp(velocity, MOMENTUM).flatten(1))
                # Steps as large as AdamW's, so that both can share a learning rate.
                scale = 0.2 * max(update.shape) ** 0.5
                weight.mul_(1 - group["lr"] * group["weight_decay"])
                weight.add_(update.reshape(weight.shape), alpha=-group["lr"] * scale)
