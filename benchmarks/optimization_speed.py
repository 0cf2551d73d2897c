"""CPU time of a B3LYP/LACVP* optimisation from the builder's geometry, beside stock PySCF.

    python benchmarks/optimization_speed.py [SMILES] --stock FILE

Stock PySCF gets density fitting, its default grid, geomeTRIC and the same criteria, with the grid's
net torque taken out as ours is. Each has one thread. The stock run is kept in FILE.
"""

import argparse
import json
import os
import tempfile
import time
from contextlib import chdir
from pathlib import Path

from jobflow import Flow, run_locally
from pymatgen.core import Molecule
from pyscf import dft, gto
from pyscf.geomopt import geometric_solver
from qcelemental import constants
from scipy.spatial.distance import pdist
from threadpoolctl import threadpool_limits

from jobflow_chromo import OptimizeMaker, read_structure
from jobflow_chromo.chem.elements import ATOMIC_NUMBERS
from jobflow_chromo.jobs.ground_state import XTBGeometryMaker
from jobflow_chromo.schemas.levels import basis_by_element

COBALT_NITRITE = "N1=O->[Co+3]23(<-[O-]1)(<-O=N[O-]->2)<-O=N[O-]->3"


def stock(built: Molecule) -> dict:
    """Return the minimum, each step's energy, and the time."""
    start = time.process_time()
    symbols = [site.specie.symbol for site in built]
    basis = basis_by_element("lacvp*", {symbol: ATOMIC_NUMBERS[symbol] for symbol in symbols})
    mol = gto.M(
        atom=list(zip(symbols, built.cart_coords, strict=True)),
        basis=basis,
        ecp={symbol: name for symbol, name in basis.items() if name == "lanl2dz"},
        cart=True,
        charge=int(built.charge),
        verbose=0,
    )
    field = dft.RKS(mol, "HYB_GGA_XC_B3LYP").density_fit("def2-universal-jkfit")
    energies: list[float] = []
    with tempfile.TemporaryDirectory() as folder, chdir(folder), threadpool_limits(1):
        converged, minimum = geometric_solver.kernel(
            field, subfrctor=2, callback=lambda step: energies.append(step["energy"])
        )
    assert converged
    return {
        "coordinates_angstrom": minimum.atom_coords("angstrom").round(6).tolist(),
        "energies_hartree": energies,
        "cpu_s": time.process_time() - start,
    }


def main() -> None:
    """Optimise both ways, and compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("smiles", nargs="?", default=COBALT_NITRITE)
    parser.add_argument("--stock", type=Path, required=True)
    options = parser.parse_args()
    built = read_structure(options.smiles)
    if not options.stock.exists():
        options.stock.write_text(json.dumps(stock(built)))
    theirs = json.loads(options.stock.read_text())

    os.environ["CHROMO_THREADS"] = "1"
    rough = XTBGeometryMaker().make(built)
    final = OptimizeMaker().make(rough.output)
    responses = run_locally(Flow([rough, final]), log=False, raise_immediately=True)
    ours = responses[final.uuid][1].output
    ours_s = sum(response[1].output.cpu_s for response in responses.values())

    energies, stock_s = theirs["energies_hartree"], theirs["cpu_s"]
    print(f"{len(built)} atoms. Ours: {ours.optimization_steps} steps, {ours_s:.0f} CPU s")
    print(f"Stock: {len(energies) - 1} steps, {stock_s:.0f} CPU s: {stock_s / ours_s:.1f}x")
    energy = (ours.energy_hartree - energies[-1]) * constants.hartree2kcalmol
    distance = abs(pdist(ours.molecule.cart_coords) - pdist(theirs["coordinates_angstrom"])).max()
    print(f"Ours - stock: {energy:+.3f} kcal/mol, and at most {distance:.4f} Å in any distance")


if __name__ == "__main__":
    main()
