"""The default: graph networks and boosted trees on quantum-chemical descriptors, blended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jobflow_chromo.chem.dyes import DESCRIPTOR_NAMES, FINGERPRINT_SIZE, Dyes, Floats
from jobflow_chromo.chem.solvents import SOLVENT_NAMES
from jobflow_chromo.learn.absorption.recipe import Guesses, Predict, Recipe
from jobflow_chromo.learn.absorption.training_set import FOLDS, TrainingSet
from jobflow_chromo.learn.archive import Part
from jobflow_chromo.learn.stored_model import weights_of, with_weights
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.learn.dye_network import DyeNetwork, Examples, Indices

_TREES = {
    "objective": "huber",
    "alpha": 0.06,
    "learning_rate": 0.05,
    "num_leaves": 64,
    "min_data_in_leaf": 8,
    "feature_fraction": 0.15,
    "max_bin": 63,
    "extra_trees": True,
}
_WITHHELD_SHARE = 0.3
"""Of the dyes' computed values, so that the trees learn to do without."""
_CHECKED_FOLDS = 2


@dataclass
class Stack(Recipe):
    """Each network leaves one fold out. The blend and the intervals come from the first two.

    Parameters
    ----------
    networks, width, depth, epochs
        How many `DyeNetwork` there are, their size, and how long each is trained.
    rounds
        Of boosting.
    """

    networks: int = 4
    width: int = 96
    depth: int = 4
    epochs: int = 24
    rounds: int = 3000
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.networks > FOLDS:
            raise InputError(f"networks is {self.networks}, but must be at most {FOLDS}")

    def steps(self, tables: int) -> dict[str, list[str]]:
        """Name the steps, the longest first."""
        names = [f"network {fold}" for fold in range(self.networks)]
        names += ["trees", *(f"trees {fold}" for fold in self._checked)]
        return {name: ["dyes"] for name in names} | {"blend": names}

    @property
    def _checked(self) -> range:
        return range(min(self.networks, _CHECKED_FOLDS))

    def fit(self, step: str, data: TrainingSet, parts: Mapping[str, Part], threads: int) -> Part:
        """Make one step's part."""
        kind, _, fold = step.partition(" ")
        if kind == "blend":
            return self._blend(data, parts)
        examples = data.examples(Dyes(**parts["dyes"]))
        seen, unseen = data.split(int(fold) if fold else None)
        if kind == "network":
            import torch

            torch.set_num_threads(threads)
            torch.manual_seed(FOLDS * self.seed + int(fold))
            network = self._network(data.computed.shape[1])
            network.fit(examples, seen, data.energy[seen, None], self.epochs)
            return weights_of(network) | {"_guess": network.predict(examples, unseen)[:, 0]}

        from jobflow_chromo.learn.absorption.boosting import as_part, boost

        withheld = np.random.default_rng(self.seed).random(len(data.dyes)) < _WITHHELD_SHARE
        features = _features(examples, seen)
        features[withheld[data.dye[seen]], : data.computed.shape[1]] = np.nan
        trees = boost(features, data.energy[seen], self.rounds, threads, seed=self.seed, **_TREES)
        if fold:
            return {"_guess": trees.predict(_features(examples, unseen), num_threads=threads)}
        names = [f"computed, table {place + 1}" for place in range(data.computed.shape[1])]
        names += [*DESCRIPTOR_NAMES, *(f"Morgan {bit}" for bit in range(FINGERPRINT_SIZE))]
        return as_part(trees, [*names, *(f"solvent: {name}" for name in SOLVENT_NAMES)])

    def _network(self, tables: int) -> DyeNetwork:
        from jobflow_chromo.learn.dye_network import DyeNetwork

        return DyeNetwork(self.width, self.depth, 1, tables)

    def _blend(self, data: TrainingSet, parts: Mapping[str, Part]) -> Part:
        rows = np.concatenate([data.split(fold)[1] for fold in self._checked])
        network, trees = (
            np.concatenate([parts[f"{kind} {fold}"]["_guess"] for fold in self._checked])
            for kind in ("network", "trees")
        )
        shares = np.linspace(0, 1, 21)[:, None]
        blends = shares * network + (1 - shares) * trees
        best = abs(blends - data.energy[rows]).mean(axis=1).argmin()
        return {
            "network_share": float(shares[best, 0]),
            "importances": parts["trees"]["importances"],
            "_rows": rows,
            "_energy": blends[best],
            "_discord": abs(network - trees),
        }

    def predictor(self, parts: Mapping[str, Part]) -> Predict:
        """Load the networks and the trees."""
        from jobflow_chromo.learn.absorption.boosting import from_part

        trees, share, networks = from_part(parts["trees"]), parts["blend"]["network_share"], []
        for fold in range(self.networks):
            weights = parts[f"network {fold}"]
            networks.append(
                with_weights(self._network(weights["computed_moments"].shape[1]), weights)
            )

        def predict(smiles: list[str], examples: Examples, solvents: Sequence[str]) -> Guesses:
            rows = np.arange(len(examples.dye))
            mean = np.mean([one.predict(examples, rows)[:, 0] for one in networks], axis=0)
            other = trees.predict(_features(examples, rows), num_threads=1)
            return Guesses(share * mean + (1 - share) * other, abs(mean - other))

        return predict


def _features(examples: Examples, rows: Indices) -> Floats:
    of_dyes = examples.computed, examples.dyes.descriptors, examples.dyes.fingerprints
    return np.hstack([*(one[examples.dye[rows]] for one in of_dyes), examples.solvents[rows]])
