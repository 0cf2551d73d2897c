"""Small molecules, and a way to run a Flow on them."""

import numpy as np
from jobflow import JobStore, run_locally
from maggma.stores import MemoryStore
from pymatgen.core import Molecule
from scipy.spatial.transform import Rotation

WATER = Molecule("OHH", [[0, 0, 0.1173], [0, 0.7572, -0.4692], [0, -0.7572, -0.4692]])
HYDROXYL = Molecule("OH", [[0, 0, 0], [0, 0, 0.9697]])
METHYLENE = Molecule("CHH", [[0, 0, 0], [0, 0.9, 0.65], [0, -0.9, 0.65]])
ETHYLENE = Molecule(
    "CCHHHH",
    [[0, 0, 0.66], [0, 0, -0.66], *([0, y, z] for y in (0.92, -0.92) for z in (1.23, -1.23))],
)
DIIMINE_IRON = "C1=[NH]->[Fe+2]23(<-[NH]=C1)(<-[NH]=CC=[NH]->2)<-[NH]=CC=[NH]->3"


def hydrogen(length=0.74):
    return Molecule("HH", [[0, 0, 0], [0, 0, length]])


def octahedron(metal, charge, *ligand):
    """Six linear ligands, each given as its atoms' symbols and distances from the metal."""
    axes = np.vstack([np.eye(3), -np.eye(3)])
    symbols = [metal, *(symbol for _ in axes for symbol, _ in ligand)]
    positions = [np.zeros(3), *(distance * axis for axis in axes for _, distance in ligand)]
    return Molecule(symbols, positions, charge=charge)


def shuffled(molecule, seed=1):
    """The same molecule in another atom order, turned and moved."""
    order = np.random.default_rng(seed).permutation(len(molecule))
    return Molecule(
        [molecule[index].specie for index in order],
        Rotation.from_rotvec([0.3, -1.1, 0.7]).apply(molecule.cart_coords[order]) + 3.0,
        charge=molecule.charge,
        spin_multiplicity=molecule.spin_multiplicity,
    )


def run(flow, store=None):
    """Run a Flow or a Job; return its output as a later job would get it from the store."""
    store = JobStore(MemoryStore()) if store is None else store
    run_locally(flow, store=store, log=False, raise_immediately=True)
    return flow.output.resolve(store)
