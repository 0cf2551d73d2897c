"""What a way of training an absorption model must provide."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from jobflow_chromo.learn.sizes import Sizes

if TYPE_CHECKING:
    from jobflow_chromo.chem.dyes import Floats
    from jobflow_chromo.learn.absorption.training_set import TrainingSet
    from jobflow_chromo.learn.archive import Part
    from jobflow_chromo.learn.dye_network import Examples


class Guesses(NamedTuple):
    """For each row a logarithm of eV, and how far the model's halves are apart on it."""

    energy: Floats
    discord: Floats


type Predict = Callable[[list[str], Examples, Sequence[str]], Guesses]
"""Takes distinct dyes' SMILES, their description with the rows, and each row's solvent."""


@dataclass
class Recipe(Sizes, ABC):
    """Steps that each make a part.

    The last step's part has ``importances``, and the `Guesses` for ``_rows`` that its makers had
    not seen, as ``_energy`` and ``_discord``. Keys that start with ``_`` stay out of the model.

    If the model's errors on training dyes are to correct its guesses for their neighbours, the part
    also has energies for all rows: ``_fitted``, the model's own, without and then with computed
    values as inputs; and ``_fitted_by_fold``, those of the makers that left each fold out.
    """

    @abstractmethod
    def steps(self, tables: int) -> dict[str, list[str]]:
        """Name the steps, in order and each with those that it needs, for so many computed tables.

        Any may need ``dyes``, the described dyes of the training set.
        """

    @abstractmethod
    def fit(self, step: str, data: TrainingSet, parts: Mapping[str, Part], threads: int) -> Part:
        """Make one step's part."""

    @abstractmethod
    def predictor(self, parts: Mapping[str, Part]) -> Predict:
        """Load the model."""
