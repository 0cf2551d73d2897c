"""CPU time of a B3LYP/LACVP* optimisation from the builder's geometry, beside stock PySCF.

    python benchmarks/optimization_speed.py [SMILES]

Stock PySCF gets density fitting, its default grid, geomeTRIC and the same criteria. Each has one
thread.
"""

import argparse
import os
import tempfile
import time
from contextlib import chdir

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

COBALT_FORMAMIDINATE = "C1=[NH]->[Co+3]23(<-[NH-]1)(<-[NH]=C[NH-]->2)<-[NH]=C[NH-]->3"


def stock(built: Molecule) -> tuple[gto.Mole, list[float]]:
    """Return the minimum, and each step's energy."""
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
            field, callback=lambda step: energies.append(step["energy"])
        )
    assert converged
    return minimum, energies


def main() -> None:
    """Optimise both ways, and compare."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("smiles", nargs="?", default=COBALT_FORMAMIDINATE)
    built = read_structure(parser.parse_args().smiles)
    os.environ["CHROMO_THREADS"] = "1"
    rough = XTBGeometryMaker().make(built)
    final = OptimizeMaker().make(rough.output)
    responses = run_locally(Flow([rough, final]), log=False, raise_immediately=True)
    ours, ours_s = (
        responses[final.uuid][1].output,
        sum(r[1].output.cpu_s for r in responses.values()),
    )
    print(
        f"{len(built)} atoms. Ours: {ours.optimization_steps} steps, {ours_s:.0f} CPU s", flush=True
    )

    start = time.process_time()
    minimum, energies = stock(built)
    stock_s = time.process_time() - start
    print(f"Stock: {len(energies) - 1} steps, {stock_s:.0f} CPU s: {stock_s / ours_s:.1f}x")
    energy = (ours.energy_hartree - energies[-1]) * constants.hartree2kcalmol
    distance = abs(pdist(ours.molecule.cart_coords) - pdist(minimum.atom_coords("angstrom"))).max()
    print(
        f"Ours - stock: {energy:+.3f} kcal/mol; no distance differs by more than {distance:.4f} Å"
    )


if __name__ == "__main__":
    main()
