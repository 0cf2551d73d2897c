"""Check the hole-transport evaluator: between the engines, and at the xTB level on OCELOT.

    python benchmarks/reorganization.py --dir DIR [--engines pyscf psi4 warm-psi4 xtb] [--data DIR]

Running it again resumes.
"""

import argparse
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import pandas as pd
from jobflow import Flow, Maker, run_locally
from pymatgen.core import Molecule

from jobflow_chromo import (
    CampaignMaker,
    Desirability,
    HoleTransportMaker,
    OptimizeMaker,
    ReorganizationMaker,
    TableSpace,
    candidate_rows,
    embed_smiles,
    open_store,
    run_campaign,
)
from jobflow_chromo.jobs.ground_state import XTBGeometryMaker
from jobflow_chromo.presets.hole_transport import CURVES
from jobflow_chromo.schemas.levels import MIDI

ACENES = {"naphthalene": "c1ccc2ccccc2c1", "anthracene": "c1ccc2cc3ccccc3cc2c1"}


@dataclass
class WarmPsi4(Maker):
    """Optimises with Psi4 from PySCF's minimum, which saves most of its steps."""

    name: str = "psi4 after pyscf"

    def make(self, molecule: Molecule) -> Flow:
        """Make the Flow."""
        first = OptimizeMaker(basis=MIDI).make(molecule)
        second = OptimizeMaker(engine="psi4", basis=MIDI).make(first.output)
        return Flow([first, second], second.output)


def acenes(engines: list[str], names: list[str], folder: Path) -> None:
    """Print each engine's numbers, from its own geometries."""
    with open_store(folder) as store:
        for engine, name in product(engines, names):
            if engine == "warm-psi4":
                start = XTBGeometryMaker().make(embed_smiles(ACENES[name]))
                maker = ReorganizationMaker(engine="psi4", basis=MIDI, optimize_maker=WarmPsi4())
                flow = Flow([start, last := maker.make(start.output)], last.output)
            else:
                flow = HoleTransportMaker(engine=engine).make(ACENES[name])
            run_locally(flow, store=store, log=False, raise_immediately=True)
            found = flow.output.resolve(store)
            numbers = getattr(found, "properties", None) or dict(found)
            shown = {key: numbers.get(key) for key in ("hole_reorganization_ev", "homo_ev")}
            print(name, engine, shown, f"{found.cpu_s:.0f} CPU s", flush=True)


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
    parser.add_argument("--acenes", nargs="*", choices=ACENES, default=list(ACENES))
    parser.add_argument("--data", type=Path, help="holds ocelot.csv")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    options.dir.mkdir(parents=True, exist_ok=True)
    acenes(options.engines, options.acenes, options.dir)
    if options.data:
        sample(options.data / "ocelot.csv", options.dir / "sample", options.workers)


if __name__ == "__main__":
    main()
