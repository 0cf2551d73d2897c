"""Check that an optimisation left a complex intact.

The limits are those of Duan et al., JACS Au, doi:10.1021/jacsau.2c00547.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.chem.bonding import COORDINATED, Geometry, angles_deg
from jobflow_chromo.chem.elements import metal_atoms

if TYPE_CHECKING:
    from pymatgen.core import Molecule

Floats = NDArray[np.float64]

MAX_MEAN_ANGLE_DEVIATION_DEG = 20.0
MAX_ANGLE_DEVIATION_DEG = 36.0
MAX_EQUATORIAL_SPREAD_ANGSTROM = 0.35
MAX_SPREAD_ANGSTROM = 1.0
MAX_LIGAND_RMSD_ANGSTROM = 3.0

# Distances as multiples of the sum of two covalent radii. A bond has to cross the gap between
# two limits to count as made or broken, so that a borderline one doesn't flicker.
_BROKEN = _LEFT = 1.35

_PAIRINGS = np.array(
    [p for p in permutations(range(6)) if p[0] < p[2] < p[4] and min(np.diff(p)[::2]) > 0]
).reshape(15, 3, 2)


def check_geometry(start: Molecule, end: Molecule, octahedral: bool = True) -> str | None:
    """Say what went wrong between two geometries of a complex, or return None if nothing did.

    A single six-coordinate metal gets all the checks: the same six donors, the same bonds in the
    ligands, and the limits of this module on angles, lengths and each ligand's movement. Any other
    metal only has to keep its ligands. A molecule without a metal always passes.

    Two allowances keep sound complexes from failing. Angles are measured from an octahedron in
    which each four-membered chelate has the small bite angle that it started with. Lengths are
    compared less the donor's covalent radius, since M–P is longer than M–O in any complex.

    Parameters
    ----------
    start, end
        The same atoms in the same order. The intended donors are ``start.properties["donors"]``,
        as the builder sets it, or else those found in `start`.
    octahedral
        False leaves out the limits on angles and lengths.
    """
    symbols = [site.specie.symbol for site in start]
    if symbols != [site.specie.symbol for site in end]:
        raise ValueError("the two geometries must have the same atoms in the same order")
    return check_positions(
        symbols, start.cart_coords, end.cart_coords, start.properties.get("donors"), octahedral
    )


def changed_bonds(start: Molecule, end: Molecule) -> str | None:
    """Name a bond that broke or formed between two geometries, other than to a metal."""
    symbols = [site.specie.symbol for site in start]
    return _changed_bond(Geometry(symbols, start.cart_coords), Geometry(symbols, end.cart_coords))


def check_positions(
    symbols: Sequence[str],
    start_angstrom: Floats,
    end_angstrom: Floats,
    donors: Sequence[int] | None = None,
    octahedral: bool = True,
) -> str | None:
    """Do `check_geometry` on bare coordinates."""
    if not (metals := metal_atoms(symbols)):
        return None
    if not np.isfinite(end_angstrom).all():
        return "the geometry has coordinates that aren't finite"
    start, end = Geometry(symbols, start_angstrom), Geometry(symbols, end_angstrom)
    metal = metals[0]
    # Properties outlive a reordering of the atoms, so the stated donors must be plausible.
    if not donors or max(donors) >= len(symbols) or start.ratio[metal, donors].max() > _LEFT:
        donors = start.donors(metal)
    donors = list(donors)
    if len(metals) > 1 or len(donors) != 6 or start.bonds[donors][:, donors].any():
        return _lost_ligand(start, end, metals)
    return (
        _changed_donors(end, metal, donors)
        or ((bond := _changed_bond(start, end)) and f"a ligand changed: {bond}")
        or (_distortion(start, end, metal, donors) if octahedral else None)
        or _moved_ligand(start, end)
    )


def _lost_ligand(start: Geometry, end: Geometry, metals: list[int]) -> str | None:
    for atoms in start.ligands():
        before, after = (one.ratio[metals][:, atoms].min(axis=0) for one in (start, end))
        if before.min() < COORDINATED and after.min() > _LEFT:
            return f"the ligand bound through {start.name(atoms[before.argmin()])} left the metal"
    return None


def _changed_donors(end: Geometry, metal: int, donors: list[int]) -> str | None:
    farthest = donors[end.ratio[metal, donors].argmax()]
    if end.ratio[metal, farthest] > _LEFT:
        distance = np.linalg.norm(end.positions[farthest] - end.positions[metal])
        return f"donor {end.name(farthest)} left the metal ({distance:.2f} Å)"
    for atom in end.donors(metal):
        if atom not in donors:
            return f"{end.name(atom)} became a seventh donor"
    return None


def _changed_bond(start: Geometry, end: Geometry) -> str | None:
    for verb, changed in (
        ("broke", start.bonds & (end.ratio > _BROKEN)),
        ("formed", end.bonds & (start.ratio > _BROKEN)),
    ):
        if changed.any():
            first, second = np.argwhere(changed)[0].tolist()
            return f"the bond {end.name(first)}–{end.name(second)} {verb}"
    return None


def _distortion(start: Geometry, end: Geometry, metal: int, donors: list[int]) -> str | None:
    arms = end.positions[donors] - end.positions[metal]
    started = angles_deg(start.positions[donors] - start.positions[metal])
    trans = _PAIRINGS[started[_PAIRINGS[..., 0], _PAIRINGS[..., 1]].sum(axis=1).argmax()]
    ideal = np.zeros((6, 3))
    ideal[trans[:, 0]], ideal[trans[:, 1]] = np.eye(3), -np.eye(3)
    for i, j in combinations(range(6), 2):
        if (start.bonds[donors[i]] & start.bonds[donors[j]]).any():
            ideal[[i, j]] += np.tan(np.radians(90 - started[i, j]) / 2) * ideal[[j, i]]
    deviation = np.abs(angles_deg(arms) - angles_deg(ideal))
    excess = np.linalg.norm(arms, axis=1) - end.radii[donors]
    # The axis is the trans pair that leaves the most even plane, as in a Jahn–Teller distortion.
    equatorial = min(np.ptp(np.delete(excess, axis)) for axis in trans)
    mean = deviation.sum(axis=1).max() / 5
    for what, value, limit, unit in (
        ("an angle at the metal is off by", deviation.max(), MAX_ANGLE_DEVIATION_DEG, "°"),
        ("one donor's angles are off on average by", mean, MAX_MEAN_ANGLE_DEVIATION_DEG, "°"),
        ("metal–donor lengths spread over", np.ptp(excess), MAX_SPREAD_ANGSTROM, " Å"),
        ("equatorial lengths spread over", equatorial, MAX_EQUATORIAL_SPREAD_ANGSTROM, " Å"),
    ):
        if value > limit:
            return f"not octahedral: {what} {value:.3g}{unit} (limit {limit:g}{unit})"
    return None


def _moved_ligand(start: Geometry, end: Geometry) -> str | None:
    for atoms in start.ligands():
        before, after = (g.positions[atoms] - g.positions[atoms].mean(axis=0) for g in (start, end))
        # Kabsch's least squared deviation, from the singular values alone.
        singular = np.linalg.svd(before.T @ after, compute_uv=False)
        singular[-1] *= np.sign(np.linalg.det(before.T @ after))
        squared = (before**2).sum() + (after**2).sum() - 2 * singular.sum()
        if (rmsd := np.sqrt(max(squared, 0) / len(atoms))) > MAX_LIGAND_RMSD_ANGSTROM:
            return (
                f"the ligand with {start.name(atoms[0])} changed shape by an RMSD of {rmsd:.1f} Å "
                f"(limit {MAX_LIGAND_RMSD_ANGSTROM:g} Å)"
            )
    return None
