"""Compare the PySCF engine's defaults with TeraChem's B3LYP/LACVP* on Fe(II)/Co(III) complexes.

The data are the Kulik group's (github.com/hjkgrp/many_body_ml, MIT): DIR holds ``complexes.csv``
and ``xyz/``. Results are kept in the store file, so the same command again resumes.

    python benchmarks/terachem.py --data DIR
"""

import argparse
import csv
import json
import random
from pathlib import Path
from typing import Any

from jobflow import run_locally
from pymatgen.core import Molecule
from qcelemental import constants

from jobflow_chromo.jobs.ground_state import EnergyMaker, RNDMaker

SEED = 0
DRAW = {"iodide": 2, "other anionic": 3, "neutral": 3}
MAX_ATOMS = 25
ORBITAL_TOLERANCE_EV = 0.02
SPLITTING_TOLERANCE_KCAL_MOL = 0.5
SADDLE_COMPLEX = "c1395"
"""[Fe(H2O)6]2+, on which a level-shifted SCF stops at -23.8 kcal/mol."""
R_ND = {"c1388": 0.124, "c1376": 0.182, "c1395": 0.232, "c0010": 0.332}

Row = dict[str, str]


def draw(rows: dict[str, Row]) -> list[str]:
    """Draw the complexes by the kind of their ligands, leaving out those with a fixed role."""
    strata: dict[str, list[str]] = {kind: [] for kind in DRAW}
    for name, row in rows.items():
        is_d6 = (row["metal"], row["ox"]) in {("fe", "2"), ("co", "3")}
        if is_d6 and int(row["atoms"]) <= MAX_ATOMS and name not in R_ND:
            charged = "neutral" if row["charge"] == row["ox"] else "other anionic"
            strata["iodide" if "iodide" in row["name"] else charged].append(name)
    generator = random.Random(SEED)
    return [name for kind, count in DRAW.items() for name in generator.sample(strata[kind], count)]


def calculate(maker: Any, data: Path, row: Row, spin: str) -> Any:
    """Run a Maker on one of TeraChem's geometries, and return its document."""
    molecule = Molecule.from_file(data / "xyz" / f"{row['id']}_{spin}.xyz")
    molecule.set_charge_and_spin(int(row["charge"]), 1 if spin == "ls" else int(row["high_spin"]))
    job = maker.make(molecule)
    return run_locally(job, log=False, raise_immediately=True)[job.uuid][1].output


def compare(data: Path, row: Row) -> dict[str, Any]:
    """Return both spin states' differences from TeraChem."""
    documents = {spin: calculate(EnergyMaker(), data, row, spin) for spin in ("ls", "hs")}
    low, high = documents.values()
    if low.failure or high.failure:
        return {"verdict": f"FAULT: {(low.failure or high.failure).message}"}
    errors = {
        f"{spin} {name}": getattr(document, f"{name}_ev")
        - float(row[f"energetic_{name}_{spin}_eV"])
        for spin, document in documents.items()
        for name in ("homo", "lumo")
    }
    splitting = (high.energy_hartree - low.energy_hartree) * constants.hartree2kcalmol
    reference = float(row["spin_splitting_kcal/mol"])
    guesses = high.points[0].state_check.guesses.values()
    return {
        **errors,
        "splitting": splitting,
        "TeraChem": reference,
        "<S^2>": high.s_squared,
        "guesses": sorted(
            round((e - min(guesses)) * constants.hartree2kcalmol, 1) for e in guesses
        ),
        "CPU s": round(low.cpu_s + high.cpu_s),
        "verdict": verdict(errors, splitting - reference),
    }


def verdict(errors_ev: dict[str, float], excess_kcal_mol: float) -> str:
    """Judge a complex. Quintets whose frontier orbitals agree are the same state."""
    agree = {name: abs(error) <= ORBITAL_TOLERANCE_EV for name, error in errors_ev.items()}
    if not (agree["ls homo"] and agree["ls lumo"]):
        return "FAULT: singlet orbitals"
    if abs(excess_kcal_mol) <= SPLITTING_TOLERANCE_KCAL_MOL:
        return "agrees"
    state = "same state" if all(agree.values()) else "another state"
    return f"FAULT: higher, {state}" if excess_kcal_mol > 0 else f"lower, {state}"


def show(rows: dict[str, dict[str, Any]]) -> None:
    """Print a Markdown table."""
    columns = list(dict.fromkeys(column for row in rows.values() for column in row))
    print("\n| complex |", " | ".join(columns), "|\n" + "|---" * (len(columns) + 1) + "|")
    for name, row in rows.items():
        cells = (row.get(column, "") for column in columns)
        print("|", name, "|", *(f"{c:.3f} |" if isinstance(c, float) else f"{c} |" for c in cells))


def main() -> None:
    """Compute what the store lacks, and print the tables."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--store", type=Path, default=Path("terachem_results.json"))
    options = parser.parse_args()
    data = options.data / "terachem" if (options.data / "terachem").is_dir() else options.data
    with (data / "complexes.csv").open(encoding="utf-8") as file:
        rows = {row["id"]: row for row in csv.DictReader(file)}

    def r_nd(data: Path, row: Row) -> dict[str, Any]:
        return {"r_ND": calculate(RNDMaker(), data, row, "ls").r_nd, "expected": R_ND[row["id"]]}

    stored = json.loads(options.store.read_text()) if options.store.exists() else {}
    for measure, names in ((compare, [*draw(rows), SADDLE_COMPLEX]), (r_nd, list(R_ND))):
        table = stored.setdefault(measure.__name__, {})
        for name in names:
            if name not in table:
                table[name] = measure(data, rows[name])
                options.store.write_text(json.dumps(stored, indent=1))
        show(table)


if __name__ == "__main__":
    main()
