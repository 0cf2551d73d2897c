"""The networks behind `NetworkSurrogate`, trained as in Duan et al."""

import copy
import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise

import numpy as np
import torch
from scipy.optimize import minimize
from torch import Tensor, nn

from jobflow_chromo.learn.fitted_model import FittedModel
from jobflow_chromo.schemas.protocols import COMPUTED, Labels

_FINE_TUNING_RATE = 1e-5
_PATIENCE_EPOCHS = 50
_BATCH = 128
_NEIGHBOURS = 10
_VERDICT_SPREAD = 1e-2
"""Of a classifier's logit: so small that its verdict is a filter."""


@dataclass(frozen=True)
class _Examples:
    """The records that have one label. Every fifth is kept for validation."""

    x: Tensor = field(compare=False)
    y: Tensor = field(compare=False)
    is_flag: bool
    digest: bytes

    def part(self, validation: bool) -> tuple[Tensor, Tensor]:
        if len(self.y) < 5:
            return self.x, self.y
        rows = (torch.arange(len(self.y), device=self.y.device) % 5 == 4) == validation
        return self.x[rows], self.y[rows]


@dataclass(frozen=True)
class _Settings:
    layers: int
    width: int
    dropout: float
    rate: float
    decay: float


class _Network(nn.Module):
    def __init__(self, examples: _Examples, settings: _Settings) -> None:
        super().__init__()
        self.settings, self.loss = settings, np.inf
        self.body = nn.Sequential()
        for sizes in pairwise([examples.x.shape[1], *[settings.width] * settings.layers]):
            self.body.extend([nn.Linear(*sizes), nn.BatchNorm1d(sizes[1]), nn.ReLU()])
            self.body.append(nn.Dropout(settings.dropout))
        self.head = nn.Linear(settings.width, 1)
        self.centre = 0.0 if examples.is_flag else float(examples.y.mean())
        self.scale = 1.0 if examples.is_flag else float(examples.y.std())
        self.to(examples.x.device)

    def output(self, latent: Tensor) -> Tensor:
        return self.centre + self.scale * self.head(latent)[:, 0]

    def learn(self, examples: _Examples, rate: float, max_epochs: int) -> _Network:
        """Train with Adam, and keep the weights of the best epoch on the validation records."""

        def loss(x: Tensor, y: Tensor) -> Tensor:
            predicted = self.output(self.body(x))
            if examples.is_flag:
                return nn.functional.softplus(-y * predicted).mean()
            return ((predicted - y) / self.scale).square().mean()

        decay, (x, y), held_out = self.settings.decay, examples.part(False), examples.part(True)
        optimizer = torch.optim.Adam(self.parameters(), rate, weight_decay=decay, fused=True)
        self.loss, best_epoch, best = np.inf, 0, self.state_dict()
        for epoch in range(max_epochs):
            self.train()
            for batch in torch.randperm(len(y)).tensor_split(-(-len(y) // _BATCH)):
                optimizer.zero_grad()
                loss(x[batch], y[batch]).backward()
                optimizer.step()
            self.eval()
            with torch.no_grad():
                score = float(loss(*held_out))
            if score < self.loss:
                self.loss, best_epoch = score, epoch
                best = {name: value.clone() for name, value in self.state_dict().items()}
            elif epoch > best_epoch + _PATIENCE_EPOCHS:
                break
        self.load_state_dict(best)
        return self


@lru_cache(maxsize=256)
def _trained(
    examples: _Examples, start: _Network | None, rate: float | None, trials: int, max_epochs: int
) -> _Network:
    """Train a copy of `start` on, or else the best of some random settings from scratch.

    Nothing is stored between generations, so each fit repeats the earlier ones unless they are
    still in this process's cache.
    """
    with torch.random.fork_rng(), torch.enable_grad():
        torch.manual_seed(0)
        if start is not None:
            return copy.deepcopy(start).learn(examples, rate or start.settings.rate, max_epochs)
        rng = np.random.default_rng(0)
        grid = ((2, 3), (64, 128, 256), (0.0, 0.1, 0.3), (3e-4, 1e-3, 3e-3), (0.0, 1e-4, 1e-2))
        tried = [_Settings(*(rng.choice(values).item() for values in grid)) for _ in range(trials)]
        networks = (_Network(examples, one).learn(examples, one.rate, max_epochs) for one in tried)
        return min(networks, key=lambda network: network.loss)


class _Calibrated:
    """A network whose variance is linear in the distance to its training set in latent space.

    That is the model of Janet et al., doi:10.1039/c9sc02298h, fitted on the validation records.
    """

    @torch.no_grad()
    def __init__(self, network: _Network, examples: _Examples) -> None:
        self._network, self._is_flag = network, examples.is_flag
        self._known = network.body(examples.part(False)[0])
        x, y = examples.part(True)
        latent = network.body(x)
        distances = self._distance(latent).cpu().numpy()
        squares = (network.output(latent) - y).square().cpu().numpy() + 1e-6 * network.scale**2

        def surprise(logs: np.ndarray) -> float:
            variances = np.exp(logs[0]) + np.exp(logs[1]) * distances
            return float(np.mean(squares / variances + np.log(variances)))

        start = np.log(squares.mean() / 2 / np.array([1, distances.mean() + 1e-9], dtype=float))
        bounds = [(value - 10, value + 10) for value in start]
        self._floor, self._slope = np.exp(minimize(surprise, start, bounds=bounds).x).tolist()

    def _distance(self, latent: Tensor) -> Tensor:
        count = min(_NEIGHBOURS, len(self._known))
        return torch.cdist(latent, self._known).topk(count, largest=False).values.mean(1)

    def __call__(self, features: Tensor) -> Tensor:
        latent = self._network.body(features)
        mean = self._network.output(latent)
        if self._is_flag:
            return torch.stack([mean, torch.full_like(mean, _VERDICT_SPREAD)])
        return torch.stack([mean, (self._floor + self._slope * self._distance(latent)).sqrt()])


class Networks(FittedModel):
    """A classifier for each requirement, and a regressor for each property and functional.

    Hyperparameters are tuned on generation 0. Every other functional's network starts from the
    first one's weights, and each later generation only fine-tunes. Failures are not modelled.
    """

    def __init__(self, features: Tensor, labels: Labels, trials: int, max_epochs: int) -> None:
        super().__init__(len(labels.names))
        self._columns: list[list[_Calibrated]] = []
        for name, values in zip(labels.names, labels.values.T, strict=True):
            members = () if name == COMPUTED else labels.members.get(name, values[:, None]).T
            first, column = None, []
            for member in members:
                history = _history(features, member, labels.generations, name in labels.flags)
                if not history:
                    continue
                network = _trained(history[0], first, None, trials, max_epochs)
                first = first or network
                for examples in history[1:]:
                    network = _trained(examples, network, _FINE_TUNING_RATE, trials, max_epochs)
                column.append(_Calibrated(network, history[-1]))
            self._columns.append(column)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return mean and spread; a property with one network is alike in all members."""
        certain = features.new_tensor([1, _VERDICT_SPREAD]).expand(1, len(features), 2).mT
        columns = [
            torch.stack([network(features) for network in column]) if column else certain
            for column in self._columns
        ]
        count = max(map(len, columns))
        moments = torch.stack([one[torch.arange(count) % len(one)] for one in columns], dim=-1)
        return moments[:, 0].double(), moments[:, 1].double()


def _history(features: Tensor, values: Tensor, generations: Tensor, flag: bool) -> list[_Examples]:
    """List what was known after each generation, from the first with two different values."""
    history = []
    for generation in generations[~values.isnan()].unique():
        rows = (generations <= generation) & ~values.isnan()
        x, y = features[rows], values[rows].float()
        if len(y.unique()) > 1:
            digest = hashlib.sha256(torch.column_stack([x, y]).cpu().numpy().tobytes())
            digest.update(str(x.device).encode())
            history.append(_Examples(x, y, flag, digest.digest()))
    return history
