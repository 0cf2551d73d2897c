"""Single points as a careful user runs them in stock Psi4. It runs in Psi4's own Python.

    python stock_psi4.py REQUEST.json POINTS.json

Density fitting, the default grid with robust pruning, 3e-5 convergence, and the state's B3LYP
orbitals as every other functional's guess. Each point is saved as it ends, so a second run resumes.
"""

import json
import sys
import time
from pathlib import Path

import psi4

LAST_ALL_ELECTRON_IN_LACVP = 18


def set_up(request: dict) -> None:
    """Set LACVP* and the options."""
    heavy = {
        symbol
        for symbol in request["symbols"]
        if psi4.qcel.periodictable.to_Z(symbol) > LAST_ALL_ELECTRON_IN_LACVP
    }
    psi4.basis_helper("\n".join(["assign 6-31g*", *(f"assign {s} lanl2dz" for s in heavy)]))
    psi4.set_options(
        {
            "puream": False,
            "scf_type": "df",
            "df_basis_scf": "def2-universal-jkfit",
            "df_basis_mp2": "def2-svp-ri",
            "dft_pruning_scheme": "robust",
            "e_convergence": 3e-5,
            "d_convergence": 3e-5,
        }
    )


def single_point(request: dict, state: dict, functional: str, orbitals: Path) -> float | None:
    """Return the energy, or None if the SCF doesn't converge. B3LYP saves its orbitals."""
    atoms = zip(request["symbols"], request["coordinates_angstrom"], strict=True)
    lines = [f"{symbol} {x} {y} {z}" for symbol, (x, y, z) in atoms]
    header = ["{charge} {multiplicity}".format(**state), "symmetry c1", "no_reorient", "no_com"]
    psi4.geometry("\n".join(header + lines))
    psi4.set_options({"reference": "rks" if state["multiplicity"] == 1 else "uks"})
    file = {"write_orbitals" if functional == "b3lyp" else "restart_file": str(orbitals)}
    try:
        return psi4.energy(functional, **file)
    except psi4.SCFConvergenceError:
        return None
    finally:
        psi4.core.clean()
        psi4.core.clean_timers()


def main() -> None:
    """Compute the points that the output lacks. Without B3LYP's orbitals there is no going on."""
    request, output = json.loads(Path(sys.argv[1]).read_text()), Path(sys.argv[2])
    points = json.loads(output.read_text()) if output.exists() else {}
    psi4.core.set_output_file(str(output.with_suffix(".log")), True)
    psi4.set_memory("8 GB")
    psi4.set_num_threads(1)
    set_up(request)
    for functional in sorted(request["functionals"], key=lambda name: name != "b3lyp"):
        for state in request["states"]:
            key = f"{functional} {state['charge']}"
            if key not in points:
                start = time.process_time()
                orbitals = output.with_name(f"{output.stem}_{state['charge']}.npy")
                energy = single_point(request, state, functional, orbitals)
                points[key] = {"energy_hartree": energy, "cpu_s": time.process_time() - start}
                output.write_text(json.dumps(points, indent=1))
            if functional == "b3lyp" and points[key]["energy_hartree"] is None:
                return


if __name__ == "__main__":
    main()
