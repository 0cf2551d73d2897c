"""The multi-fidelity method of Jung, Jung and Cole, doi:10.1021/acs.jcim.3c01792."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import TYPE_CHECKING, Any

import numpy as np

from jobflow_chromo.chem.dyes import Floats
from jobflow_chromo.chem.jung_features import descriptor_names, descriptors, smiles_matrix
from jobflow_chromo.chem.solvents import SOLVENT_NAMES, describe_solvent
from jobflow_chromo.learn.absorption.recipe import Guesses, Predict, Recipe
from jobflow_chromo.learn.absorption.training_set import TrainingSet
from jobflow_chromo.learn.archive import Part
from jobflow_chromo.learn.stored_model import weights_of, with_weights

if TYPE_CHECKING:
    from jobflow_chromo.learn.dye_network import Examples

_CHUNKS = 4
_SOLVENT_COLUMNS, _GAP_COLUMNS = 20, 4
_AUXILIARY = {
    "learning_rate": 0.05,
    "num_leaves": 63,
    "feature_fraction": 0.5,
    "min_data_in_leaf": 5,
}
_GRID = {"num_leaves": (31, 127), "learning_rate": (0.02, 0.06)}


@dataclass
class Paper(Recipe):
    """Selected descriptors and a convolutional network for each table, joined by tuned trees.

    All of it is trained in eV. Fold 0 judges every choice.

    Parameters
    ----------
    filters, columns, epochs
        The networks' first width (the paper's is 64), a dye's most symbols, and their training.
    candidates
        How many descriptors go on from the first ranking.
    rounds, trials
        Of boosting, and of Bayesian optimisation after the grid.
    """

    filters: int = 24
    columns: int = 160
    epochs: int = 20
    candidates: int = 400
    rounds: int = 1500
    trials: int = 12
    seed: int = 0

    def steps(self, tables: int) -> dict[str, list[str]]:
        """Name the steps. Table 0 is the measured one."""
        chunks = [f"descriptors {chunk}" for chunk in range(_CHUNKS)]
        steps: dict[str, list[str]] = {f"network {table}": [] for table in range(1 + tables)}
        steps |= {name: [] for name in chunks}
        steps |= {f"selection {table}": chunks for table in range(1 + tables)}
        return steps | {"joined": list(steps)}

    def fit(self, step: str, data: TrainingSet, parts: Mapping[str, Part], threads: int) -> Part:
        """Make one step's part."""
        kind, _, number = step.partition(" ")
        if kind == "descriptors":
            share = np.array_split(np.arange(len(data.dyes)), _CHUNKS)[int(number)]
            return {"_table": descriptors([data.dyes[place] for place in share])}
        if kind == "network":
            return self._fit_network(data, int(number), threads)
        table = np.concatenate([parts[f"descriptors {n}"]["_table"] for n in range(_CHUNKS)])
        if kind == "selection":
            return self._select(data, table, int(number), threads)
        return self._join(data, table, parts, threads)

    def _matrices(self, dyes: Sequence[str], solvents: Sequence[str]) -> Any:
        of_dyes = {one: smiles_matrix(one, self.columns) for one in set(dyes)}
        of_solvents = {one: smiles_matrix(one, _SOLVENT_COLUMNS) for one in set(solvents) - {""}}
        width = self.columns + _GAP_COLUMNS + _SOLVENT_COLUMNS * bool(of_solvents)
        matrices = np.zeros((len(dyes), len(of_dyes[dyes[0]]), width), np.int8)
        for matrix, dye, solvent in zip(matrices, dyes, solvents, strict=True):
            matrix[:, : self.columns] = of_dyes[dye]
            if solvent:
                matrix[:, -_SOLVENT_COLUMNS:] = of_solvents[solvent]
        return matrices

    def _fit_network(self, data: TrainingSet, table: int, threads: int) -> Part:
        import torch

        from jobflow_chromo.learn.absorption.smiles_network import SmilesNetwork

        torch.set_num_threads(threads)
        torch.manual_seed(self.seed)
        dye, solvents, energy_ev, is_held = _rows(data, table)
        matrices = self._matrices([data.dyes[place] for place in dye], solvents)
        network = SmilesNetwork(self.filters)
        seen, unseen = ((matrices[rows], energy_ev[rows]) for rows in (~is_held, is_held))
        network.fit(seen, unseen, self.epochs)
        return weights_of(network)

    def _select(self, data: TrainingSet, table: Any, which: int, threads: int) -> Part:
        from jobflow_chromo.learn.absorption.boosting import as_part, boost
        from jobflow_chromo.learn.absorption.feature_selection import built, select_features

        dye, solvents, energy_ev, is_held = _rows(data, which)
        wide = _with_solvents(table[dye], solvents)
        seen, unseen = ((wide[rows], energy_ev[rows]) for rows in (~is_held, is_held))
        features = select_features(seen, unseen, self.candidates, 1 + self.rounds // 5, threads)
        if not which:
            return {"features": features}
        trees = boost(built(seen[0], features), seen[1], self.rounds, threads, **_AUXILIARY)
        return {"features": features, "trees": as_part(trees, list(map(str, features)))["trees"]}

    def _joiner(self, parts: Mapping[str, Part]) -> tuple[Callable[..., Floats], list[str]]:
        """Return the function that gives the last trees' features, and those features' names."""
        from jobflow_chromo.learn.absorption.boosting import from_part
        from jobflow_chromo.learn.absorption.feature_selection import built
        from jobflow_chromo.learn.absorption.smiles_network import SmilesNetwork

        plain = [*descriptor_names(), *(f"solvent: {name}" for name in SOLVENT_NAMES)]
        members, names = [], []
        for table in range(sum(name.startswith("network") for name in parts)):
            network = with_weights(SmilesNetwork(self.filters), parts[f"network {table}"])
            selection = parts[f"selection {table}"]
            members.append(
                (network, selection["features"], from_part(selection) if table else None)
            )
            own = [f"deep feature {place}" for place in range(32 * self.filters)]
            own += [
                "network",
                *(plain[a] + f" / {plain[b]}" * (b >= 0) for a, b in selection["features"]),
            ]
            own += ["trees"] * bool(table)
            names += [f"{name}, table {table}" if table else name for name in own]

        def join(dyes: Sequence[str], solvents: Sequence[str], table: Any) -> Floats:
            wide, columns = _with_solvents(table, solvents), list[Any]()
            distinct, dye = np.unique(dyes, return_inverse=True)
            alone = self._matrices(distinct.tolist(), [""] * len(distinct))
            for network, features, trees in members:
                selected = built(wide, features)
                if trees is None:
                    columns += [network.outputs(self._matrices(dyes, solvents)), selected]
                else:
                    columns += [network.outputs(alone)[dye], selected, trees.predict(selected)]
            return np.column_stack(columns).astype(np.float32)

        return join, names

    def _join(self, data: TrainingSet, table: Any, parts: Mapping[str, Part], threads: int) -> Part:
        import optuna

        from jobflow_chromo.learn.absorption.boosting import as_part, boost

        join, names = self._joiner(parts)
        features = join([data.dyes[place] for place in data.dye], data.solvent, table[data.dye])
        (seen, unseen), energy_ev, best = data.split(0), np.exp(data.energy), dict[str, Any]()

        def error(settings: dict[str, Any]) -> float:
            trees = boost(
                features[seen], energy_ev[seen], self.rounds, threads, max_bin=63, **settings
            )
            guess = trees.predict(features[unseen])
            found = float(abs(guess - energy_ev[unseen]).mean())
            if found < best.get("error", np.inf):
                best.update(error=found, settings=settings, trees=trees, guess=guess)
            return found

        for values in product(*_GRID.values()):
            error(dict(zip(_GRID, values, strict=True), feature_fraction=0.1))
        leaves, rate = (best["settings"][name] for name in _GRID)

        def nearby(trial: optuna.Trial) -> float:
            trial.suggest_int("num_leaves", leaves // 2, 2 * leaves, log=True)
            trial.suggest_float("learning_rate", rate / 2, 2 * rate, log=True)
            trial.suggest_float("feature_fraction", 0.03, 0.3, log=True)
            trial.suggest_int("min_data_in_leaf", 3, 60, log=True)
            trial.suggest_float("lambda_l2", 0.01, 100, log=True)
            return error(trial.params)

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        sampler = optuna.samplers.GPSampler(seed=self.seed, n_startup_trials=4)
        optuna.create_study(sampler=sampler).optimize(nearby, self.trials)
        checks = {"_rows": unseen, "_energy": _log(best["guess"]), "_discord": 0 * best["guess"]}
        return as_part(best["trees"], names) | checks

    def predictor(self, parts: Mapping[str, Part]) -> Predict:
        """Load the networks and the trees."""
        from jobflow_chromo.learn.absorption.boosting import from_part

        join, trees = self._joiner(parts)[0], from_part(parts["joined"])

        def predict(smiles: list[str], examples: Examples, solvents: Sequence[str]) -> Guesses:
            dyes, table = [smiles[place] for place in examples.dye], descriptors(smiles)
            energy_ev = trees.predict(join(dyes, solvents, table[examples.dye]))
            return Guesses(_log(energy_ev), np.zeros(len(dyes), np.float32))

        return predict


def _rows(data: TrainingSet, table: int) -> tuple[Any, Sequence[str], Floats, Any]:
    """Return a table's dyes, solvents and energies in eV, and which rows are held out."""
    if not table:
        return data.dye, data.solvent, np.exp(data.energy), data.fold == 0
    dye = np.flatnonzero(np.isfinite(column := data.computed[:, table - 1]))
    return dye, [""] * len(dye), np.exp(column[dye]), np.arange(len(dye)) % 10 == 0


def _with_solvents(table: Any, solvents: Sequence[str]) -> Floats:
    described = [describe_solvent(one) for one in solvents if one] or np.zeros((len(table), 0))
    return np.hstack([table, described], dtype=np.float32)


def _log(energy_ev: Any) -> Floats:
    return np.log(energy_ev.clip(0.1))
