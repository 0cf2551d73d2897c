"""Wall time, CPU time and peak memory of a B3LYP gap on an xTB geometry, by threads.

python benchmarks/gap_scaling.py [SMILES] [--threads 1 2] [--memory-gb 8]
"""

import argparse
import resource
import time

from jobflow import run_locally

from jobflow_chromo import DeltaSCFMaker, read_structure
from jobflow_chromo.flows.cost import count_functions
from jobflow_chromo.jobs.ground_state import XTBGeometryMaker

IRON_BIPYRIDINE = (
    "c1cc[n]2c(c1)-c1cccc[n]1->[Fe+2]<-213(<-[n]2ccccc2-c2cccc[n]->12)<-[n]1ccccc1-c1cccc[n]->31"
)


def main() -> None:
    """Print a line for each number of threads."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("smiles", nargs="?", default=IRON_BIPYRIDINE)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--memory-gb", type=float, default=8.0)
    options = parser.parse_args()
    relax = XTBGeometryMaker().make(read_structure(options.smiles))
    molecule = run_locally(relax, log=False)[relax.uuid][1].output.molecule
    symbols = [site.specie.symbol for site in molecule]
    print(f"{len(symbols)} atoms, {count_functions(symbols, 'lacvp*')} basis functions")
    for threads in options.threads:
        attempt = {"threads": threads, "memory_gb": options.memory_gb}
        job = DeltaSCFMaker(run_calculation_kwargs={"attempt": attempt}).make(molecule)
        start = time.monotonic()
        gap = run_locally(job, log=False, raise_immediately=True)[job.uuid][1].output
        peak_gb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 / 1e9
        print(
            f"{threads} threads: {time.monotonic() - start:.1f} s, {gap.cpu_s:.1f} CPU s, "
            f"{peak_gb:.1f} GB so far, gap {gap.mean_gap_ev} eV, remedies {gap.remedies}",
            flush=True,
        )


if __name__ == "__main__":
    main()
