"""The parts that the campaign loop is made of. Each must also be MSONable."""

from __future__ import annotations

from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import numpy as np
    from botorch.acquisition import AcquisitionFunction
    from botorch.models.model import Model
    from jobflow import Flow, Job
    from numpy.typing import NDArray
    from torch import Tensor

    from jobflow_chromo.schemas.campaign import Bounds
    from jobflow_chromo.schemas.records import Candidate

    Properties = Mapping[str, bool | int | float | None]


class Space(Protocol):
    """A recipe for a set of candidates, which never lists them."""

    def __len__(self) -> int: ...

    def candidate(self, index: int) -> Candidate:
        """Decode one member."""

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Describe members, shaped candidate × feature."""


class Evaluator(Protocol):
    """What measures a candidate.

    It may also have:

    - ``requirements``, the names of true-or-false properties that must be true of a hit;
    - ``follow_up(evaluation)``, which makes a Flow to run on each of the best leads;
    - ``with_limits(limits)``, a copy that screens out a candidate with a property outside its
      range, and ``proxies``, the cheap properties that foretell the others;
    - ``expected_cpu_s(smiles)``, the least and the most that a candidate should cost.
    """

    def make(self, smiles: str, /) -> Flow | Job:
        """Make a Flow whose output is an `Evaluation`."""


class Predictor(Protocol):
    """A fitted surrogate."""

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return mean and spread, each shaped member × candidate × property."""


class Surrogate(Protocol):
    """A recipe for a model of the properties."""

    def fit(self, features: Tensor, labels: Tensor) -> Predictor:
        """Fit to standardised features and to labels, candidate × property, NaN where missing.

        A true-or-false property comes as +1 or −1, and counts as true where predicted above 0.
        """


class Objective(Protocol):
    """What is wanted."""

    @property
    def zone(self) -> dict[str, Bounds]:
        """The properties that matter, each with the range outside which there is no hit."""

    def is_hit(self, properties: Properties) -> bool:
        """Say whether measured properties meet the objective."""

    def acquisition(self, model: Model) -> AcquisitionFunction:
        """Make the function, in logs, for a model whose outputs are the properties of `zone`."""

    def best(self, hits: Sequence[Properties]) -> list[int]:
        """Return the places of the hits that deserve a follow-up."""
