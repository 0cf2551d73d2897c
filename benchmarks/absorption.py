"""Train an absorption model on one split's train and validation rows, and test it.

    python benchmarks/absorption.py --data DIR --dir DIR [--split random] [--strategy paper]

The test dyes' computed values are kept out of training, whatever their stereochemistry. The model
is tested without them, as on a user's new dye, and then with them as inputs. It resumes, and tests
a model that it finds in the folder as it is.
"""

import argparse
import os
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator

from jobflow_chromo import load_model, read_computed, read_measured, train_absorption
from jobflow_chromo.learn.absorption.model import RECIPES, AbsorptionModel
from jobflow_chromo.learn.absorption.tables import EV_NM, Peak
from jobflow_chromo.learn.archive import from_bytes, to_bytes

COMPUTED = ("tddft_wb97xd3.csv", "beard_stda.csv")


def flat(smiles: str) -> str:
    """Drop the stereochemistry."""
    return Chem.MolToSmiles(Chem.MolFromSmiles(smiles), isomericSmiles=False)


def wavelengths(peaks: list[Peak]) -> np.ndarray:
    """Return the maxima in nm."""
    return EV_NM / np.array([peak.energy_ev for peak in peaks])


def errors(found: np.ndarray, test: list[Peak]) -> str:
    """Give the mean absolute and the root mean square error."""
    misses = found - wavelengths(test)
    return f"MAE {abs(misses).mean():.2f} nm, RMSE {np.sqrt(np.mean(misses**2)):.2f} nm"


def baseline(train: list[Peak], validation: list[Peak], test: list[Peak]) -> np.ndarray:
    """Predict with LightGBM on the Morgan counts of dye and solvent."""
    morgan = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)

    def rows(peaks: list[Peak]) -> np.ndarray:
        molecules = (map(Chem.MolFromSmiles, peak[:2]) for peak in peaks)
        counts = [np.concatenate([*map(morgan.GetCountFingerprintAsNumPy, m)]) for m in molecules]
        return np.array(counts, np.float32)

    data, held = (lightgbm.Dataset(rows(one), wavelengths(one)) for one in (train, validation))
    settings = {"learning_rate": 0.05, "num_leaves": 63, "feature_fraction": 0.3, "metric": "l1"}
    settings |= {"min_data_in_leaf": 5, "early_stopping_round": 200, "verbose": -1}
    return lightgbm.train(settings, data, 5000, [held]).predict(rows(test))


def report(name: str, model: object, test: list[Peak]) -> None:
    """Print a model's errors, its coverage and its speed."""
    start = time.monotonic()
    table = pd.DataFrame(model.predict([p.dye for p in test], [p.solvent for p in test]))
    rate = table.smiles.nunique() / (time.monotonic() - start)
    truth, found = wavelengths(test), table.absorption_nm.to_numpy()
    inside = (table.absorption_low_nm <= truth) & (truth <= table.absorption_high_nm)
    width = (table.absorption_high_nm - table.absorption_low_nm).median()
    print(f"{name}: {errors(found, test)}; {inside.mean():.1%} inside intervals of {width:.0f} nm")
    flagged = (table.caution != "").to_numpy()
    print(f"  {flagged.sum()} rows with a caution, MAE {abs(found - truth)[flagged].mean():.1f} nm")
    print(f"  {rate:.0f} distinct dyes a second")


def main() -> None:
    """Train if need be, and test."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--split", choices=["scaffold", "random"], default="scaffold")
    parser.add_argument("--strategy", choices=[*RECIPES, "baseline"], default="default")
    parser.add_argument("--measured-only", action="store_true")
    parser.add_argument("--epochs", type=int)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    rdBase.DisableLog("rdApp.warning")
    data = options.data / "absorption"
    train, validation, held = (data / options.split / f"{n}.csv" for n in ("train", "val", "test"))
    test = read_measured(held)
    print(f"{len(test)} test rows")
    if options.strategy == "baseline":
        print(errors(baseline(read_measured(train), read_measured(validation), test), test))
        return

    options.dir.mkdir(parents=True, exist_ok=True)
    tested, tables, withheld = {flat(peak.dye) for peak in test}, [], []
    for name in () if options.measured_only else COMPUTED:
        peaks = pd.DataFrame(read_computed(data / name))
        is_tested = peaks.dye.map(flat).isin(tested)
        tables.append(options.dir / f"{options.split}-{name}")
        kept = peaks.loc[~is_tested, ["dye", "energy_ev"]]
        kept.to_csv(tables[-1], header=["smiles", "computed_ev"], index=False)
        withheld.append([Peak(*row) for row in peaks[is_tested].to_numpy()])
    recipe = RECIPES[options.strategy]()
    recipe.epochs = options.epochs or recipe.epochs
    out = options.dir / f"{options.split}-{options.strategy}-{len(tables)}-{recipe.epochs}.zip"
    if not out.exists():
        start = time.monotonic()
        train_absorption(train, out, validation, tables, recipe, options.workers, progress=False)
        print(f"trained in {time.monotonic() - start:.0f} s, {sum(os.times()[:4]):.0f} CPU s")
    model = load_model(out)
    print(f"{out.stat().st_size / 1e6:.1f} MB", model.card)
    report("a new dye", model, test)
    if options.strategy == "default":
        parts = from_bytes(out.read_bytes())
        del parts["model"]["misses"]
        report("without the neighbours' correction", AbsorptionModel(to_bytes(parts)), test)
    if withheld and options.strategy == "default":
        for table, peaks in enumerate(withheld):
            model.add_computed(peaks, table)
        report("with its computed values", model, test)


if __name__ == "__main__":
    main()
