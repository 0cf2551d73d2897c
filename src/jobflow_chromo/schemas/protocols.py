"""The parts that the campaign loop is made of. Each must also be MSONable."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    import numpy as np
    from botorch.acquisition import AcquisitionFunction
    from botorch.models.model import Model
    from jobflow import Flow, Job
    from numpy.typing import NDArray
    from torch import Tensor

    from jobflow_chromo.schemas.campaign import Bounds, Pick, Record
    from jobflow_chromo.schemas.records import Candidate

    Properties = Mapping[str, bool | int | float | None]


COMPUTED = "computed"
"""The name of the label that says whether a candidate's evaluation worked."""


class Space(Protocol):
    """A recipe for a set of candidates, which never lists them.

    It may also have:

    - ``describe(smiles)``, which gives any candidate's index, or None, and its features; earlier
      results and predictions need it, or else ``describe_all(smiles)``, which gives a list of
      those, with an `InputError` for each SMILES that is no candidate;
    - ``children(parents)``, the indices of the members derived from those of an earlier stage;
    - ``unscaled``, the columns of its features that aren't to be standardised;
    - ``propose(known, parents, rng)``, the indices to score in this generation, or None for all,
      given the records' SMILES and the best ones' indices.
    """

    def __len__(self) -> int: ...

    def candidate(self, index: int) -> Candidate:
        """Decode one member."""

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Describe members, shaped candidate × feature."""


@runtime_checkable
class LearningSpace(Protocol):
    """A space that invents its members, all of which are then evaluated.

    Its state is bytes, which the store keeps; None before it has learnt anything. The same
    arguments must give the same results, so that a state that is lost can be made again.
    """

    def update(self, state: bytes | None, records: Sequence[Record], seed: int) -> bytes:
        """Return the state that has learnt from all records so far."""

    def draw(
        self, state: bytes | None, count: int, records: Sequence[Record], seed: int
    ) -> tuple[list[Pick], dict[str, float]]:
        """Take that many samples. Return those that have no record, and statistics of all."""


class Evaluator(Protocol):
    """What measures a candidate.

    It may also have:

    - ``requirements``, the names of true-or-false properties that must be true of a hit;
    - ``follow_up(evaluation)``, which makes a Flow to run on each of the best leads;
    - ``can_confirm(evaluation)``, which says whether a hit that is no lead gets a follow-up too;
    - ``measure(smiles)``, which gives a list's evaluations at once, as its Flows would;
    - ``with_limits(limits)``, a copy that screens out a candidate with a property outside its
      range, and ``proxies``, the cheap properties that foretell the others;
    - ``expected_cpu_s(smiles)``, the least and the most that a candidate should cost.
    """

    def make(self, smiles: str, /) -> Flow | Job:
        """Make a Flow whose output is an `Evaluation`."""


class Labels(NamedTuple):
    """What is known of each record.

    Attributes
    ----------
    names, flags
        The properties, and the last few of them, which are true or false. Those come as +1 or −1,
        and count as true where predicted above 0.
    values, doubts
        Record × property, NaN where missing; and the standard error of a value that is estimated.
    members
        For a property that is a mean over functionals: record × functional, B3LYP first.
    generations
        Each record's.
    """

    names: list[str]
    flags: list[str]
    values: Tensor
    doubts: Tensor
    members: dict[str, Tensor]
    generations: Tensor


class Predictor(Protocol):
    """A fitted surrogate."""

    def __call__(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Return mean and spread, each shaped member × candidate × property."""


class Surrogate(Protocol):
    """A recipe for a model of the properties.

    It may also have:

    - ``knows``, the properties that it predicts without any record;
    - ``view(space)``, the space with the features that it wants.
    """

    def fit(self, features: Tensor, labels: Labels, sample: Tensor) -> Predictor:
        """Fit to standardised features, record × feature, on their device.

        `sample` has the features of random members of the space.
        """


class Objective(Protocol):
    """What is wanted.

    It may also have:

    - ``derived(properties)``, further properties to keep with each record, such as a score;
    - ``needs``, the properties that it is computed from, if they are not those of `zone`;
    - ``gives_probability``, which is true if its acquisition function is the chance of a hit.
    """

    @property
    def zone(self) -> dict[str, Bounds]:
        """The properties that matter, each with the range outside which there is no hit."""

    def is_hit(self, properties: Properties) -> bool:
        """Say whether measured properties meet the objective."""

    def acquisition(self, model: Model, known: Sequence[Properties]) -> AcquisitionFunction:
        """Make the function, in logs, for a model of the properties of `zone` and the records."""

    def best(self, hits: Sequence[Properties]) -> list[int]:
        """Return the places of the hits that deserve a follow-up."""
