"""Compare the Δ-SCF gaps of PySCF and Psi4 at accuracy "tight".

Each engine's result for each system is kept in ``--results``, so a second run computes only what is
missing. Exits with status 1 if a gap is missing or the engines differ by more than the limit.
"""

import argparse
import sys
from pathlib import Path

from qcelemental import constants

from jobflow_chromo.engines.execution import run_request
from jobflow_chromo.engines.psi4 import Psi4
from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.schemas.calculation import Request, Result, State
from jobflow_chromo.schemas.levels import CONSENSUS_23

ENGINES = {"pyscf": PySCF(), "psi4": Psi4()}
ONE_OF_EACH_RUNG = ("pbe", "m06-l", "b3lyp", "m06", "wb97x", "b2gpplyp")
WATER = "O 0 0 0.1173\nH 0 0.7572 -0.4692\nH 0 -0.7572 -0.4692"
HYDROXYL = "O 0 0 0\nH 0 0 0.9697"


def gap_request(
    atoms: str, charge: int, multiplicity: int, functionals: tuple[str, ...]
) -> Request:
    """Ask for a molecule, the same less an α electron, and the same plus a β one."""
    rows = [line.split() for line in atoms.strip().splitlines()]
    ions = abs(multiplicity - 2) + 1
    return Request(
        symbols=[row[0] for row in rows],
        coordinates_angstrom=[row[1:4] for row in rows],
        states=[
            State(charge=charge, multiplicity=multiplicity),
            State(charge=charge + 1, multiplicity=ions),
            State(charge=charge - 1, multiplicity=ions),
        ],
        functionals=functionals,
        accuracy="tight",
    )


def gap_ev(result: Result, functional: str) -> float:
    """Return E(N−1) + E(N+1) − 2E(N), or NaN if a point is missing or failed."""
    energies = {
        point.state.charge: point.energy_hartree
        for point in result.points
        if point.functional == functional and point.failure is None
    }
    if len(energies) < 3:
        return float("nan")
    anion, own, cation = (energies[charge] for charge in sorted(energies))
    return (anion + cation - 2 * own) * constants.hartree2ev


def main() -> int:
    """Run what is missing and print the comparison."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds terachem/xyz")
    parser.add_argument("--results", type=Path, default=Path("engine_agreement"))
    parser.add_argument("--engine", choices=ENGINES, help="only compute, with this engine")
    parser.add_argument("--system", choices=["water", "hydroxyl", "Fe(CO)5Cl+"], action="append")
    arguments = parser.parse_args()
    complex_ = (arguments.data / "terachem/xyz/c1221_ls.xyz").read_text().split("\n", 2)[2]
    systems = {
        "water": (gap_request(WATER, 0, 1, CONSENSUS_23), 0.005),
        "hydroxyl": (gap_request(HYDROXYL, 0, 2, CONSENSUS_23), 0.005),
        "Fe(CO)5Cl+": (gap_request(complex_, 1, 1, ONE_OF_EACH_RUNG), 0.02),
    }
    arguments.results.mkdir(parents=True, exist_ok=True)
    agreed = True
    for name in arguments.system or systems:
        request, limit_ev = systems[name]
        results = []
        for engine in [arguments.engine] if arguments.engine else ENGINES:
            path = arguments.results / f"{name}.{engine}.json"
            if not path.exists():
                path.write_text(run_request(ENGINES[engine], request).model_dump_json())
            results.append(result := Result.model_validate_json(path.read_bytes()))
            print(f"{name}, {result.version}: {result.cpu_s:.0f} CPU s, remedies {result.remedies}")
        if arguments.engine:
            continue
        for functional in request.functionals:
            first, second = (gap_ev(result, functional) for result in results)
            within = abs(first - second) <= limit_ev
            agreed &= within
            verdict = "" if within else f"  over {limit_ev} eV"
            print(f"  {functional:16}{first:9.4f}{second:9.4f}{first - second:+9.4f} eV{verdict}")
    return int(not agreed)


if __name__ == "__main__":
    sys.exit(main())
