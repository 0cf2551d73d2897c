"""Compare the PySCF engine's defaults with TeraChem's B3LYP/LACVP* on Fe(II)/Co(III) complexes.

The data are the Kulik group's (github.com/hjkgrp/many_body_ml, MIT): DIR holds ``complexes.csv``
and ``xyz/``. Results are kept in the store file, so the same command again resumes.

    python benchmarks/terachem.py --data DIR
"""

import argparse
import csv
import json
import random
from itertools import islice
from pathlib import Path
from typing import Any

from jobflow import run_locally
from pymatgen.core import Molecule
from qcelemental import constants
from second_opinions import broken_symmetry, exact_energy_hartree

from jobflow_chromo import EnergyMaker, RNDMaker

SEED = 0
DRAW = {"iodide": 2, "other anionic": 3, "neutral": 3}
MAX_ATOMS = 25
ORBITAL_TOLERANCE_EV = 0.02
SPLITTING_TOLERANCE_KCAL_MOL = 0.5
UNRESTRICTED = "TeraChem's singlet is unrestricted"
"""Our singlets are restricted, so such a complex is shown, and the next one drawn as well."""
SADDLE_COMPLEX = "c1395"
"""[Fe(H2O)6]2+, on which a level-shifted SCF stops at -23.8 kcal/mol."""
R_ND = {"c1388": 0.124, "c1376": 0.182, "c1395": 0.232, "c0010": 0.332}

Row = dict[str, str]


def draw(rows: dict[str, Row]) -> dict[str, list[str]]:
    """Draw the complexes by the kind of their ligands, each kind with its reserves after them."""
    strata: dict[str, list[str]] = {kind: [] for kind in DRAW}
    for name, row in rows.items():
        is_d6 = (row["metal"], row["ox"]) in {("fe", "2"), ("co", "3")}
        if is_d6 and int(row["atoms"]) <= MAX_ATOMS and name not in R_ND:
            charged = "neutral" if row["charge"] == row["ox"] else "other anionic"
            strata["iodide" if "iodide" in row["name"] else charged].append(name)
    generator = random.Random(SEED)
    drawn = {kind: generator.sample(strata[kind], count) for kind, count in DRAW.items()}
    for kind, names in strata.items():
        generator.shuffle(names)
        drawn[kind] += [name for name in names if name not in drawn[kind]]
    return drawn


def geometry(data: Path, row: Row, spin: str) -> Molecule:
    """Read one of TeraChem's geometries."""
    molecule = Molecule.from_file(data / "xyz" / f"{row['id']}_{spin}.xyz")
    multiplicity = 1 if spin == "ls" else int(row["high_spin"])
    return molecule.set_charge_and_spin(int(row["charge"]), multiplicity)


def calculate(maker: Any, molecule: Molecule) -> Any:
    """Run a Maker, and return its document."""
    job = maker.make(molecule)
    return run_locally(job, log=False, raise_immediately=True)[job.uuid][1].output


def compare(data: Path, row: Row) -> dict[str, Any]:
    """Return the differences from TeraChem, and look into any that is past its tolerance."""
    singlet, quintet = (geometry(data, row, spin) for spin in ("ls", "hs"))
    low, high = (calculate(EnergyMaker(), molecule) for molecule in (singlet, quintet))
    if low.failure or high.failure:
        return {"verdict": f"FAULT: {(low.failure or high.failure).message}"}

    def errors(**levels_ev: float) -> dict[str, float]:
        return {name: ev - float(row[f"energetic_{name}_ls_eV"]) for name, ev in levels_ev.items()}

    def agree(errors_ev: dict[str, float]) -> bool:
        return max(map(abs, errors_ev.values())) <= ORBITAL_TOLERANCE_EV

    orbitals = errors(homo=low.homo_ev, lumo=low.lumo_ev)
    splitting = (high.energy_hartree - low.energy_hartree) * constants.hartree2kcalmol
    reference = float(row["spin_splitting_kcal/mol"])
    found = orbitals | {"splitting": splitting, "TeraChem": reference}
    if not agree(orbitals):
        apart = broken_symmetry(singlet)
        orbitals = errors(homo=apart["homo"], lumo=apart["lumo"])
        found |= {f"unrestricted {name}": error for name, error in orbitals.items()}
        found["unrestricted <S^2>"] = apart["<S^2>"]
        found["unrestricted splitting"] = splitting - apart["hartree"] * constants.hartree2kcalmol
        return found | {"verdict": UNRESTRICTED if agree(orbitals) else "FAULT: singlet orbitals"}
    if abs(splitting - reference) <= SPLITTING_TOLERANCE_KCAL_MOL:
        return found | {"verdict": "agrees"}
    exact = exact_energy_hartree(quintet) - exact_energy_hartree(singlet)
    found["exact integrals"] = exact = exact * constants.hartree2kcalmol
    is_lower = max(splitting, exact) < reference
    return found | {"verdict": "lower quintet" if is_lower else "FAULT: higher quintet"}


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

    stored = json.loads(options.store.read_text()) if options.store.exists() else {}
    splittings, shares = (stored.setdefault(table, {}) for table in ("splittings", "r_nd"))

    def is_comparable(name: str) -> bool:
        if name not in splittings:
            splittings[name] = compare(data, rows[name])
            options.store.write_text(json.dumps(stored, indent=1))
        return splittings[name]["verdict"] != UNRESTRICTED

    for kind, names in draw(rows).items():
        print(kind, *islice(filter(is_comparable, names), DRAW[kind]))
    is_comparable(SADDLE_COMPLEX)
    for name in sorted(R_ND.keys() - shares.keys()):
        found = calculate(RNDMaker(), geometry(data, rows[name], "ls"))
        shares[name] = {"r_ND": found.r_nd, "expected": R_ND[name]}
        options.store.write_text(json.dumps(stored, indent=1))
    show(splittings)
    show(shares)


if __name__ == "__main__":
    main()
