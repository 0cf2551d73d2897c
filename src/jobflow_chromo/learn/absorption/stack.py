"""The default: graph networks and boosted trees on quantum-chemical descriptors, blended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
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
        seen, every = data.split(int(fold) if fold else None)[0], np.arange(len(data.dye))
        ways = replace(examples, computed=np.full_like(data.computed, np.nan)), examples
        if kind == "network":
            import torch

            torch.set_num_threads(threads)
            torch.manual_seed(FOLDS * self.seed + int(fold))
            network = self._network(data.computed.shape[1])
            network.fit(examples, seen, data.energy[seen, None], self.epochs)
            guess = np.array([network.predict(way, every)[:, 0] for way in ways])
            return weights_of(network) | {"_guess": guess}

        from jobflow_chromo.learn.absorption.boosting import as_part, boost

        withheld = np.random.default_rng(self.seed).random(len(data.dyes)) < _WITHHELD_SHARE
        features = _features(examples, seen)
        features[withheld[data.dye[seen]], : data.computed.shape[1]] = np.nan
        trees = boost(features, data.energy[seen], self.rounds, threads, seed=self.seed, **_TREES)
        guess = np.array([trees.predict(_features(w, every), num_threads=threads) for w in ways])
        if fold:
            return {"_guess": guess}
        names = [f"computed, table {place + 1}" for place in range(data.computed.shape[1])]
        names += [*DESCRIPTOR_NAMES, *(f"Morgan {bit}" for bit in range(FINGERPRINT_SIZE))]
        names += [f"solvent: {name}" for name in SOLVENT_NAMES]
        return as_part(trees, names) | {"_guess": guess}

    def _network(self, tables: int) -> DyeNetwork:
        from jobflow_chromo.learn.dye_network import DyeNetwork

        return DyeNetwork(self.width, self.depth, 1, tables)

    def _blend(self, data: TrainingSet, parts: Mapping[str, Part]) -> Part:
        rows = np.flatnonzero(np.isin(data.fold, self._checked))
        networks, others = (
            np.array([parts[f"{kind} {fold}"]["_guess"] for fold in folds])
            for kind, folds in (("network", range(self.networks)), ("trees", self._checked))
        )
        network, trees = (guesses[data.fold[rows], 1, rows] for guesses in (networks, others))
        shares = np.linspace(0, 1, 21)[:, None]
        blends = shares * network + (1 - shares) * trees
        share = shares[best := abs(blends - data.energy[rows]).mean(axis=1).argmin(), 0]
        return {
            "network_share": float(share),
            "importances": parts["trees"]["importances"],
            "_rows": rows,
            "_energy": blends[best],
            "_discord": abs(network - trees),
            "_fitted": share * networks.mean(axis=0) + (1 - share) * parts["trees"]["_guess"],
            "_fitted_by_fold": share * networks[: len(others), 1] + (1 - share) * others[:, 1],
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
