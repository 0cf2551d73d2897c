"""Turn what a user types, an xyz file or a SMILES, into a structure."""

from __future__ import annotations

import os
import re
from typing import TYPE_CHECKING, Any

from rdkit import Chem, rdBase
from rdkit.Chem import rdDistGeom, rdForceFieldHelpers, rdMolDescriptors

from jobflow_chromo.chem.builder import BuildError, build_complex
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.elements import METALS, PERIODIC_TABLE, metal_atoms
from jobflow_chromo.chem.sanity import (
    check_electrons,
    check_size,
    check_structure,
    lowest_multiplicity,
)
from jobflow_chromo.chem.smiles import parse_as_written, sanitized, with_ylide_carbenes
from jobflow_chromo.readers.text import names_a_file
from jobflow_chromo.readers.xyz import read_xyz
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from pymatgen.core import Molecule

MAX_EMBEDDED_ATOMS = 300

_MAX_CONFORMERS = 20
_HEAVY_CHALCOGEN = Chem.MolFromSmarts("[#34,#52]")


def read_structure(
    xyz_path_or_smiles: str | os.PathLike[str],
    charge: int | None = None,
    multiplicity: int | None = None,
) -> Molecule:
    """Read an xyz file, or build a structure from a SMILES, and check it.

    Parameters
    ----------
    xyz_path_or_smiles
        A file, or the SMILES of a molecule, an ion, a radical or a tris-bidentate complex.
    charge
        By default that of the SMILES, or of the file's comment line (``charge=2``), or else 0.
    multiplicity
        By default that of the SMILES's radicals (a complex is low spin), or of the comment line,
        or else the lowest possible. If `charge` overrides the input's own, it is the lowest.

    Raises
    ------
    InputError
        If the input can't be read or built, or fails `check_structure`.
    """
    from pymatgen.core import Molecule

    source = os.fspath(xyz_path_or_smiles).strip()
    if not isinstance(xyz_path_or_smiles, str) or names_a_file(source):
        if re.search(r"\.(sdf|mol2?|pdb|cif)$", source, re.I):
            raise InputError(f"{source}: this format isn't read; give an xyz file or a SMILES")
        file = read_xyz(source)
        symbols, positions, properties = file.symbols, file.coordinates_angstrom, {}
        own_charge, own_multiplicity = file.charge, file.multiplicity
    else:
        try:
            parse_as_written(source)
        except InputError as error:
            raise InputError(f"{error}, and no file has that name") from error
        built = embed_smiles(source)
        symbols = [site.specie.symbol for site in built]
        positions, properties = built.cart_coords.tolist(), built.properties
        own_charge, own_multiplicity = int(built.charge), int(built.spin_multiplicity)
    if charge is None:
        charge = own_charge or 0
    if multiplicity is None and own_charge in (None, charge):
        multiplicity = own_multiplicity
    if multiplicity is None:
        multiplicity = lowest_multiplicity(symbols, charge)
    try:
        check_structure(symbols, positions, charge, multiplicity)
    except InputError as error:
        raise InputError(f"{source}: {error}") from error
    return Molecule(symbols, positions, charge, multiplicity, properties=properties)


def embed_smiles(smiles: str, seed: int = 0, conformers: int = _MAX_CONFORMERS) -> Molecule:
    """Build a structure that depends on the molecule alone, not on how its SMILES is spelt.

    A complex goes to `build_complex`. Anything else gets the lowest of up to that many
    `conformers`, fewer if it is stiff or large. They are relaxed with MMFF94 or, for radicals and
    elements that it lacks, with UFF. Neither has aromatic selenium or tellurium, for which sulfur
    stands in, with its bonds held at the longer length.

    Raises
    ------
    InputError
        If the SMILES is invalid, is not one molecule, or has no 3D structure.
    """
    from pymatgen.core import Molecule

    written = parse_as_written(smiles)
    try:
        if any(map(_is_complex_centre, written.GetAtoms())):
            return build_complex(Complex.from_smiles(smiles), seed)
        mol = _canonical(written)
        symbols = [atom.GetSymbol() for atom in mol.GetAtoms()]
        charge = Chem.GetFormalCharge(mol)
        unpaired = sum(map(_unpaired_electrons, mol.GetAtoms()))
        # RDKit's count for a metal ion says only whether the electrons are odd or even.
        multiplicity = (
            lowest_multiplicity(symbols, charge) if metal_atoms(symbols) else unpaired + 1
        )
        check_electrons(symbols, charge, multiplicity)
        positions = _lowest_conformer(mol, seed, conformers, not unpaired)
    except (BuildError, InputError) as error:
        raise InputError(f"{smiles}: {error}") from error
    return Molecule(symbols, positions.round(5) + 0.0, charge, multiplicity)


def _is_complex_centre(atom: Chem.Atom) -> bool:
    """Say whether an atom is a metal whose shape RDKit's embedding would only guess."""
    tetrahedral = atom.GetSymbol() in ("Al", "Ga", "In", "Sn", "Pb")
    return atom.GetSymbol() in METALS and atom.GetDegree() > 3 + tetrahedral


def _unpaired_electrons(atom: Chem.Atom) -> int:
    radicals = atom.GetNumRadicalElectrons()
    outer = PERIODIC_TABLE.GetNOuterElecs(atom.GetAtomicNum())
    nonbonding = outer - atom.GetFormalCharge() - atom.GetTotalValence()
    # RDKit leaves the s pair of [C] or [CH] unpaired.
    return radicals - 2 if radicals == nonbonding > 2 else radicals


def _canonical(written: Chem.Mol) -> Chem.Mol:
    if len(Chem.GetMolFrags(written)) > 1:
        raise InputError("the SMILES has several fragments; give one molecule, or an xyz file")
    for atom in written.GetAtoms():
        atom.SetAtomMapNum(0)
    text = Chem.MolToSmiles(with_ylide_carbenes(sanitized(written)))
    with rdBase.BlockLogs():
        mol = Chem.AddHs(Chem.MolFromSmiles(text))
    check_size(mol.GetNumAtoms(), MAX_EMBEDDED_ATOMS)
    return mol


def _lowest_conformer(mol: Chem.Mol, seed: int, most: int, closed_shell: bool) -> Any:
    options = rdDistGeom.ETKDGv3()
    options.randomSeed = seed % 2**20 * 1000 + 1
    options.maxIterations = 20
    joints = rdMolDescriptors.CalcNumRotatableBonds(mol) + rdMolDescriptors.CalcNumAliphaticRings(
        mol
    )
    count = min(2 + 4 * joints, most, max(1, 200_000 // mol.GetNumAtoms() ** 2))
    with rdBase.BlockLogs():
        if not rdDistGeom.EmbedMultipleConfs(mol, count, options):
            # Helicenes and other strained molecules break the rule that aromatic rings are flat.
            options.useBasicKnowledge = options.useExpTorsionAnglePrefs = False
            options.useRandomCoords = True
            if not rdDistGeom.EmbedMultipleConfs(mol, count, options):
                raise InputError("no 3D structure could be made; give an xyz file")
        stand_in, longer = _with_sulfur(mol)
        energies = [
            _relax(stand_in, conformer.GetId(), longer, closed_shell)
            for conformer in stand_in.GetConformers()
        ]
    return stand_in.GetConformers()[energies.index(min(energies))].GetPositions()


def _with_sulfur(mol: Chem.Mol) -> tuple[Chem.Mol, list[tuple[int, int, float]]]:
    """Put S for Se and Te, and list their bonds with the lengths that they should have."""
    stand_in, longer = Chem.Mol(mol), []
    for (index,) in mol.GetSubstructMatches(_HEAVY_CHALCOGEN):
        atom = mol.GetAtomWithIdx(index)
        stand_in.GetAtomWithIdx(index).SetAtomicNum(16)
        for bond in atom.GetBonds():
            ends = bond.GetBeginAtom(), bond.GetEndAtom()
            single = sum(PERIODIC_TABLE.GetRcovalent(end.GetAtomicNum()) for end in ends)
            length = single - 0.18 * (bond.GetBondTypeAsDouble() - 1)
            longer.append((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), length))
    return stand_in, longer


def _relax(
    mol: Chem.Mol, conformer: int, held: list[tuple[int, int, float]], closed_shell: bool
) -> float:
    """Relax a conformer, and return its energy; 0 if no force field has its atoms."""
    if closed_shell and (types := rdForceFieldHelpers.MMFFGetMoleculeProperties(mol)):
        field = rdForceFieldHelpers.MMFFGetMoleculeForceField(mol, types, confId=conformer)
    elif rdForceFieldHelpers.UFFHasAllMoleculeParams(mol):
        field = rdForceFieldHelpers.UFFGetMoleculeForceField(mol, confId=conformer)
    else:
        return 0.0
    for first, second, length in held:
        field.AddDistanceConstraint(first, second, length, length, 1e4)
    field.Initialize()
    field.Minimize(1000)
    return float(round(field.CalcEnergy(), 3))
