"""The polarisable continuum."""

from typing import TYPE_CHECKING, Any

import numpy as np
from psi4 import core
from scipy.spatial.distance import cdist
from scipy.special import erf

from .shapes import Array

if TYPE_CHECKING:
    from .system import System


class Continuum:
    """IEF-PCM on a smooth surface (Lange and Herbert, J. Chem. Phys. 133, 244111).

    It takes the place of Psi4's ddX solver, which is another model. Psi4's PCMSolver is this model,
    but on most complexes its tessellation has a Coulomb matrix that isn't positive definite.
    """

    def __init__(self, system: "System") -> None:
        self.basis, self.integrals = system.basis, system.integrals
        surface = {k: np.array(v) for k, v in system.job["engine_data"]["surface"].items()}
        self.points, exponents = surface["grid_coords"], surface["charge_exp"]
        charges = [system.molecule.Z(atom) for atom in range(system.molecule.natom())]
        self.nuclear = 1 / cdist(self.points, system.coordinates_bohr) @ charges

        identity = np.eye(len(self.points))
        distance = cdist(self.points, self.points) + identity
        scaled = distance * np.outer(exponents, exponents) / np.hypot(exponents, exponents[:, None])
        single = erf(scaled) / distance
        normals = surface["norm_vec"]
        heights = self.points @ normals.T - np.sum(self.points * normals, axis=1)
        double = single - 2 / np.sqrt(np.pi) * scaled * np.exp(-(scaled**2)) / distance
        double *= heights / distance**2
        own = exponents * np.sqrt(2 / np.pi)
        np.fill_diagonal(single, own / surface["switch_fun"])
        np.fill_diagonal(double, -own / (2 * surface["R_vdw"]))
        double *= surface["area"] / (2 * np.pi)

        def response(constant: float) -> Array:
            f = (constant - 1) / (constant + 1)
            matrix = np.linalg.solve(single - f * double @ single, f * (double - identity))
            return (matrix + matrix.T) / 2

        solvent = system.request["solvent"]
        self.static = response(solvent["static_dielectric"])
        self.optical = response(solvent["optical_dielectric"])

    def _potential(self, density: Array) -> Array:
        return self.integrals.electrostatic_potential_value(
            core.Vector.from_array(np.ones(len(self.points))),
            core.Matrix.from_array(self.points),
            core.Matrix.from_array((density + density.T) / 2),
        ).to_array()

    def _operator(self, charges: Array) -> Any:
        field = core.ExternalPotential()
        for charge, point in zip(charges, self.points, strict=True):
            field.addCharge(charge, *point)
        return field.computePotentialMatrix(self.basis)

    def get_solvation_contributions(self, density: Any, _: None = None) -> tuple[float, Any, None]:
        """Return the energy and the Fock term of a total density, as Psi4's SCF asks for them."""
        potential = self.nuclear + self._potential(density.np)
        charges = self.static @ potential
        return float(charges @ potential / 2), self._operator(charges), None

    def respond(self, density: Any) -> Any:
        """Return the Fock term with which the solvent's electrons answer a transition density."""
        return self._operator(self.optical @ self._potential(np.asarray(density)))
