"""A surrogate fitted to a campaign's records, and the scores that BoTorch gives its predictions."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import ndtr
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits
from torch import Tensor

from jobflow_chromo.learn.descriptions import descriptions
from jobflow_chromo.learn.fitted_model import FittedModel
from jobflow_chromo.learn.labels import labels_of
from jobflow_chromo.learn.proxies import Proxy
from jobflow_chromo.learn.target_window import TargetWindow
from jobflow_chromo.schemas.campaign import INTERVAL_SPREADS, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Objective, Predictor, Space, Surrogate

Features = NDArray[np.float32]

_SAMPLE = 2000


class _Predicted(FittedModel):
    """A model whose input is a prediction already made, so that acquisitions can share one."""

    def forward(self, packed: Tensor) -> tuple[Tensor, ...]:
        return packed.unflatten(1, (2, -1, self.num_outputs)).permute(1, 2, 0, 3).unbind()

    @staticmethod
    def pack(moments: Tensor) -> Tensor:
        """Turn 2 × member × candidate × property into BoTorch's candidate × 1 × input."""
        return moments.permute(2, 0, 1, 3).flatten(1)[:, None]


class Forecast:
    """What the records say of any candidate. Its methods take rows of the space's features.

    Attributes
    ----------
    rows, taken
        The records' features, and the indices of those that are members of the space.
    labels
        What the surrogate is fitted to. A property without two different values is left out, and
        is predicted alike for every candidate.
    """

    def __init__(
        self,
        space: Space,
        records: Sequence[Record],
        surrogate: Surrogate,
        objective: Objective,
        requirements: Sequence[str] = (),
        proxies: Sequence[Proxy] = (),
        device: str = "cpu",
    ) -> None:
        space = surrogate.view(space) if hasattr(surrogate, "view") else space
        self.space, self._surrogate, self._objective = space, surrogate, objective
        self._device = open_device(device)
        drawn = np.random.default_rng(0).choice(len(space), min(_SAMPLE, len(space)), False)
        self._sample = space.features(drawn)
        scaler = StandardScaler().fit(self._sample)
        self._centre, self._scale = np.array([scaler.mean_, scaler.scale_], dtype=np.float32)
        unscaled = list(getattr(space, "unscaled", ()))
        self._centre[unscaled], self._scale[unscaled] = 0, 1
        self._known = [record.properties for record in records]
        self.rows, self.taken = locate(space, records)
        wanted, known = list(objective.zone), getattr(surrogate, "knows", ())
        self.labels = labels_of(records, wanted, requirements, proxies, self._device, known)

    @property
    def properties(self) -> list[str]:
        """Those of the objective's properties that can be learnt yet."""
        return [name for name in self.labels.names if name not in self.labels.flags]

    def standardized(self, rows: Features) -> Features:
        """Scale features by their spread over the space."""
        return (rows - self._centre) / self._scale

    @cached_property
    def model(self) -> Predictor:
        """The fitted surrogate, whose outputs are the `labels`' names."""
        # One thread is faster on these small matrices, and makes the fit repeatable.
        with threadpool_limits(1):
            features, sample = self._tensor(self.rows), self._tensor(self._sample)
            return self._surrogate.fit(features, self.labels, sample)

    def _tensor(self, rows: Features) -> Tensor:
        return torch.from_numpy(self.standardized(rows)).to(self._device)

    @torch.no_grad()
    def moments(self, rows: Features) -> Tensor:
        """Return mean and spread, as 2 × member × candidate × the `labels`' names."""
        return torch.stack(self.model(self._tensor(rows)))

    def score(self, moments: Tensor, objective: Objective | None = None) -> NDArray[np.float64]:
        """Return the log of the acquisition function times the chance that each condition holds."""
        objective, names, flags = objective or self._objective, self.labels.names, self.labels.flags
        columns = []
        for name, (low, high) in objective.zone.items():
            if name in names:
                columns.append(moments[..., names.index(name)])
            else:
                alike = moments.new_tensor([high if low is None else low, 1])
                columns.append(alike[:, None, None].expand(moments.shape[:3]))
        score = self._acquire(objective, torch.stack(columns, dim=-1))
        if flags:
            above_zero = TargetWindow(**dict.fromkeys(flags, (0.0, None)))
            score += self._acquire(above_zero, moments[..., -len(flags) :])
        return score.cpu().numpy()

    def described(self, rows: Features) -> list[dict[str, float]]:
        """Give each property with its 90% interval, each condition's probability, and the score.

        They are those of the members' mean. Its errors are nearly alike, so they don't average out.
        """
        moments, columns = self.moments(rows), {}
        for name, (mean, spread) in zip(
            self.labels.names, moments.mean(dim=1).permute(2, 0, 1).cpu().numpy(), strict=True
        ):
            if name in self.labels.flags:
                columns[f"{name}_probability"] = ndtr(mean / spread)
            else:
                reach = INTERVAL_SPREADS * spread
                columns |= {name: mean, f"{name}_low": mean - reach, f"{name}_high": mean + reach}
        table = np.column_stack([*columns.values(), np.exp(self.score(moments))]).tolist()
        return [dict(zip([*columns, "score"], row, strict=True)) for row in table]

    def _acquire(self, objective: Objective, moments: Tensor) -> Tensor:
        acquisition = objective.acquisition(_Predicted(moments.shape[-1]), self._known)
        return acquisition(_Predicted.pack(moments))


def locate(space: Space, records: Sequence[Record]) -> tuple[Features, NDArray[np.int64]]:
    """Return the records' features, and the indices of those that are members of the space."""
    indices = np.array([record.pick.index for record in records], dtype=np.int64)
    rows = space.features(indices.clip(0))
    given = np.flatnonzero(indices < 0).tolist()
    found = descriptions(space, [records[place].pick.smiles for place in given]) if given else []
    for place, one in zip(given, found, strict=True):
        if isinstance(one, InputError):
            raise one
        indices[place], rows[place] = -1 if one[0] is None else one[0], one[1]
    return rows, np.unique(indices[indices >= 0])


def open_device(name: str) -> torch.device:
    """Return a torch device that works here, in double precision too."""
    try:
        probe = torch.ones(1, dtype=torch.double, device=name)
        probe.item()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(f"the device {name!r} can't be used here: {cause}") from None
    return probe.device
