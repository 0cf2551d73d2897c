"""A trained absorption model: its file, and its predictions with their intervals."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from threadpoolctl import threadpool_limits

from jobflow_chromo.chem.dyes import Dyes, Floats, describe_dyes
from jobflow_chromo.chem.organic import canonical
from jobflow_chromo.chem.solvents import describe_solvent, solvent_smiles
from jobflow_chromo.learn.absorption.paper import Paper
from jobflow_chromo.learn.absorption.recipe import Recipe
from jobflow_chromo.learn.absorption.stack import Stack
from jobflow_chromo.learn.absorption.tables import EV_NM, Peak
from jobflow_chromo.learn.absorption.training_set import TrainingSet
from jobflow_chromo.learn.archive import Part
from jobflow_chromo.learn.similarity import tanimoto
from jobflow_chromo.learn.stored_model import FORMAT_VERSION, StoredModel, keys_of
from jobflow_chromo.learn.threads import in_threads
from jobflow_chromo.schemas.errors import InputError

RECIPES: dict[str, type[Recipe]] = {"default": Stack, "paper": Paper}
COVERAGE = 0.9

_ROWS_AT_ONCE = 512
_NEAREST = 3
_UNLIKE = 0.4
"""The similarity below which a dye counts as unlike all that were learnt."""
_RARE = 20
_NONMETALS = {2, 5, 6, 7, 8, 9, 10, 14, 15, 16, 17, 18, 33, 34, 35, 36, 52, 53, 54}
_SPECTATORS = {1, 3, 11, 19}
_ENOUGH_FOR_A_LAW = 300


class AbsorptionModel(StoredModel):
    """Predicts the absorption maximum of a dye in a solvent. `load_model` gives one."""

    kind = "an absorption model"
    packaged = Path(__file__).with_name("packaged.zip")

    def _open(self, parts: dict[str, Part]) -> None:
        self._more = dict[tuple[str, int], float]()
        self._predict = RECIPES[self.card["strategy"]](**self.card["settings"]).predictor(parts)

    @property
    def importances(self) -> dict[str, float]:
        """The features that the trees gain most from, with their shares of the whole gain."""
        return self._own["importances"]

    def add_computed(self, peaks: Sequence[Peak], table: int = 0) -> None:
        """Let this object know further computed values, at the level of one of its tables."""
        if not 0 <= table < self._own["computed"].shape[1]:
            raise InputError(f"the model has no computed table {table}")
        self._more |= {(peak.dye, table): float(np.log(peak.energy_ev)) for peak in peaks}

    def predict(self, smiles: Sequence[str], solvents: Sequence[str] | str) -> list[dict[str, Any]]:
        """Return a row for each dye, in its own solvent or all in one: by name or by SMILES.

        It has ``absorption_nm`` with the ``_low`` and ``_high`` ends of its 90% interval,
        ``absorption_ev``, any ``caution``, and the nearest training dyes; or only the ``reason``.
        """
        solvents = [solvents] * len(smiles) if isinstance(solvents, str) else solvents
        chunks = batched(zip(smiles, solvents, strict=True), _ROWS_AT_ONCE, strict=False)
        with threadpool_limits(1, "blas"):
            return [row for rows in in_threads(self._rows, chunks) for row in rows]

    def _rows(self, pairs: Sequence[tuple[str, str]]) -> list[dict[str, Any]]:
        rows = [{"smiles": dye, "solvent": solvent, "reason": ""} for dye, solvent in pairs]
        usable = []
        for row in rows:
            try:
                usable.append((row, canonical(row["smiles"]), solvent_smiles(row["solvent"])))
            except InputError as error:
                row["reason"] = str(error)
        if usable:
            self._fill(*zip(*usable, strict=True))
        return rows

    def _fill(self, rows: Sequence[Part], smiles: Sequence[str], solvents: Sequence[str]) -> None:
        from jobflow_chromo.learn.dye_network import Examples

        distinct, dye = np.unique(smiles, return_inverse=True)
        dyes = describe_dyes(names := distinct.tolist())
        described = np.array([describe_solvent(one) for one in solvents])
        examples = Examples(dyes, self._computed(names), dye, described)
        energy, discord = self._predict(names, examples, solvents)
        similarity = tanimoto(np.float32(dyes.fingerprints > 0), self._fingerprints)
        nearest = np.argpartition(-similarity, range(_NEAREST), axis=1)[:, :_NEAREST]
        likeness = np.take_along_axis(similarity, nearest, axis=1)
        reach = _covariates(likeness[dye, 0], discord) @ self._own["reach"]
        nm = EV_NM / np.exp([energy, energy + reach, energy - reach])
        cautions = [self._caution(names[i], dyes, i, likeness[i, 0]) for i in range(len(names))]
        for place, (row, one) in enumerate(zip(rows, dye, strict=True)):
            unseen = solvents[place] not in self._own["solvents"]
            for name, value in zip(("nm", "low_nm", "high_nm"), nm[:, place], strict=True):
                row[f"absorption_{name}"] = round(float(value), 1)
            row["absorption_ev"] = round(float(np.exp(energy[place])), 4)
            row["caution"] = "; ".join(cautions[one] + ["an unseen solvent"] * unseen)
            for rank, (other, like) in enumerate(zip(nearest[one], likeness[one], strict=True), 1):
                row[f"nearest_{rank}_smiles"] = self._own["dyes"][other]
                row[f"nearest_{rank}_nm"] = int(self._own["nm"][other])
                row[f"nearest_{rank}_similarity"] = round(float(like), 2)

    @cached_property
    def _fingerprints(self) -> Floats:
        return np.unpackbits(self._own["fingerprints"], axis=1).astype(np.float32)

    def _computed(self, smiles: list[str]) -> Floats:
        keys, wanted = self._own["computed_keys"], keys_of(smiles)
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = np.where((keys[places] == wanted)[:, None], self._own["computed"][places], np.nan)
        for row, table in np.ndindex(found.shape if self._more else (0, 0)):
            found[row, table] = self._more.get((smiles[row], table), found[row, table])
        return found.astype(np.float32)

    def _caution(self, smiles: str, dyes: Dyes, place: int, similarity: float) -> list[str]:
        elements = _elements(smiles)
        rare = elements - set(self._own["elements"]) - _SPECTATORS
        checks = {
            "it holds a metal": elements - _NONMETALS - _SPECTATORS,
            "it holds an element that few training dyes do": rare & _NONMETALS,
            "it is a salt or a mixture": "." in smiles,
            "it has no π system": not dyes.descriptors[place].any(),
            "it is unlike any training dye": similarity < _UNLIKE,
        }
        return [remark for remark, applies in checks.items() if applies]


load_model = AbsorptionModel.load


def assemble(recipe: Recipe, data: TrainingSet, parts: Mapping[str, Part]) -> dict[str, Part]:
    """Return the parts of a model's file, given those of all steps."""
    steps = list(recipe.steps(data.computed.shape[1]))
    last, measured = parts[steps[-1]], int(data.dye.max()) + 1
    bits = parts["dyes"]["fingerprints"][:measured] > 0
    rows, similarity = last["_rows"], np.zeros(len(data.dye))
    for fold in np.unique(data.fold[rows]).tolist():
        seen, unseen = data.split(fold)
        others = np.float32(bits[np.unique(data.dye[seen])])
        for some in np.array_split(unseen, 1 + len(unseen) // _ROWS_AT_ONCE):
            similarity[some] = tanimoto(np.float32(bits[data.dye[some]]), others).max(axis=1)
    errors = abs(last["_energy"] - data.energy[rows])
    errors_nm = abs(EV_NM / np.exp(last["_energy"]) - EV_NM / np.exp(data.energy[rows]))
    elements = Counter(z for one in data.dyes[:measured] for z in _elements(one))
    order = np.argsort(keys := keys_of(data.dyes))
    mean_energy = np.bincount(data.dye, data.energy) / np.bincount(data.dye)
    own = {
        "card": {
            "format_version": FORMAT_VERSION,
            "strategy": next(name for name, kind in RECIPES.items() if type(recipe) is kind),
            "settings": asdict(recipe),
            "rows": len(data.dye),
            "dyes": measured,
            "computed": np.isfinite(data.computed).sum(axis=0).tolist(),
            "held_out_rows": len(rows),
            "held_out_mae_nm": round(float(errors_nm.mean()), 1),
        },
        "reach": _fit_reach(_covariates(similarity[rows], last["_discord"]), errors),
        "importances": last["importances"],
        "dyes": data.dyes[:measured],
        "nm": np.round(EV_NM / np.exp(mean_energy)).astype(np.int16),
        "fingerprints": np.packbits(bits, axis=1),
        "solvents": sorted(set(data.solvent)),
        "elements": [
            z for z, count in sorted(elements.items()) if count >= min(_RARE, measured / 10)
        ],
        "computed_keys": keys[order],
        "computed": data.computed[order],
    }
    kept = {name: {k: v for k, v in parts[name].items() if k[0] != "_"} for name in steps}
    return {"model": own} | kept


def _fit_reach(covariates: Floats, errors: Floats) -> NDArray[np.float64]:
    """Fit the half-width that covers `COVERAGE` of the errors, as a sum of the covariates."""
    from sklearn.linear_model import QuantileRegressor

    weights = np.array([1.0, 0, 0])
    if len(errors) >= _ENOUGH_FOR_A_LAW:
        law = QuantileRegressor(quantile=COVERAGE, alpha=0, fit_intercept=False)
        weights = law.fit(covariates, errors).coef_.clip([0.1 * np.median(errors), 0, 0])
    share = min(COVERAGE * (1 + 1 / len(errors)), 1)
    return weights * np.quantile(errors / (covariates @ weights), share, method="higher")


def _covariates(similarity: NDArray[Any], discord: NDArray[Any]) -> Floats:
    return np.column_stack([np.ones(len(discord)), 1 - similarity, discord])


def _elements(smiles: str) -> set[int]:
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    return {mol.GetAtomWithIdx(place).GetAtomicNum() for place in range(mol.GetNumAtoms())}
