"""Wall time of the workspace's dense kernels, and of a B3LYP gap, on a card and on the CPU.

    python benchmarks/gpu_speed.py [XYZ CHARGE] [--threads 16]

The default is [Fe(bpy)3]2+ on its xTB geometry. It needs CuPy and a CUDA card.
"""

import argparse
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from pyscf import gto, lib
from pyscf.data import nist
from threadpoolctl import threadpool_limits

from jobflow_chromo.engines.execution import run_request, worker_input
from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.pt2 import pt2_energies
from jobflow_chromo.engines.pyscf.workspace import Workspace
from jobflow_chromo.schemas.calculation import Attempt, Request, State


def timed(work: Callable[[], object]) -> tuple[float, np.ndarray]:
    """Return the wall time of a second call, when the caches are warm, and its result."""
    work()
    start = time.monotonic()
    result = np.asarray(work())
    return time.monotonic() - start, result


def kernels(request: Request, attempt: Attempt) -> dict[str, tuple[float, np.ndarray]]:
    """Time each kernel on the orbitals of the atoms' densities."""
    lib.num_threads(attempt.threads)
    job = worker_input(PySCF(), request, attempt)
    space = Workspace(job, np.array(request.coordinates_angstrom) / nist.BOHR)
    field = space.mean_field("pbe", request.states[0])
    energies, coefficients = field.eig(field.get_fock(dm=field.get_init_guess()), space.overlap)
    orbitals = Orbitals(coefficients[None], field.get_occ(energies)[None], energies[None])
    density, tensor = field.make_rdm1(*orbitals.for_pyscf()), space.integrals.tensor()
    return {
        "exchange": timed(lambda: sum(tensor.exchange(*orbitals.occupied, rest=r) for r in (0, 1))),
        "Coulomb": timed(lambda: tensor.coulomb(density[None])),
        "fine grid": timed(lambda: space.fine.matrices(space.fine.variables(density, 5))),
        "PT2": timed(lambda: pt2_energies(space, orbitals)),
    }


def gap(request: Request, attempt: Attempt) -> tuple[float, np.ndarray]:
    """Time a worker from its start."""
    start = time.monotonic()
    result = run_request(PySCF(), request, attempt)
    assert not result.failures(), result.failures()
    energies = [point.energy_hartree for point in result.points]
    return time.monotonic() - start, np.dot([-2, 1, 1], energies) * nist.HARTREE2EV


def main() -> None:
    """Print each time on both, and how far the results differ."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("xyz", nargs="?", default=Path(__file__).with_name("iron_bipyridine.xyz"))
    parser.add_argument("charge", nargs="?", type=int, default=2)
    parser.add_argument("--threads", type=int, default=16)
    parser.add_argument("--memory-gb", type=float, default=32)
    options = parser.parse_args()
    symbols, positions = zip(*gto.format_atom(str(options.xyz), unit=1), strict=True)
    states = [State(charge=options.charge + q, multiplicity=1 + abs(q)) for q in (0, 1, -1)]
    request = Request(symbols=symbols, coordinates_angstrom=positions, states=states)
    threadpool_limits(1, "blas")
    runs = []
    for gpu in (True, False):
        attempt = Attempt(threads=options.threads, memory_gb=options.memory_gb, gpu=gpu)
        runs.append(kernels(request, attempt) | {"B3LYP gap": gap(request, attempt)})
    for name, (card_s, card) in runs[0].items():
        cpu_s, cpu = runs[1][name]
        error = abs(card - cpu).max() / abs(cpu).max()
        print(f"{name}: CPU {cpu_s:.3f} s, card {card_s:.3f} s, {cpu_s / card_s:.1f}x; {error:.0e}")


if __name__ == "__main__":
    main()
