"""Label every complex of the 24 smallest built-in ligands with xTB, into small_space.csv.

    python benchmarks/small_space.py --dir DIR

Running it again resumes.
"""

import argparse
from pathlib import Path

import pandas as pd
from rdkit import Chem

from jobflow_chromo import (
    CampaignMaker,
    ChromophoreMaker,
    ComplexSpace,
    TargetWindow,
    builtin_ligands,
    run_campaign,
)

LABELS = Path(__file__).with_suffix(".csv")
PROPERTIES = ["gap_ev", "r_nd", "low_spin", "splitting_kcal_mol"]


def small_space() -> ComplexSpace:
    """Take the ligands with the fewest heavy atoms, and of those the ones with fewest hydrogens."""
    ligands = sorted(
        builtin_ligands(),
        key=lambda one: (one.mol.GetNumHeavyAtoms(), Chem.AddHs(one.mol).GetNumAtoms()),
    )
    return ComplexSpace(ligands[:24])


def main() -> None:
    """Run what is missing, and write the table in the space's order."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    space, anything = small_space(), TargetWindow(gap_ev=(0, None))
    maker = CampaignMaker(
        space, ChromophoreMaker(level="xtb"), anything, None, initial=len(space), generations=0
    )
    records = run_campaign(maker, options.dir, options.workers).records
    rows = [
        {"id": record.pick.id, "status": record.status, **record.properties}
        for record in sorted(records, key=lambda record: record.pick.index)
    ]
    pd.DataFrame(rows)[["id", "status", *PROPERTIES]].round(4).to_csv(LABELS, index=False)


if __name__ == "__main__":
    main()
