"""The objective of landing inside a window on each of several properties."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from monty.json import MSONable

from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from collections.abc import Sequence

    from botorch.acquisition import AcquisitionFunction
    from botorch.models.model import Model

    from jobflow_chromo.schemas.campaign import Bounds
    from jobflow_chromo.schemas.protocols import Properties


class TargetWindow(MSONable):
    """Want each named property between two bounds, as in ``TargetWindow(gap_ev=(1.5, 3.5))``.

    The acquisition function is the probability of improvement of Duan et al., JACS Au,
    doi:10.1021/jacsau.2c00547: the product over properties of Φ((high − μ)/σ) − Φ((low − μ)/σ).

    Parameters
    ----------
    **windows
        The lowest and highest wanted value of each property. None leaves one side open.
    """

    gives_probability = True

    def __init__(self, **windows: Bounds) -> None:
        if not windows:
            raise InputError("a target window needs at least one property")
        self.zone: dict[str, Bounds] = {}
        for name, (low, high) in sorted(windows.items()):
            if low is None and high is None:
                raise InputError(f"the window on {name} has no bound")
            if low is not None and high is not None and not low < high:
                raise InputError(f"the window on {name} is empty: {low} is not below {high}")
            self.zone[name] = (low, high)

    def __repr__(self) -> str:
        return f"TargetWindow({', '.join(f'{k}={v}' for k, v in self.zone.items())})"

    def __eq__(self, other: object) -> bool:
        return isinstance(other, TargetWindow) and self.zone == other.zone

    def as_dict(self) -> dict[str, Any]:
        """Serialise, with each property as a key of its own."""
        return super().as_dict() | {name: list(bounds) for name, bounds in self.zone.items()}

    def is_hit(self, properties: Properties) -> bool:
        """Say whether every property is known and inside its window, bounds included."""
        return all(
            (value := properties.get(name)) is not None
            and (low is None or value >= low)
            and (high is None or value <= high)
            for name, (low, high) in self.zone.items()
        )

    def acquisition(self, model: Model, known: Sequence[Properties]) -> AcquisitionFunction:
        """Make the log probability of being inside every window."""
        from botorch.acquisition.analytic import LogProbabilityOfFeasibility

        return LogProbabilityOfFeasibility(model, dict(enumerate(self.zone.values())))

    def best(self, hits: Sequence[Properties]) -> list[int]:
        """Return the Pareto front: lower is better, unless a window is open above."""
        import torch
        from botorch.utils.multi_objective.pareto import is_non_dominated

        if not hits:
            return []
        values = torch.tensor(
            [[hit[name] for name in self.zone] for hit in hits], dtype=torch.double
        )
        signs = torch.tensor([1 if high is None else -1 for _, high in self.zone.values()])
        return is_non_dominated(values * signs, deduplicate=False).nonzero().flatten().tolist()
