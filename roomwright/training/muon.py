"""Muon for hidden weight matrices. torch's own skips kernels, and insists on bfloat16, which many CPUs emulate."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor


def orthogonalised(matrix: Tensor) -> Tensor:
    """The matrix with every singular value near 1, by Keller Jordan's quintic Newton-Schulz iteration."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    matrix = matrix / (matrix.square().sum().sqrt() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = torch.addmm(matrix, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), matrix, beta=3.4445)
    return matrix


class Muon(torch.optim.Optimizer):
    """Steps are scaled to the size of AdamW's, so that both can share a learning rate."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float, precision: torch.dtype) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})
        self.precision = precision

    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is None:
                    continue
                momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
                momentum.lerp_(weight.grad, 0.07)
                update = orthogonalised(weight.grad.lerp(momentum, 0.93).flatten(1).to(self.precision))
                weight.data.mul_(1 - group["lr"] * group["weight_decay"])
                weight.data.add_(update.reshape(weight.shape), alpha=-0.2 * group["lr"] * max(update.shape) ** 0.5)
