"""Check the hole-transport evaluator: between the engines, and at the xTB level on OCELOT.

    python benchmarks/reorganization.py --dir DIR [--engines pyscf psi4 xtb] [--data DIR]

Running it again resumes.
"""

import argparse
from pathlib import Path

import pandas as pd
from jobflow import run_locally

from jobflow_chromo import (
    CampaignMaker,
    Desirability,
    HoleTransportMaker,
    TableSpace,
    candidate_rows,
    open_store,
    run_campaign,
)
from jobflow_chromo.presets.hole_transport import CURVES

ACENES = {"naphthalene": "c1ccc2ccccc2c1", "anthracene": "c1ccc2cc3ccccc3cc2c1"}


def acenes(engines: list[str], folder: Path) -> None:
    """Print each engine's numbers, from its own geometries."""
    with open_store(folder) as store:
        for engine in engines:
            for name, smiles in ACENES.items():
                flow = (maker := HoleTransportMaker(engine=engine)).make(smiles)
                run_locally(flow, store=store, log=False, raise_immediately=True)
                found = flow.output.resolve(store)
                cost = f"{found.cpu_s:.0f} CPU s, estimated {maker.expected_cpu_s(smiles)[1]:.0f}"
                print(name, engine, found.properties, found.reason, cost, flush=True)


def sample(table: Path, folder: Path, workers: int | None) -> None:
    """Label 200 random molecules with xTB, and compare with the table's DFT."""
    xtb, objective = HoleTransportMaker(level="xtb"), Desirability(**CURVES["dft"])
    maker = CampaignMaker(TableSpace(str(table)), xtb, objective, None, initial=200, generations=0)
    ours = pd.DataFrame(candidate_rows(run_campaign(maker, folder, workers)))
    print(ours.status.value_counts(), *ours.reason[ours.status != "ok"], sep="\n")
    both = ours[ours.status == "ok"].merge(
        pd.read_csv(table).drop_duplicates("smiles"), on="smiles"
    )
    for own, theirs in (("hole_reorganization_ev", "hr"), ("homo_ev", "homo")):
        print(own, "rank correlation", both[own].corr(both[theirs], "spearman").round(2))
    both["cost_ratio"] = both.cpu_s / [xtb.expected_cpu_s(one)[1] for one in both.smiles]
    print(both[["hole_reorganization_ev", "hr", "cpu_s", "cost_ratio"]].describe([0.05, 0.5, 0.95]))


def main() -> None:
    """Run what is missing, and print the figures."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--engines", nargs="*", default=["pyscf", "psi4", "xtb"])
    parser.add_argument("--data", type=Path, help="holds ocelot.csv")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    acenes(options.engines, options.dir)
    if options.data:
        sample(options.data / "ocelot.csv", options.dir / "sample", options.workers)


if __name__ == "__main__":
    main()
