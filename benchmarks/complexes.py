"""Time the complex space and measure the builder on ``ligands_bidentate.csv``.

python benchmarks/complexes.py --data DIR [--builds 300] [--optimizations 30] [--seed 2027]
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
from pymatgen.core import Molecule

from jobflow_chromo.chem.builder import BuildError, build_complex
from jobflow_chromo.chem.geometry_checks import check_geometry
from jobflow_chromo.chem.ligands import read_ligands
from jobflow_chromo.engines.execution import run_request
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.learn.complex_space import ComplexSpace
from jobflow_chromo.learn.hammett_space import HammettSpace
from jobflow_chromo.schemas.calculation import Request, State
from jobflow_chromo.schemas.levels import XTB_METHOD


def timed(work: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    """Return a call's result, or its `BuildError`, and its CPU seconds."""
    start = process_time()
    try:
        result = work(*arguments)
    except BuildError as error:
        result = error
    return result, process_time() - start


def optimize(built: Molecule) -> tuple[str | None, int]:
    """Return what went wrong, if anything, in an xTB optimisation, and its steps."""
    request = Request(
        task="optimize",
        symbols=[site.species_string for site in built],
        coordinates_angstrom=built.cart_coords.tolist(),
        states=[State(charge=built.charge, multiplicity=built.spin_multiplicity)],
        functionals=[XTB_METHOD],
        basis=None,
    )
    result = run_request(XTB(coarse=True), request)
    if result.failure:
        return result.failure.message, result.optimization_steps
    end = Molecule(built.species, result.coordinates_angstrom)
    return check_geometry(built, end), result.optimization_steps


def main() -> None:
    """Print the figures of docs/ligands.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--builds", type=int, default=300)
    parser.add_argument("--optimizations", type=int, default=30)
    parser.add_argument("--seed", type=int, default=2027)
    options = parser.parse_args()

    ligands, seconds = timed(read_ligands, options.data / "ligands_bidentate.csv")
    space = ComplexSpace(ligands)
    print(f"{len(ligands)} ligands, {len(space):,} complexes: read in {seconds:.1f} s")
    names, seconds = timed(lambda: space.feature_names)
    print(f"{len(names)} descriptors: tables in {seconds:.1f} s")
    chunks = np.array_split(np.arange(len(space)), len(space) // 20_000)
    seconds = sum(timed(space.features, chunk)[1] for chunk in chunks)
    print(f"descriptors of the whole space: {1e6 * seconds / len(space):.2f} µs a complex")
    count, seconds = timed(lambda: len(HammettSpace(space)) - len(space))
    print(f"{count:,} derivatives: counted in {seconds:.1f} s")

    sample = np.random.default_rng(options.seed).integers(len(space), size=options.builds)
    results, times = zip(*(timed(build_complex, space.complex(i)) for i in sample), strict=True)
    built = [result for result in results if isinstance(result, Molecule)]
    print(f"built {len(built)} of {len(sample)}: median {np.median(times):.2f} s, ", end="")
    print(f"longest {max(times):.1f} s", Counter(one.properties["isomer"] for one in built))
    if outcomes := [optimize(one) for one in built[: options.optimizations]]:
        reasons, steps = zip(*outcomes, strict=True)
        print(f"{reasons.count(None)} of {len(reasons)} intact after xTB: ", end="")
        print(f"median {np.median(steps):.0f} steps", *filter(None, reasons), sep="\n")


if __name__ == "__main__":
    main()
