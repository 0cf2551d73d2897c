"""Conformers of one ligand, closed into a ring by a metal."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from rdkit import Chem
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers

from jobflow_chromo.chem.ligands import Ligand
from jobflow_chromo.chem.smiles import skeleton

# UFF's tellurium has a first-row metal's bond lengths and prefers a right angle, so that a single
# chelate is an ordinary ring to RDKit's embedding and force field.
_STAND_IN = "Te"

_CONFORMERS = 10
_KEPT = 16
_HYBRID = Chem.HybridizationType
_FLEXIBLE = Chem.MolFromSmarts("[!D1;!#1]-&!@[!D1;!#1]")


@dataclass(frozen=True)
class Chelate:
    """A ligand's conformers around a metal at the origin.

    Attributes
    ----------
    mol
        The ligand with its hydrogens, and each donor typed for the force field as it is when bound.
    donors
        The donor of stronger trans influence, then the other.
    symmetric
        Whether the two donors are equivalent.
    positions_angstrom
        (conformer, atom, 3). The x axis bisects the donors, which lie in the xy plane;
        unless they are equivalent, the first is towards +y.
    energies_kcal_mol
        UFF's, lowest first.
    """

    mol: Chem.Mol
    donors: tuple[int, int]
    symmetric: bool
    positions_angstrom: NDArray[np.float64]
    energies_kcal_mol: NDArray[np.float64]


def bind(mol: Chem.RWMol, metal: int, donors: Sequence[int]) -> None:
    """Bond donors to a metal atom by ordinary bonds, which a force field understands."""
    for donor in donors:
        mol.AddBond(donor, metal, Chem.BondType.SINGLE)
        atom = mol.GetAtomWithIdx(donor)
        if atom.GetSymbol() in ("F", "Cl", "Br", "I"):
            atom.SetAtomicNum(atom.GetAtomicNum() - 1)  # UFF's halogens can't bend.
        else:
            atom.SetFormalCharge(atom.GetFormalCharge() + 1)
        atom.SetNoImplicit(True)
    mol.UpdatePropertyCache(strict=False)
    mol.ClearComputedProps()
    Chem.GetSymmSSSR(mol)


@lru_cache(maxsize=256)
def chelate_conformers(ligand: Ligand, seed: int) -> Chelate:
    """Embed and relax a ligand's chelate. One that can't close its ring gets no conformer."""
    mol = Chem.AddHs(ligand.mol)
    for index in ligand.donors:
        donor = mol.GetAtomWithIdx(index)
        donor.SetHybridization(_bound_hybridization(donor))
        if donor.GetIsAromatic() and donor.GetHybridization() == _HYBRID.SP3:
            Chem.Kekulize(mol, clearAromaticFlags=True)
    ring = Chem.RWMol(mol)
    metal = ring.AddAtom(Chem.Atom(_STAND_IN))
    ring.GetAtomWithIdx(metal).SetHybridization(_HYBRID.SP3)
    bind(ring, metal, ligand.donors)

    options = rdDistGeom.ETKDGv3()
    options.randomSeed = seed % 2**20 * 1000 + 1
    options.maxIterations = 20
    flat = all(
        a.GetHybridization() != _HYBRID.SP3 or a.GetTotalNumHs(True) == 3 for a in mol.GetAtoms()
    )
    count = 3 if flat and len(ligand.mol.GetSubstructMatches(_FLEXIBLE)) < 2 else _CONFORMERS
    if not rdDistGeom.EmbedMultipleConfs(ring, count, options):
        # Strained chelates break the rules of thumb about flat rings and torsions.
        options.useBasicKnowledge = options.useExpTorsionAnglePrefs = False
        options.useRandomCoords = options.ignoreSmoothingFailures = True
        rdDistGeom.EmbedMultipleConfs(ring, count, options)

    donors, symmetric = _by_trans_influence(ligand)
    distinct: dict[float, NDArray[np.float64]] = {}
    for conformer in ring.GetConformers():
        field = rdForceFieldHelpers.UFFGetMoleculeForceField(ring, confId=conformer.GetId())
        field.Minimize(maxIts=300, forceTol=1e-2)
        positions = conformer.GetPositions()
        framed = _in_frame(positions[:-1] - positions[-1], donors)
        distinct.setdefault(round(field.CalcEnergy(), 1), framed)
    images = [(1, 1, 1), (1, 1, -1), (1, -1, -1), (1, -1, 1)][: 4 if symmetric else 2]
    found = [(energy, distinct[energy] * image) for energy in sorted(distinct) for image in images]
    # Every conformer keeps the stereocentres of the lowest, whether the SMILES sets them or not.
    configurations = [_configuration(mol, positions) for _, positions in found]
    found = [one for one, c in zip(found, configurations, strict=True) if c == configurations[0]]
    energies, positions = (np.array([one[i] for one in found[:_KEPT]]) for i in (0, 1))
    return Chelate(mol, donors, symmetric, positions, energies)


def _bound_hybridization(donor: Chem.Atom) -> Chem.HybridizationType:
    double = any(bond.GetBondTypeAsDouble() > 1 for bond in donor.GetBonds())
    if donor.GetDegree() >= 3 or donor.GetSymbol() in ("S", "Se"):
        return _HYBRID.SP3
    if double or donor.GetSymbol() in ("C", "N"):
        return _HYBRID.SP2
    return _HYBRID.SP2 if donor.GetHybridization() == _HYBRID.SP2 else _HYBRID.SP3


def _by_trans_influence(ligand: Ligand) -> tuple[tuple[int, int], bool]:
    rank = list(Chem.CanonicalRankAtoms(ligand.mol, breakTies=False))
    order = {"Si": 6, "B": 6, "C": 5, "P": 4, "As": 4, "S": 3, "Se": 3, "N": 2, "O": 1}

    def strength(index: int) -> tuple[int, bool, int, int]:
        atom = ligand.mol.GetAtomWithIdx(index)
        ylide = any(other.GetFormalCharge() > 0 for other in atom.GetNeighbors())
        anionic = atom.GetFormalCharge() < 0 and not ylide
        return order.get(atom.GetSymbol(), 0), anionic, -atom.GetDegree(), rank[index]

    weak, strong = sorted(ligand.donors, key=strength)
    alike = Chem.CanonicalRankAtoms(skeleton(ligand.mol), breakTies=False)
    return (strong, weak), alike[strong] == alike[weak]


def _in_frame(positions: NDArray[np.float64], donors: tuple[int, int]) -> NDArray[np.float64]:
    first, second = (positions[i] / np.linalg.norm(positions[i]) for i in donors)
    axes = np.array([first + second, first - second, np.cross(second, first)])
    return positions @ (axes / np.linalg.norm(axes, axis=1, keepdims=True)).T


def _configuration(mol: Chem.Mol, positions: NDArray[np.float64]) -> list[tuple[int, str]]:
    placed = Chem.Mol(mol)
    conformer = Chem.Conformer(len(positions))
    conformer.SetPositions(positions)
    placed.AddConformer(conformer)
    Chem.AssignStereochemistryFrom3D(placed)
    return [
        (atom.GetIdx(), atom.GetProp("_CIPCode"))
        for atom in placed.GetAtoms()
        if atom.HasProp("_CIPCode")
    ]
