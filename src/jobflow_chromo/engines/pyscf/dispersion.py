"""Pairwise dispersion corrections, with their gradients."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from dftd3.interface import DampingParam, DispersionModel, RationalDampingParam, ZeroDampingParam
from pyscf.data import nist
from pyscf.data.elements import charge

from jobflow_chromo.schemas.errors import InputError

# Grimme, J. Comput. Chem. 27, 1787 (2006), H to Xe: C6 in J nm^6/mol, and radii in Å.
# fmt: off
_D2_C6 = np.array([
    0.14, 0.08,
    1.61, 1.61, 3.13, 1.75, 1.23, 0.70, 0.75, 0.63,
    5.71, 5.71, 10.79, 9.23, 7.84, 5.57, 5.07, 4.61,
    *[10.80] * 12, 16.99, 17.10, 16.37, 12.64, 12.47, 12.01,
    *[24.67] * 12, 37.32, 38.71, 38.44, 31.74, 31.50, 29.99,
]) * (10 / nist.BOHR) ** 6 / (nist.HARTREE2J * nist.AVOGADRO)
_D2_RADII = np.array([
    1.001, 1.012,
    0.825, 1.408, 1.485, 1.452, 1.397, 1.342, 1.287, 1.243,
    1.144, 1.364, 1.639, 1.716, 1.705, 1.683, 1.639, 1.595,
    1.485, 1.474, *[1.562] * 10, 1.650, 1.727, 1.760, 1.771, 1.749, 1.727,
    1.628, 1.606, *[1.639] * 10, 1.672, 1.804, 1.881, 1.892, 1.892, 1.881,
]) / nist.BOHR
# fmt: on


class _Correction:
    last_element: ClassVar[int]

    def lacks(self, symbols: Sequence[str]) -> str | None:
        """Name an element for which there are no parameters, if there is one."""
        return next((symbol for symbol in symbols if charge(symbol) > self.last_element), None)


@dataclass(frozen=True)
class D3(_Correction):
    """Grimme's D3 correction."""

    damping: DampingParam
    last_element = 103

    @classmethod
    def named(cls, method: str, version: str, three_body: bool = False) -> Self:
        """Take the parameters that were published for a functional."""
        kinds = {"d3bj": RationalDampingParam, "d3zero": ZeroDampingParam, "d3": ZeroDampingParam}
        try:
            return cls(kinds[version](method=method, atm=three_body))
        except (KeyError, RuntimeError) as error:
            raise InputError(f"PySCF has no {version} dispersion for {method!r}.") from error

    @classmethod
    def dsd(cls, s6: float, a2: float) -> Self:
        """Take the two-parameter Becke–Johnson form of the DSD double hybrids."""
        return cls(RationalDampingParam(s6=s6, s8=0.0, s9=0.0, a1=0.0, a2=a2))

    def __call__(self, symbols: Sequence[str], bohr: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the energy and its gradient, in atomic units."""
        model = DispersionModel(np.array([charge(symbol) for symbol in symbols]), bohr)
        result = model.get_dispersion(self.damping, grad=True)
        return float(result["energy"]), result["gradient"]


@dataclass(frozen=True)
class ChaiHeadGordon(_Correction):
    """ωB97X-D's term, which libxc leaves out: −Σ C6 / R⁶ / (1 + 6 (R₀/R)¹²), with D2's tables.

    Chai and Head-Gordon, Phys. Chem. Chem. Phys. 10, 6615 (2008).
    """

    last_element = len(_D2_C6)

    def __call__(self, symbols: Sequence[str], bohr: np.ndarray) -> tuple[float, np.ndarray]:
        """Return the energy and its gradient, in atomic units."""
        rows = np.array([charge(symbol) - 1 for symbol in symbols])
        offsets = bohr[:, None] - bohr
        distance = np.linalg.norm(offsets, axis=2)
        np.fill_diagonal(distance, np.inf)
        damping = 6 * (np.add.outer(_D2_RADII[rows], _D2_RADII[rows]) / distance) ** 12
        pairs = -np.sqrt(np.outer(_D2_C6[rows], _D2_C6[rows])) / distance**6 / (1 + damping)
        slopes = pairs * (12 * damping / (1 + damping) - 6) / distance**2
        return pairs.sum() / 2, np.einsum("ij,ijx->ix", slopes, offsets)
