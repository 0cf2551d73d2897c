"""The optimiser of the networks that are trained from scratch."""

from collections.abc import Iterable

import numpy as np
import torch
from torch import Tensor, nn


class Muon:
    """Muon (Jordan et al., 2024) on the matrices of a network's `inner` parts, AdamW on the rest.

    PyTorch's own Muon works in bfloat16, which takes nine times as long on a processor with AVX2.
    """

    def __init__(self, network: nn.Module, inner: Iterable[nn.Module]) -> None:
        self._matrices = [one for part in inner for one in part.parameters() if one.ndim == 2]
        self._momenta = [torch.zeros_like(one) for one in self._matrices]
        rest = [p for p in network.parameters() if all(p is not one for one in self._matrices)]
        self._adam, self._network = torch.optim.AdamW(rest, fused=True), network

    def step(self, loss: Tensor, progress: float) -> None:
        """Descend. As `progress` goes from 0 to 1, the rate rises briefly and then falls."""
        self._network.zero_grad()
        loss.backward()
        rate = float(np.interp(progress, [0, 0.04, 1], [0.05, 1, 0.01]))
        self._adam.param_groups[0]["lr"] = 3e-3 * rate
        self._adam.step()
        with torch.no_grad():
            for matrix, momentum in zip(self._matrices, self._momenta, strict=True):
                assert matrix.grad is not None
                update = matrix.grad.lerp(momentum.lerp_(matrix.grad, 0.05), 0.95)
                tall = len(update) > update.shape[1]
                update = _orthogonal(update.T).T if tall else _orthogonal(update)
                scale = max(len(update) / update.shape[1], 1) ** 0.5
                matrix.mul_(1 - 5e-4 * rate).sub_(update, alpha=0.012 * rate * scale)


def _orthogonal(wide: Tensor) -> Tensor:
    """Take Newton–Schulz steps towards the nearest matrix with orthonormal rows."""
    wide = wide / (wide.norm() + 1e-9)
    for _ in range(5):
        gram = wide @ wide.T
        wide = 3.4445 * wide + (2.0315 * gram @ gram - 4.775 * gram) @ wide
    return wide
