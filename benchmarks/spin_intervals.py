"""The surrogates' error, and the coverage of their 90% intervals, on TeraChem's spin splittings.

    python benchmarks/spin_intervals.py --data DIR [--metals "Fe(II)" "Co(III)"]

Descriptors come from the low-spin structures. Each complex is predicted once, in five folds.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from pymatgen.core import Molecule
from sklearn.model_selection import KFold
from sklearn.preprocessing import StandardScaler

from jobflow_chromo import GPSurrogate, NetworkSurrogate, structure_eracs
from jobflow_chromo.chem.elements import metal_name
from jobflow_chromo.schemas.campaign import INTERVAL_SPREADS
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import Labels


def read(folder: Path, metals: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the descriptors and the splittings."""
    rows, splittings = [], []
    for row in pd.read_csv(folder / "complexes.csv").to_dict("records"):
        if (metal := metal_name(row["metal"].title(), row["ox"])) in metals:
            molecule = Molecule.from_file(folder / f"xyz/{row['id']}_ls.xyz")
            molecule = Molecule(molecule.species, molecule.cart_coords, row["charge"])
            try:
                rows.append(structure_eracs(molecule, metal))
                splittings.append(row["spin_splitting_kcal/mol"])
            except InputError as error:
                print(f"{row['id']} is left out: {error}")
    return np.array(rows), np.array(splittings)


def main() -> None:
    """Print a line for each surrogate."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--metals", nargs="+", default=["Fe(II)", "Co(III)"])
    parser.add_argument("--networks", action="store_true", help="the paper's too")
    options = parser.parse_args()
    rows, splittings = read(options.data / "terachem", options.metals)
    x = torch.tensor(StandardScaler().fit_transform(rows), dtype=torch.float)
    y = torch.tensor(splittings)[:, None]
    for surrogate in (GPSurrogate(), NetworkSurrogate())[: 1 + options.networks]:
        moments = torch.zeros(2, *y.shape, dtype=torch.double)
        for train, test in KFold(5, shuffle=True, random_state=0).split(x):
            labels = Labels(["splitting"], [], y[train], 0 * y[train], {}, torch.zeros(len(train)))
            with torch.no_grad():
                moments[:, test] = torch.cat(surrogate.fit(x[train], labels, x)(x[test]))
        error = (moments[0] - y).abs()
        covered = (error <= INTERVAL_SPREADS * moments[1]).double().mean()
        print(f"{surrogate}: {len(y)} complexes, {error.mean():.2f} kcal/mol, covers {covered:.1%}")


if __name__ == "__main__":
    main()
