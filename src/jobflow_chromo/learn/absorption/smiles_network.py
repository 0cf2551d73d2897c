"""The residual convolutional network of Jung, Jung and Cole, on matrices of SMILES symbols."""

import copy
import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from jobflow_chromo.chem.dyes import Floats

_STAGES = (1, 3, 4, 1)
"""How many blocks each has: one that changes the shape, and the rest identity blocks."""
_BATCH = 64


class _Block(nn.Module):
    def __init__(self, inputs: int, filters: int, stride: int) -> None:
        super().__init__()
        self.path = nn.Sequential(
            *_convolution(inputs, filters, 1, stride),
            nn.ReLU(),
            *_convolution(filters, filters, 3, 1),
            nn.ReLU(),
            *_convolution(filters, 4 * filters, 1, 1),
        )
        is_identity = inputs == 4 * filters and stride == 1
        self.skip = nn.Sequential(
            *([] if is_identity else _convolution(inputs, 4 * filters, 1, stride))
        )

    def forward(self, image: Tensor) -> Tensor:
        return (self.path(image) + self.skip(image)).relu()


class SmilesNetwork(nn.Module):
    """Gives ``32 × filters`` deep features, and a number. The paper has 64 filters."""

    def __init__(self, filters: int) -> None:
        super().__init__()
        layers, inputs = [*_convolution(1, filters, 7, 2), nn.ReLU(), nn.MaxPool2d(3, 2)], filters
        for stage, blocks in enumerate(_STAGES):
            for block in range(blocks):
                layers.append(_Block(inputs, filters << stage, 2 if stage and not block else 1))
                inputs = 4 * filters << stage
        self.body = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten())
        self.head = nn.Sequential(
            nn.Linear(inputs, 4 * filters), nn.ReLU(), nn.Linear(4 * filters, 1)
        )
        self.register_buffer("moments", torch.ones(2))
        self.to(memory_format=torch.channels_last)

    def forward(self, matrices: Tensor) -> tuple[Tensor, Tensor]:
        """Take row × feature × symbol."""
        centre, spread = self.get_buffer("moments")
        deep = self.body(matrices[:, None].to(centre))
        return deep, centre + spread * self.head(deep)[:, 0]

    @torch.no_grad()
    def outputs(self, matrices: NDArray[np.int8]) -> Floats:
        """Return each row's deep features, and last its number."""
        self.eval()
        found = [
            torch.column_stack(self(some)) for some in torch.from_numpy(matrices).split(_BATCH)
        ]
        return torch.cat(found).cpu().numpy()

    def fit(
        self,
        seen: tuple[NDArray[np.int8], Floats],
        unseen: tuple[NDArray[np.int8], Floats],
        epochs: int,
    ) -> None:
        """Minimise the squared error, and keep the epoch that does best on the unseen rows.

        It trains on a GPU if there is one.
        """
        self.to(device := "cuda" if torch.cuda.is_available() else "cpu")
        matrices, targets = (torch.from_numpy(one).to(device) for one in seen)
        self.get_buffer("moments")[:] = torch.stack([targets.mean(), targets.std() + 1e-3])
        steps = math.ceil(len(targets) / _BATCH)
        optimizer = torch.optim.Adam(self.parameters(), fused=True)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, epochs * steps + 4)
        least, best = math.inf, self.state_dict()
        for _ in range(epochs):
            self.train()
            for some in torch.randperm(len(targets)).tensor_split(steps):
                optimizer.zero_grad()
                nn.functional.mse_loss(self(matrices[some])[1], targets[some]).backward()
                optimizer.step()
                schedule.step()
            if (error := abs(self.outputs(unseen[0])[:, -1] - unseen[1]).mean()) < least:
                least, best = float(error), copy.deepcopy(self.state_dict())
        self.cpu().load_state_dict(best)


def _convolution(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
    return [
        nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False),
        nn.BatchNorm2d(outputs),
    ]
