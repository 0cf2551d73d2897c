"""The share of the built-in space that meets the xTB level's default window.

    python benchmarks/xtb_window.py --dir DIR

It labels a random sample, with a seed that no other benchmark uses. Running it again resumes.
"""

import argparse
from pathlib import Path

import pandas as pd

from jobflow_chromo import (
    CampaignMaker,
    ChromophoreMaker,
    ComplexSpace,
    TargetWindow,
    builtin_ligands,
    candidate_rows,
    run_campaign,
)
from jobflow_chromo.presets.chromophore import WINDOWS


def main() -> None:
    """Print the sample's quantiles, and its share in the window."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--tens", type=int, default=16, help="the sample's size, in tens")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    window = TargetWindow(**WINDOWS["xtb"])
    sample = CampaignMaker(
        ComplexSpace(builtin_ligands()),
        ChromophoreMaker(level="xtb"),
        objective=TargetWindow(gap_ev=(0, None)),  # So that the sample outlives a new window.
        surrogate=None,
        initial=10,
        batch=10,
        generations=options.tens - 1,
        seed=1000,
    )
    rows = candidate_rows(run_campaign(sample, options.dir, options.workers))
    table = pd.DataFrame(rows)
    print(table.status.value_counts(), table.low_spin.value_counts(), sep="\n")
    print(table[["gap_ev", "r_nd", "cpu_s"]].describe([0.05, 0.25, 0.5, 0.75, 0.95]))
    hits = sum(bool(row.get("low_spin")) and window.is_hit(row) for row in rows)
    print(f"{hits} of {len(rows)} are low spin and in {window}")


if __name__ == "__main__":
    main()
