"""Train a discriminator on 60% of Deep4Chem's dyes and a judge on the rest; test the former.

    python benchmarks/emitter_models.py --data DIR --dir DIR

The judge is LightGBM on Morgan counts, and so is the baseline, which learns the discriminator's
dyes. Dyes that differ only in stereochemistry go to one side. What is in the folder is kept.
"""

import argparse
import time
import zlib
from functools import cache
from pathlib import Path

import lightgbm
import numpy as np
from absorption import flat
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator

from jobflow_chromo.chem.solvents import describe_solvent
from jobflow_chromo.learn.emitter.discriminator import Discriminator, Ensemble
from jobflow_chromo.learn.emitter.measurements import GRADED, Measurement, read_measurements

TREES = {"learning_rate": 0.05, "num_leaves": 63, "feature_fraction": 0.3, "min_data_in_leaf": 5}
ROUNDS = 600
MORGAN = rdFingerprintGenerator.GetMorganGenerator(radius=2, fpSize=2048)


@cache
def counts(smiles: str) -> np.ndarray:
    """Return a dye's Morgan counts."""
    return MORGAN.GetCountFingerprintAsNumPy(Chem.MolFromSmiles(smiles)).astype(np.uint8)


def features(dyes: list[str], solvents: list[str]) -> np.ndarray:
    """Join those to the solvent's descriptors."""
    return np.hstack([[*map(counts, dyes)], [*map(describe_solvent, solvents)]], dtype=np.float32)


def train_trees(rows: list[Measurement], folder: Path, role: str) -> None:
    """Fit and save trees for each property."""
    dyes, solvents, values = zip(*rows, strict=True)
    table = features(dyes, solvents)
    for name, column in zip(GRADED, np.transpose(values), strict=False):
        if not (path := folder / f"{role}-{name}.txt").exists():
            data = lightgbm.Dataset(table[np.isfinite(column)], column[np.isfinite(column)])
            settings = TREES | {"verbose": -1, "num_threads": 1}
            lightgbm.train(settings, data, ROUNDS).save_model(path)


def ask_trees(folder: Path, role: str, dyes: list[str], solvents: list[str]) -> np.ndarray:
    """Return dye × property."""
    table = features(dyes, solvents)
    models = (lightgbm.Booster(model_file=folder / f"{role}-{name}.txt") for name in GRADED)
    return np.column_stack([trees.predict(table, num_threads=1) for trees in models])


def main() -> None:
    """Train what is missing, and print the errors."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    rdBase.DisableLog("rdApp.warning")
    (folder := options.dir).mkdir(parents=True, exist_ok=True)
    own, others = [], []
    for row in read_measurements(options.data / "deep4chem.csv"):
        (own if zlib.crc32(flat(row.dye).encode()) % 10 < 6 else others).append(row)
    print(f"{len(own)} rows for the discriminator, {len(others)} for the judge")
    if not (path := folder / "discriminator.zip").exists():
        start = time.monotonic()
        path.write_bytes(Ensemble().train(own, options.workers))
        print(f"trained in {time.monotonic() - start:.0f} s")
    train_trees(own, folder, "baseline")
    train_trees(others, folder, "judge")

    dyes, solvents, values = zip(*others, strict=True)
    rows = Discriminator.load(path).predict(dyes, solvents)
    trees = ask_trees(folder, "baseline", dyes, solvents)
    for name, truth, baseline in zip(GRADED, np.transpose(values), trees.T, strict=False):
        known = np.isfinite(truth)
        found, spread = np.array([[row[name], row[f"{name}_spread"]] for row in rows])[known].T
        print(f"{name}, {known.sum()} rows")
        for model, guess in (("discriminator", found), ("LightGBM", baseline[known])):
            misses = abs(guess - truth[known])
            print(f"  {model}: MAE {misses.mean():.3g}, RMSE {np.sqrt(np.mean(misses**2)):.3g}")
        print(f"  within 1.645 spreads: {np.mean(abs(found - truth[known]) < 1.645 * spread):.0%}")


if __name__ == "__main__":
    main()
