"""A determinant's orbitals, in one shape for restricted and unrestricted states."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import scipy.linalg


@dataclass(frozen=True)
class Orbitals:
    """Orbitals by spin channel: one channel if restricted, else two. The occupied come first.

    Attributes
    ----------
    coefficients
        Channel × basis function × orbital.
    occupations, energies
        Channel × orbital.
    energy_hartree, gradient
        The self-consistent energy and the norm of its orbital gradient, once they are known.
    """

    coefficients: np.ndarray
    occupations: np.ndarray
    energies: np.ndarray
    energy_hartree: float = np.inf
    gradient: float = np.inf

    @property
    def counts(self) -> list[int]:
        """The number of occupied orbitals in each channel."""
        return [round(n.sum() * len(self.occupations) / 2) for n in self.occupations]

    @property
    def occupied(self) -> list[np.ndarray]:
        """Each channel's occupied coefficients."""
        return [c[:, :n] for c, n in zip(self.coefficients, self.counts, strict=True)]

    def frontier(self) -> dict[str, tuple[int, int]]:
        """Return the channel and index of "homo" and "lumo", of those that exist."""
        filled = np.arange(self.energies.shape[1]) < np.array(self.counts)[:, None]
        sides = {"homo": (filled, -self.energies), "lumo": (~filled, self.energies)}
        return {
            name: divmod(int(np.where(among, key, np.inf).argmin()), filled.shape[1])
            for name, (among, key) in sides.items()
            if among.any()
        }

    def for_pyscf(self) -> tuple[np.ndarray, np.ndarray]:
        """Return ``mo_coeff`` and ``mo_occ`` as PySCF shapes them."""
        channel = 0 if len(self.occupations) == 1 else slice(None)
        return self.coefficients[channel], self.occupations[channel]

    def install(self, field: Any) -> Any:
        """Make these the converged orbitals of a PySCF mean field, and return it."""
        coefficients, occupations = self.for_pyscf()
        return field.set(
            mo_coeff=coefficients,
            mo_occ=occupations,
            mo_energy=self.energies.reshape(occupations.shape),
            e_tot=self.energy_hartree,
            converged=True,
        )

    def refilled(self, electrons: tuple[int, int]) -> Self:
        """Return a guess with the first orbitals filled by that many α and β electrons."""
        filled = (np.arange(self.energies.shape[1]) < np.array(electrons)[:, None]).astype(float)
        if electrons[0] == electrons[1]:
            return type(self)(self.coefficients[:1], 2 * filled[:1], self.energies[:1])
        return type(self)(self.coefficients[[0, -1]], filled, self.energies[[0, -1]])

    def swapped(self, channel: int, hole: int, particle: int) -> Self:
        """Return a guess with one electron moved."""
        coefficients, energies = self.coefficients.copy(), self.energies.copy()
        for array in (coefficients[channel].T, energies[channel]):
            array[[hole, particle]] = array[[particle, hole]]
        return type(self)(coefficients, self.occupations, energies)

    def rotated(self, angles: np.ndarray) -> Self:
        """Return a guess rotated by the virtual × occupied angles, joined over channels."""
        rotated = []
        for coefficients, block in zip(self.coefficients, self.blocks(angles), strict=True):
            count = block.shape[1]
            left, angle, right = np.linalg.svd(block, full_matrices=False)
            holes, particles = coefficients[:, :count] @ right.T, coefficients[:, count:] @ left
            cosine, sine = np.cos(angle) - 1, np.sin(angle)
            change = (
                (holes * cosine + particles * sine) @ right,
                (particles * cosine - holes * sine) @ left.T,
            )
            rotated.append(coefficients + np.hstack(change))
        return type(self)(np.array(rotated), self.occupations, self.energies)

    def angles_to(self, other: Self, overlap: np.ndarray) -> np.ndarray:
        """Return the angles with which `rotated` gives another determinant."""
        angles = []
        for own, count, occupied in zip(
            self.coefficients, self.counts, other.occupied, strict=True
        ):
            kept, moved = np.split(own.T @ overlap @ occupied, [count])
            left, tangent, right = np.linalg.svd(moved @ np.linalg.inv(kept), full_matrices=False)
            angles.append(left * np.arctan(tangent) @ right)
        return np.concatenate(angles, axis=None)

    def blocks(self, vector: np.ndarray) -> list[np.ndarray]:
        """Split a vector over rotations into each channel's virtual × occupied block."""
        shapes = [(self.energies.shape[1] - count, count) for count in self.counts]
        parts = np.split(vector, [np.prod(shapes[0])])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=False)]

    def orthonormalized(self, overlap: np.ndarray) -> Self:
        """Return a guess for a nearby geometry, with the occupied space moved least."""
        factors = [scipy.linalg.cholesky(c.T @ overlap @ c) for c in self.coefficients]
        return type(self)(
            self.coefficients @ np.linalg.inv(factors), self.occupations, self.energies
        )

    def spin_pure(self, overlap: np.ndarray) -> Self:
        """Return a guess in which both spins have the natural orbitals."""
        basis = self.coefficients[0]
        occupied = basis.T @ overlap @ np.hstack(self.occupied)
        natural = basis @ np.linalg.eigh(-occupied @ occupied.T)[1]
        return replace(self, coefficients=np.array([natural] * len(self.coefficients)))

    def overlap_with(self, other: Self, overlap: np.ndarray) -> float:
        """Return the least singular value of the overlap of the occupied spaces, spin by spin."""
        pairs = zip(self.occupied, other.occupied, strict=True)
        return float(min(scipy.linalg.svdvals(a.T @ overlap @ b).min(initial=1) for a, b in pairs))

    def s_squared(self, overlap: np.ndarray) -> float:
        """Return ⟨S²⟩."""
        if len(self.occupations) == 1:
            return 0.0
        alpha, beta = self.occupied
        spin = (alpha.shape[1] - beta.shape[1]) / 2
        return float(spin * (spin + 1) + beta.shape[1] - ((alpha.T @ overlap @ beta) ** 2).sum())
