"""Build the 3D structure of an octahedral complex."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem, rdBase
from rdkit.Chem import rdForceFieldHelpers
from scipy.spatial.distance import cdist

from jobflow_chromo.chem.chelates import Chelate, bind, chelate_conformers
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.donors import can_reach
from jobflow_chromo.chem.elements import PERIODIC_TABLE, covalent_radii_angstrom, parse_metal
from jobflow_chromo.chem.geometry_checks import check_positions
from jobflow_chromo.chem.sanity import lowest_multiplicity

if TYPE_CHECKING:
    from pymatgen.core import Molecule

Floats = NDArray[np.float64]

# The corners of each ligand's two donors in the Δ isomer. The first corners share a face.
_EDGES = np.array([[[1, 0, 0], [0, -1, 0]], [[0, 1, 0], [0, 0, -1]], [[0, 0, 1], [-1, 0, 0]]])

_TRIES_PER_ISOMER = 3
_ENTANGLED_ANGSTROM = 1.3
_DOCKING_STEPS_ANGSTROM = (2.0, -0.8, -0.6, -0.6)
_BOND_RANGE = (0.72, 1.17)  # As multiples of the sum of two covalent radii.
_CLASH = 1.37
_CLASH_ANGSTROM = 1.5


class BuildError(ValueError):
    """No sound geometry was found; the message says why."""


def build_complex(complex_: Complex, seed: int = 0) -> Molecule:
    """Build a low-spin starting geometry.

    Each ligand's conformers are placed on an edge of an octahedron, and the combination that
    clashes least is relaxed with UFF. The result depends only on the complex and the seed.

    The isomer is Δ, and keeps the stronger donors of like ligands from lying trans to each other:
    *fac* for three unsymmetrical ligands, and the weaker donors trans for two. If that is too
    crowded to build, the other arrangements are tried.

    Returns
    -------
    Molecule
        The metal, then each ligand; with the complex's charge and the lowest multiplicity. Its
        ``properties`` hold ``isomer``, ``smiles`` and ``donors`` (six atom indices).

    Raises
    ------
    BuildError
        If a ligand can't chelate, or the three don't fit around the metal.
    """
    from pymatgen.core import Molecule

    with rdBase.BlockLogs():
        chelates = [chelate_conformers(ligand, seed) for ligand in complex_.ligands]
        for ligand, chelate in zip(complex_.ligands, chelates, strict=True):
            if not (can_reach(ligand.mol, *ligand.donors) and len(chelate.energies_kcal_mol)):
                raise BuildError(f"{ligand.name or ligand.smiles} can't close a chelate ring")
        mol, donors = _assemble(chelates)
        symbols = [parse_metal(complex_.metal)[0]]
        symbols += [atom.GetSymbol() for one in chelates for atom in one.mol.GetAtoms()]
        faults = []
        for isomer, flips in _isomers(complex_, chelates).items():
            for start in _placements(chelates, flips):
                positions = _relax(mol, symbols, donors, start)
                if fault := _fault(mol, symbols, donors, start, positions):
                    faults.append(fault)
                    continue
                return Molecule(
                    symbols,
                    positions.round(5) + 0.0,
                    charge=complex_.charge,
                    spin_multiplicity=lowest_multiplicity(symbols, complex_.charge),
                    properties={"isomer": isomer, "smiles": complex_.smiles, "donors": donors},
                )
    raise BuildError(f"the ligands don't fit around the metal ({faults[0]})")


def _assemble(chelates: Sequence[Chelate]) -> tuple[Chem.Mol, list[int]]:
    """Join the ligands to UFF's octahedral cobalt, which stands in for any metal."""
    mol = Chem.RWMol(Chem.MolFromSmiles("[Co+3]"))
    mol.GetAtomWithIdx(0).SetHybridization(Chem.HybridizationType.SP3D2)
    donors = []
    for chelate in chelates:
        donors += [mol.GetNumAtoms() + donor for donor in chelate.donors]
        mol.InsertMol(chelate.mol)
    bind(mol, 0, donors)
    mol.AddConformer(Chem.Conformer(mol.GetNumAtoms()))
    return mol, donors


def _isomers(complex_: Complex, chelates: Sequence[Chelate]) -> dict[str, tuple[bool, ...]]:
    """Name each arrangement, the preferred one first, and say which ligands it turns round."""
    no, yes = False, True
    kinds = len(set(complex_.ligands))
    if kinds == 3:
        choices = product(*[(no,) if chelate.symmetric else (no, yes) for chelate in chelates])
        return {
            "Δ" + "".join(f", ligand {i + 1} turned" for i in np.flatnonzero(flips)): flips
            for flips in choices
        }
    if chelates[0].symmetric:
        return {"Δ": (no, no, no)}
    if kinds == 1:
        return {"Δ-fac": (no, no, no), "Δ-mer": (no, no, yes)}
    strong, weak = (chelates[0].mol.GetAtomWithIdx(i).GetSymbol() for i in chelates[0].donors)
    if strong == weak:
        strong, weak = f"{strong}(strong)", f"{weak}(weak)"
    return {
        f"Δ-trans-{weak}": (no, yes, no),
        "Δ-cis": (no, no, no),
        f"Δ-trans-{strong}": (yes, no, no),
    }


def _placements(chelates: Sequence[Chelate], flips: Sequence[bool]) -> Iterator[Floats]:
    """Yield the complex's best few combinations of rigid conformers."""
    placed, radii = [], []
    for chelate, edge, flip in zip(chelates, _EDGES, flips, strict=True):
        first, second = edge[::-1] if flip else edge
        axes = np.array([first + second, first - second, np.cross(second, first)], dtype=float)
        placed.append(chelate.positions_angstrom @ (axes / np.linalg.norm(axes, axis=1)[:, None]))
        radii.append([PERIODIC_TABLE.GetRvdw(a.GetAtomicNum()) for a in chelate.mol.GetAtoms()])
    cost = sum(np.ix_(*(chelate.energies_kcal_mol for chelate in chelates)))
    for i, j in combinations(range(3), 2):
        contact = 0.9 * np.add.outer(radii[i], radii[j])
        overlap = [
            [(np.maximum(contact - cdist(a, b), 0) ** 2).sum() for b in placed[j]]
            for a in placed[i]
        ]
        cost = cost + 10 * np.expand_dims(overlap, 3 - i - j)  # Roughly kcal/mol, once relaxed.
    # Equal costs mean equivalent combinations, of which one is enough.
    for flat in np.unique(np.round(cost, 1), return_index=True)[1][:_TRIES_PER_ISOMER]:
        choice = np.unravel_index(flat, np.shape(cost))
        yield np.vstack([np.zeros(3), *(one[k] for one, k in zip(placed, choice, strict=True))])


def _bond_lengths_angstrom(symbols: Sequence[str], donors: Sequence[int]) -> Floats:
    """Estimate low-spin metal–donor lengths."""
    radii = covalent_radii_angstrom(symbols)
    return radii[0] + radii[donors] - 0.03


def _dock(mol: Chem.Mol, donors: list[int], start: Floats) -> None:
    """Bring the ligands in from afar, so that they bend aside instead of through each other."""
    outward = start[donors].reshape(3, 2, 3).sum(axis=1)
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    ligand = Chem.GetDistanceMatrix(mol)[donors].argmin(axis=0) // 2
    outward = outward[ligand] * (np.arange(len(start)) > 0)[:, None]
    conformer = mol.GetConformer()
    for step_angstrom in _DOCKING_STEPS_ANGSTROM:
        conformer.SetPositions(conformer.GetPositions() + step_angstrom * outward)
        field = rdForceFieldHelpers.UFFGetMoleculeForceField(mol)
        for atom in (0, *donors):
            field.AddFixedPoint(atom)
        field.Initialize()
        field.Minimize(maxIts=40)


def _relax(mol: Chem.Mol, symbols: list[str], donors: list[int], start: Floats) -> Floats:
    mol.GetConformer().SetPositions(start)
    if cdist(start, start)[Chem.GetDistanceMatrix(mol) > 3].min() < _ENTANGLED_ANGSTROM:
        _dock(mol, donors, start)
    field = rdForceFieldHelpers.UFFGetMoleculeForceField(mol)
    for donor, length in zip(donors, _bond_lengths_angstrom(symbols, donors), strict=True):
        field.UFFAddDistanceConstraint(0, donor, False, length, length, 1000.0)
    field.Initialize()
    field.Minimize(maxIts=500, forceTol=1e-3)
    positions = mol.GetConformer().GetPositions()
    return positions - positions[0]


def _fault(
    mol: Chem.Mol, symbols: list[str], donors: list[int], start: Floats, positions: Floats
) -> str | None:
    radii = covalent_radii_angstrom(symbols)
    distance = cdist(positions, positions)
    ratio = distance / np.add.outer(radii, radii)
    apart = Chem.GetDistanceMatrix(mol)
    for what, wrong in (
        ("are too far apart for a bond", (apart == 1) & (ratio > _BOND_RANGE[1])),
        ("are too close for a bond", (apart == 1) & (ratio < _BOND_RANGE[0])),
        ("clash", (apart > 2) & (ratio < _CLASH) | (apart > 1) & (distance < _CLASH_ANGSTROM)),
    ):
        if wrong.any():
            i, j = np.argwhere(wrong)[0]
            return f"{symbols[i]}{i + 1} and {symbols[j]}{j + 1} {what}"
    for atom in mol.GetAtoms():
        if atom.GetDegree() == 4 and atom.GetTotalNumHs(includeNeighbors=True) < 2:
            corners = [other.GetIdx() for other in atom.GetNeighbors()]
            volumes = [np.linalg.det(p[corners[1:]] - p[corners[0]]) for p in (start, positions)]
            if np.prod(volumes) < 0:
                return f"{atom.GetSymbol()}{atom.GetIdx() + 1} is pressed inside out"
    before, after = (cdist(p[donors], p[donors], "cosine") > 1.6 for p in (start, positions))
    if (before != after).any():
        return "the donors are far from the corners of an octahedron"
    return check_positions(symbols, positions, positions, donors)
