"""CPU time of Δ-SCF gaps and spin splittings beside stock Psi4, and their error.

    python benchmarks/label_speed.py --data DIR --results FOLDER

DIR holds ``terachem/`` (see terachem.py). Each run is kept in FOLDER, so the command resumes, and
``--run`` lets two shells share the work. Every run has one thread. ``--stored`` takes Psi4's runs
from ``baselines/`` where it has them, for tuning on a machine like that of docs/benchmarks.md.
"""

import argparse
import csv
import json
import os
import shutil
import subprocess
from pathlib import Path

from pymatgen.core import Molecule
from qcelemental import constants

from jobflow_chromo import CONSENSUS_23, DeltaSCFMaker, EnergyMaker
from jobflow_chromo.engines.execution import run_request
from jobflow_chromo.engines.psi4.engine import Psi4, find_python
from jobflow_chromo.engines.pyscf import PySCF
from jobflow_chromo.schemas.calculation import Attempt, Request

ONE_OF_EACH_RUNG = ("b3lyp", "pbe", "m06-l", "m06", "wb97x", "b2gpplyp")
TUNED_ON = "c0865"
"""Fe(H2O)4Cl2, which gets all 23 functionals and the spin splitting."""
HELD_OUT = ("c1221", "c1377")
"""[Fe(CO)5Cl]+ and [Co(en)3]3+."""
RUNS = ("psi4", "default", "tight")


def requests(data: Path, name: str) -> dict[str, Request]:
    """Return the gap's request and, for the complex that gets all 23, the quintet's."""
    with (data / "terachem/complexes.csv").open(encoding="utf-8") as file:
        charge = next(int(row["charge"]) for row in csv.DictReader(file) if row["id"] == name)

    def geometry(spin: str, multiplicity: int) -> Molecule:
        molecule = Molecule.from_file(data / f"terachem/xyz/{name}_{spin}.xyz")
        return molecule.set_charge_and_spin(charge, multiplicity)

    if name != TUNED_ON:
        return {"gap": DeltaSCFMaker(functionals=ONE_OF_EACH_RUNG).request(geometry("ls", 1))}
    return {
        "gap": DeltaSCFMaker(functionals=CONSENSUS_23).request(geometry("ls", 1)),
        "quintet": EnergyMaker(functionals=CONSENSUS_23).request(geometry("hs", 5)),
    }


def compute(run: str, request: Request, path: Path) -> None:
    """Save each point's energy, and the CPU time of the points or of the whole."""
    if run == "psi4":
        asked = path.with_suffix(".request")
        asked.write_text(request.model_dump_json())
        script = Path(__file__).resolve().with_name("stock_psi4.py")
        command = [find_python(), "-I", script, asked.name, path.name]
        subprocess.run(command, cwd=path.parent, env=os.environ | Psi4().environment(1), check=True)
    elif not path.exists():
        request = request.model_copy(update={"accuracy": run})
        result = run_request(PySCF(), request, Attempt(threads=1, memory_gb=8))
        points = {
            f"{point.functional} {point.state.charge}": {
                "energy_hartree": None if point.failure else point.energy_hartree,
                "cpu_s": result.cpu_s / len(result.points),
            }
            for point in result.points
        }
        path.write_text(json.dumps(points, indent=1))


def quantities(points: dict[str, dict], request: Request) -> dict[tuple[str, str], float]:
    """Return each functional's gap in eV and splitting in kcal/mol; NaN where a point failed."""

    def energy(part: str, functional: str, added: int = 0) -> float:
        point = points[part].get(f"{functional} {request.states[0].charge - added}", {})
        return point.get("energy_hartree") or float("nan")

    found = {}
    for name in request.functionals:
        singlet = energy("gap", name)
        gap = energy("gap", name, -1) + energy("gap", name, 1) - 2 * singlet
        found["gap", name] = gap * constants.hartree2ev
        if "quintet" in points:
            splitting = energy("quintet", name) - singlet
            found["splitting", name] = splitting * constants.hartree2kcalmol
    return found


def show(name: str, request: Request, runs: dict[str, dict[str, dict]]) -> None:
    """Print the numbers and the times. An SCF that Psi4 failed to converge is not charged to it."""
    values = {run: quantities(points, request) for run, points in runs.items()}
    print(f"\n{name}, {len(request.symbols)} atoms: tight, default - tight, Psi4 - tight")
    for key, tight in values["tight"].items():
        errors = (values[run][key] - tight for run in ("default", "psi4"))
        print(f"  {' '.join(key):28}{tight:9.4f}", *(f"{error:+9.4f}" for error in errors))
    for part, theirs in runs["psi4"].items():
        failed = [key for key, point in theirs.items() if point["energy_hartree"] is None]
        psi4_s = sum(point["cpu_s"] for key, point in theirs.items() if key not in failed)
        ours_s = sum(point["cpu_s"] for point in runs["default"][part].values())
        print(f"  {part}: Psi4 {psi4_s:.0f} CPU s, default {ours_s:.0f}: {psi4_s / ours_s:.1f}x")
        print(f"  {part}: Psi4 failed on {failed or 'none'}")


def main() -> None:
    """Compute what is missing, and compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--results", type=Path, required=True)
    parser.add_argument("--run", choices=RUNS, help="only compute, and only this")
    parser.add_argument("--stored", action="store_true")
    parser.add_argument("--complexes", nargs="+", default=[TUNED_ON, *HELD_OUT])
    options = parser.parse_args()
    options.results.mkdir(parents=True, exist_ok=True)
    if options.stored:
        shutil.copytree(Path(__file__).with_name("baselines"), options.results, dirs_exist_ok=True)
    for name in options.complexes:
        parts, runs = requests(options.data, name), {}
        for run in [options.run] if options.run else RUNS:
            for part, request in parts.items():
                compute(run, request, path := options.results / f"{name}_{part}_{run}.json")
                runs.setdefault(run, {})[part] = json.loads(path.read_text())
        if not options.run:
            show(name, parts["gap"], runs)


if __name__ == "__main__":
    main()
