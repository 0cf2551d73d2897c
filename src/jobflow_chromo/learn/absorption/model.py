"""A trained absorption model: its file, and its predictions with their intervals."""

from collections.abc import Sequence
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
from jobflow_chromo.learn.absorption.neighbours import Neighbours, correction
from jobflow_chromo.learn.absorption.paper import Paper
from jobflow_chromo.learn.absorption.recipe import Recipe
from jobflow_chromo.learn.absorption.stack import Stack
from jobflow_chromo.learn.absorption.tables import EV_NM, Peak
from jobflow_chromo.learn.archive import Part
from jobflow_chromo.learn.stored_model import StoredModel, keys_of
from jobflow_chromo.learn.threads import in_threads
from jobflow_chromo.schemas.errors import InputError

RECIPES: dict[str, type[Recipe]] = {"default": Stack, "paper": Paper}

_ROWS_AT_ONCE = 512
_UNLIKE = 0.4
"""The similarity below which a dye counts as unlike all that were learnt."""
_NONMETALS = {2, 5, 6, 7, 8, 9, 10, 14, 15, 16, 17, 18, 33, 34, 35, 36, 52, 53, 54}
_SPECTATORS = {1, 3, 11, 19}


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
        """Let this object know further computed values, at the level of one of its tables.

        Those of a training dye are passed over: its measurements already correct its prediction.
        """
        if not 0 <= table < self._own["computed"].shape[1]:
            raise InputError(f"the model has no computed table {table}")
        peaks = [peak for peak in peaks if peak.dye not in self._places]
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
        examples = Examples(dyes, computed := self._computed(names), dye, described)
        energy, discord = self._predict(names, examples, solvents)
        itself = np.array([self._places.get(name, -1) for name in names])
        near = Neighbours.among(self._fingerprints, dyes.fingerprints, itself)
        nearest, likeness = near.places, near.similarity
        if "misses" in self._own:
            way = np.isfinite(computed).any(axis=1, keepdims=True).astype(int)
            misses = self._own["misses"][way, nearest]
            energy = energy + correction(near.closeness, misses, *self._own["weighting"])[dye]
        reach = covariates(likeness[dye, 0], discord) @ self._own["reach"]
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

    @cached_property
    def _places(self) -> dict[str, int]:
        return {smiles: place for place, smiles in enumerate(self._own["dyes"])}

    def _computed(self, smiles: list[str]) -> Floats:
        keys, wanted = self._own["computed_keys"], keys_of(smiles)
        places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        found = np.where((keys[places] == wanted)[:, None], self._own["computed"][places], np.nan)
        for row, table in np.ndindex(found.shape if self._more else (0, 0)):
            found[row, table] = self._more.get((smiles[row], table), found[row, table])
        return found.astype(np.float32)

    def _caution(self, smiles: str, dyes: Dyes, place: int, similarity: float) -> list[str]:
        elements = elements_of(smiles)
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


def covariates(similarity: NDArray[Any], discord: NDArray[Any]) -> Floats:
    """Return what an interval's half-width is a weighted sum of."""
    return np.column_stack([np.ones(len(discord)), 1 - similarity, discord])


def elements_of(smiles: str) -> set[int]:
    """Return a molecule's atomic numbers."""
    mol = Chem.MolFromSmiles(smiles, sanitize=False)
    return {mol.GetAtomWithIdx(place).GetAtomicNum() for place in range(mol.GetNumAtoms())}
