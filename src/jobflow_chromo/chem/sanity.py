"""Refuse a structure that can't be what the user meant, before any calculation starts."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from jobflow_chromo.chem.elements import ATOMIC_NUMBERS, covalent_radii_angstrom
from jobflow_chromo.schemas.errors import InputError

MAX_ATOMS = 1_000

_BOHR_ANGSTROM = 0.529177

# Distances as multiples of the sum of two covalent radii.
_OVERLAP = 0.5
_BONDED = 1.35

_MODEL_SYSTEMS = {"H", "He", "Ne", "Ar", "Kr", "Xe", "Rn"}


def check_structure(
    symbols: Sequence[str], coordinates_angstrom: ArrayLike, charge: int, multiplicity: int
) -> None:
    """Check the elements, the size, the electron count and the distances.

    A geometry is taken to be in bohr when most of its atoms have no bond, but would have one after
    conversion. Diatomics and clusters of hydrogen or noble gases are never taken so, since they
    are often stretched on purpose.

    Raises
    ------
    InputError
        With the cause. Atoms are numbered from 1.
    """
    check_size(len(symbols))
    check_electrons(symbols, charge, multiplicity)
    positions = np.asarray(coordinates_angstrom, dtype=float)
    if positions.shape != (len(symbols), 3) or not np.isfinite(positions).all():
        raise InputError("every atom needs three finite coordinates")
    radii = covalent_radii_angstrom(symbols)
    distance = np.linalg.norm(positions[:, None] - positions, axis=-1)
    np.fill_diagonal(distance, np.inf)
    ratio = distance / (radii[:, None] + radii)
    if ratio.min() < _OVERLAP:
        i, j = np.unravel_index(ratio.argmin(), ratio.shape)
        raise InputError(
            f"atoms {i + 1} ({symbols[i]}) and {j + 1} ({symbols[j]}) overlap: they are "
            f"{distance[i, j]:.2f} Å apart"
        )
    nearest = ratio.min(axis=1)
    in_bohr = (nearest > _BONDED) & (nearest * _BOHR_ANGSTROM < _BONDED)
    if len(symbols) > 2 and in_bohr.mean() > 0.7 and not set(symbols) <= _MODEL_SYSTEMS:
        raise InputError(
            "most atoms are too far apart to be bonded: the coordinates seem to be in bohr, so "
            f"multiply them by {_BOHR_ANGSTROM} to get ångström"
        )


def check_size(atoms: int, limit: int = MAX_ATOMS) -> None:
    """Refuse a structure with no atoms, or with more than the limit."""
    if not 0 < atoms <= limit:
        raise InputError(f"the structure has {atoms:,} atoms; the limits are 1 and {limit:,}")


def lowest_multiplicity(symbols: Sequence[str], charge: int) -> int:
    """Return 1 for an even number of electrons and 2 for an odd one."""
    return 1 + _electrons(symbols, charge) % 2


def check_electrons(symbols: Sequence[str], charge: int, multiplicity: int) -> None:
    """Refuse a charge and a multiplicity that these atoms can't have."""
    electrons = _electrons(symbols, charge)
    if electrons < 1:
        raise InputError(f"charge {charge} leaves the structure with no electrons")
    if not 1 <= multiplicity <= electrons + 1 or (electrons + multiplicity) % 2 == 0:
        kind = "an even" if electrons % 2 else "an odd"
        raise InputError(
            f"charge {charge} and multiplicity {multiplicity} are impossible together: "
            f"{electrons} electrons need {kind} multiplicity from {1 + electrons % 2} to "
            f"{electrons + 1}"
        )


def _electrons(symbols: Sequence[str], charge: int) -> int:
    if unknown := set(symbols) - ATOMIC_NUMBERS.keys():
        raise InputError(f"{min(unknown)!r} is not an element")
    return sum(ATOMIC_NUMBERS[symbol] for symbol in symbols) - charge
