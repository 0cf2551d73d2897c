"""What an xTB label costs, and what its optimiser and its coarse criteria gain and lose.

python benchmarks/xtb_cost.py [--ligands FILE] [--labels 30] [--comparisons 5]
"""

import argparse
import os
import sys
from dataclasses import dataclass
from typing import Any

import numpy as np
from jobflow import JobStore, run_locally
from maggma.stores import MemoryStore

from jobflow_chromo import ChromophoreMaker, ComplexSpace, builtin_ligands, read_ligands
from jobflow_chromo.chem.structures import read_structure
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.jobs.ground_state import OptimizeMaker

_WORKER_WITH_GEOMETRIC = """
from jobflow_chromo.engines import optimizer
from jobflow_chromo.engines.xtb import worker
worker.minimize = optimizer.minimize_with_geometric
worker.load_openblas()
worker.serve(worker.calculate)
"""


@dataclass
class XTBWithGeometric(XTB):
    """The same worker, with geomeTRIC as its optimiser."""

    def command(self) -> list[str]:
        """Return the command that starts the worker."""
        return [sys.executable, "-c", _WORKER_WITH_GEOMETRIC]


def run(flow: Any) -> Any:
    """Run a Flow with an empty cache, and return its output."""
    store = JobStore(MemoryStore())
    run_locally(flow, log=False, store=store, raise_immediately=True)
    return flow.output.resolve(store)


def main() -> None:
    """Label a seeded sample of the space, then optimise some singlets in three ways."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ligands")
    parser.add_argument("--labels", type=int, default=30)
    parser.add_argument("--comparisons", type=int, default=5)
    options = parser.parse_args()
    space = ComplexSpace(read_ligands(options.ligands) if options.ligands else builtin_ligands())
    indices = np.random.default_rng(7).integers(len(space), size=options.labels)
    sample = [space.candidate(int(index)).smiles for index in indices]

    seconds, atoms, done, decided = [], [], 0, 0
    for smiles in sample:
        start = sum(os.times()[:4])
        label = run(ChromophoreMaker(level="xtb").make(smiles))
        seconds.append(sum(os.times()[:4]) - start)
        if label.status == "ok":
            atoms.append(int(label.details["xyz"].split()[0]))
            done += 1
            decided += label.properties["low_spin"] is not None
    print(f"{done} of {len(sample)} labelled, {decided} with their spin decided")
    print(f"atoms: median {np.median(atoms):.0f}, {min(atoms)} to {max(atoms)}")
    print(f"CPU-s, all processes: median {np.median(seconds):.1f}, mean {np.mean(seconds):.1f}")

    engines = {"geomeTRIC": XTBWithGeometric(), "L-BFGS": XTB(), "coarse L-BFGS": XTB(coarse=True)}
    print("atoms, optimiser, steps, CPU-s, kcal/mol above geomeTRIC's minimum")
    for smiles in sample[: options.comparisons]:
        molecule = read_structure(smiles)
        found = {name: run(OptimizeMaker(engine=e).make(molecule)) for name, e in engines.items()}
        for name, document in found.items():
            above = 627.509 * (document.energy_hartree - found["geomeTRIC"].energy_hartree)
            cost = f"{document.optimization_steps}, {document.cpu_s:.1f}"
            print(f"{len(molecule)}, {name}, {cost}, {above:.2f}")


if __name__ == "__main__":
    main()
