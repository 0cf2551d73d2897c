"""Turn the parts of a training into a model, with its corrections and its intervals."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.chem.dyes import Floats
from jobflow_chromo.learn.absorption.model import RECIPES, covariates, elements_of
from jobflow_chromo.learn.absorption.neighbours import (
    NEAREST,
    Neighbours,
    best_weighting,
    correction,
)
from jobflow_chromo.learn.absorption.recipe import Recipe
from jobflow_chromo.learn.absorption.tables import EV_NM
from jobflow_chromo.learn.absorption.training_set import TrainingSet
from jobflow_chromo.learn.archive import Part
from jobflow_chromo.learn.stored_model import FORMAT_VERSION, keys_of

COVERAGE = 0.9

_RARE = 20
_ENOUGH_FOR_A_LAW = 300


def assemble(recipe: Recipe, data: TrainingSet, parts: Mapping[str, Part]) -> dict[str, Part]:
    """Return the parts of a model's file, given those of all steps."""
    steps = list(recipe.steps(data.computed.shape[1]))
    last, measured = parts[steps[-1]], int(data.dye.max()) + 1
    bits = parts["dyes"]["fingerprints"][:measured] > 0
    rows = last["_rows"]
    energy, similarity, corrections = _held_out(data, bits, last)
    errors = abs(energy - data.energy[rows])
    errors_nm = abs(EV_NM / np.exp(energy) - EV_NM / np.exp(data.energy[rows]))
    elements = Counter(z for one in data.dyes[:measured] for z in elements_of(one))
    order = np.argsort(keys := keys_of(data.dyes))
    mean_energy = _means(data.dye, data.energy)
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
        "reach": _fit_reach(covariates(similarity, last["_discord"]), errors),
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
    return {"model": own | corrections} | kept


def _held_out(data: TrainingSet, bits: NDArray[np.bool_], last: Part) -> tuple[Any, Any, Part]:
    """Return the held-out rows' energies and best similarities, and the model's corrections."""
    rows, is_corrected = last["_rows"], "_fitted" in last
    closeness, misses = np.zeros((2, len(rows), NEAREST), np.float32)
    for fold in np.unique(data.fold[rows]).tolist():
        seen, own = data.split(fold)[0], data.fold[rows] == fold
        known, dye = np.unique(data.dye[seen], return_inverse=True)
        places = np.full(len(bits), -1)
        places[known], asked = np.arange(len(known)), data.dye[rows[own]]
        near = Neighbours.among(np.float32(bits[known]), bits[asked], places[asked])
        closeness[own] = near.closeness
        if is_corrected:
            missed = data.energy - last["_fitted_by_fold"][fold]
            misses[own] = _means(dye, missed[seen])[near.places]
    energy, similarity = last["_energy"], closeness[:, 0].clip(max=1)
    if not is_corrected:
        return energy, similarity, {}
    weighting = best_weighting(closeness, misses, data.energy[rows] - energy)
    whole = np.float32([_means(data.dye, data.energy - way) for way in last["_fitted"]])
    energy = energy + correction(closeness, misses, *weighting)
    return energy, similarity, {"weighting": weighting, "misses": whole}


def _means(dye: NDArray[np.int64], values: Floats) -> NDArray[np.float64]:
    return np.bincount(dye, values) / np.bincount(dye)


def _fit_reach(terms: Floats, errors: Floats) -> NDArray[np.float64]:
    """Fit the half-width that covers `COVERAGE` of the errors, as a sum of the terms."""
    from sklearn.linear_model import QuantileRegressor

    weights = np.array([1.0, 0, 0])
    if len(errors) >= _ENOUGH_FOR_A_LAW:
        law = QuantileRegressor(quantile=COVERAGE, alpha=0, fit_intercept=False)
        weights = law.fit(terms, errors).coef_.clip([0.1 * np.median(errors), 0, 0])
    share = min(COVERAGE * (1 + 1 / len(errors)), 1)
    return weights * np.quantile(errors / (terms @ weights), share, method="higher")
