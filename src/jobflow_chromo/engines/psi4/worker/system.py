"""One geometry: its bases and integrals."""

from functools import cached_property
from typing import Any

import numpy as np
import psi4
from psi4 import core

from .continuum import Continuum
from .shapes import Array, Json


class System:
    """One geometry: what all its states and functionals share."""

    def __init__(self, job: Json, coordinates_bohr: Array) -> None:
        self.job, self.request, self.attempt = job, job["request"], job["attempt"]
        self.coordinates_bohr = coordinates_bohr
        self.molecule = self.bare_molecule()
        self.basis = self.build_basis("ORBITAL")
        self.fitting = self.build_basis("FITTING")
        self.integrals = core.MintsHelper(self.basis)
        self.overlap = self.integrals.ao_overlap().to_array()
        self._jk: tuple[float, Any] | None = None

    def bare_molecule(self) -> Any:
        """Build the molecule as it is before a basis lowers its nuclear charges."""
        return core.Molecule.from_arrays(
            elem=self.request["symbols"],
            geom=self.coordinates_bohr,
            units="Bohr",
            fix_com=True,
            fix_orientation=True,
            fix_symmetry="c1",
        )

    def build_basis(self, role: str, atoms: bool = False) -> Any:
        """Build the orbital or the fitting set, which is spherical whatever the other is."""
        texts = self.job["engine_data"][role.lower()]

        def assign(molecule: Any, key: str) -> dict[str, str]:
            for symbol in texts:
                molecule.set_basis_by_symbol(symbol, symbol.lower(), role=key)
            return {symbol.lower(): text for symbol, text in texts.items()}

        orbital = role == "ORBITAL"
        return core.BasisSet.build(
            self.molecule,
            "ORBITAL" if orbital else "DF_BASIS_SCF",
            assign,
            puream=not (orbital and self.job["cartesian"]),
            return_atomlist=atoms,
            quiet=True,
        )

    def coulomb_exchange(self, functional: Any) -> Any:
        """Return the fitted integrals, built again only when the range separation changes."""
        omega = functional.x_omega() if functional.is_x_lrc() else 0.0
        if self._jk is None or (omega and omega != self._jk[0]):
            self._jk = None
            doubles = int(0.6 * core.get_memory() / 8)
            jk = core.JK.build(self.basis, aux=self.fitting, do_wK=bool(omega), memory=doubles)
            jk.set_memory(doubles)
            jk.set_do_wK(bool(omega))
            jk.set_omega(omega)
            jk.initialize()
            self._jk = omega, jk
        jk = self._jk[1]
        jk.set_do_K(functional.is_x_hybrid())
        jk.set_do_wK(bool(omega))
        # It makes room for K and wK only when the number of densities changes, and otherwise writes
        # out of bounds. Nothing else here asks for three.
        jk.C_clear()
        for _ in range(3):
            jk.C_add(core.Matrix(self.basis.nbf(), 1))
        jk.compute()
        jk.C_clear()
        return jk

    @cached_property
    def solvent(self) -> "Continuum":
        """The solvent around this geometry."""
        return Continuum(self)

    @cached_property
    def atom_bases(self) -> tuple[Any, Any]:
        """The orbital and fitting sets atom by atom, for the superposition of atomic densities."""
        return self.build_basis("ORBITAL", atoms=True), self.build_basis("FITTING", atoms=True)

    @cached_property
    def lowdin(self) -> Array:
        """The matrix that takes coefficients to the Löwdin basis of normalised functions."""
        norms = np.sqrt(self.overlap.diagonal())
        return matrix_power(self.overlap / np.outer(norms, norms), 0.5) * norms

    def functions(self, atoms: list[int], angular_momentum: int | None = None) -> list[int]:
        """List the basis functions on some atoms."""
        shells = map(self.basis.shell, map(self.basis.function_to_shell, range(self.basis.nbf())))
        return [
            index
            for index, shell in enumerate(shells)
            if shell.ncenter in atoms and angular_momentum in (None, shell.am)
        ]

    @cached_property
    def metal_groups(self) -> dict[int, int]:
        """The transition metals: each one's atom index and its group in the periodic table."""
        numbers = map(psi4.qcel.periodictable.to_Z, self.request["symbols"])
        return {
            atom: number - core_electrons
            for atom, number in enumerate(numbers)
            for core_electrons in (18, 36, 68)
            if 3 <= number - core_electrons <= 11
        }

    @cached_property
    def metal_d(self) -> list[Array]:
        """For each transition metal, the rows of `lowdin` that are its d functions."""
        return [self.lowdin[self.functions([atom], 2)] for atom in self.metal_groups]


def matrix_power(matrix: Array, power: float) -> Array:
    """Raise a positive definite matrix to a power."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14) ** power) @ vectors.T
