"""Bidentate ligands, and sets of them read from a file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

from monty.json import MSONable
from rdkit import Chem

from jobflow_chromo.chem.donors import has_lone_pair, sensible_chelates
from jobflow_chromo.chem.elements import LIGAND_ELEMENTS, METALS
from jobflow_chromo.chem.smiles import (
    DONOR_MAP,
    detach_metal,
    parse_as_written,
    sanitized,
    with_ylide_carbenes,
)
from jobflow_chromo.readers.molecules import is_sdf, read_molecules
from jobflow_chromo.readers.tables import MISSING
from jobflow_chromo.schemas.errors import InputError

MAX_HEAVY_ATOMS = 25
"""The default size filter, from Duan et al., JACS Au, doi:10.1021/jacsau.2c00547."""

MAX_LIGAND_ROWS = 50_000


@dataclass(frozen=True)
class Ligand(MSONable):
    """A bidentate ligand. Make one with `Ligand.from_smiles`.

    Attributes
    ----------
    smiles
        Canonical, with both donors marked ``:1``. Ligands are equal when this is.
    name
        The user's name for it, if any.
    """

    smiles: str
    name: str = field(default="", compare=False)

    @classmethod
    def from_smiles(cls, smiles: str, donors: Sequence[int] | None = None, name: str = "") -> Self:
        """Make a ligand from any spelling.

        Parameters
        ----------
        smiles
            The ligand with the charge that it has when bound. Atom maps on two atoms, or bonds to
            one metal atom, mark the donors.
        donors
            The donors' places among the atoms of the SMILES, from 0, counting each ``[H]``. If
            nothing gives the donors, they are inferred when there is one sensible chelate.
        name
            A name for candidates' ids.

        Raises
        ------
        InputError
            If this is not one valid bidentate ligand.
        """
        mol = parse_as_written(smiles)
        for index in donors or ():
            if not 0 <= index < mol.GetNumAtoms():
                raise InputError(
                    f"donor index {index} is not among atoms 0 to {mol.GetNumAtoms() - 1}"
                )
        metals = [atom for atom in mol.GetAtoms() if atom.GetSymbol() in METALS]
        if any(metal.GetDegree() for metal in metals):
            marked = [atom.GetIdx() for metal in metals for atom in metal.GetNeighbors()]
        else:
            marked = _marked(mol)
        if donors and marked and set(donors) != set(marked):
            raise InputError(f"the donor indices contradict the SMILES, which marks atoms {marked}")
        if any(metal.GetDegree() for metal in metals):
            mol = detach_metal(mol)[0]
        else:
            for index in donors or ():
                mol.GetAtomWithIdx(index).SetAtomMapNum(DONOR_MAP)
        return cls.from_mol(mol, name)

    @classmethod
    def from_mol(cls, mol: Chem.Mol, name: str = "") -> Self:
        """Make a ligand from an RDKit molecule, whose mapped atoms, if any, are the donors."""
        if len(Chem.GetMolFrags(mol)) > 1:
            raise InputError("the SMILES has several fragments; leave out counter-ions and solvent")
        mol = Chem.Mol(mol)
        for atom in mol.GetAtoms():
            atom.SetIntProp("place", atom.GetIdx())
            if atom.GetAtomMapNum():
                atom.SetAtomMapNum(DONOR_MAP)
                if atom.GetAtomicNum() == 1:
                    raise InputError(
                        f"donor atom {atom.GetIdx()} is a hydrogen; indices start at 0 and count "
                        "each [H]"
                    )
        mol = with_ylide_carbenes(sanitized(mol))
        donors = _marked(mol) or _inferred_donors(mol)
        if len(donors) != 2:
            raise InputError(f"a bidentate ligand has two donor atoms, not {len(donors)}")
        for index in donors:
            mol.GetAtomWithIdx(index).SetAtomMapNum(DONOR_MAP)
            if not has_lone_pair(mol, index):
                raise InputError(
                    f"donor {_describe(mol, index)} has no lone pair; indices start at 0, and the "
                    "ligand is written as it binds, such as [c-] for a cyclometalated carbon"
                )
        path = Chem.GetShortestPath(mol, *donors)
        if len(path) < 3:
            raise InputError("the two donor atoms are bonded to each other")
        # The chelate ring decides these, whichever way the free ligand was drawn.
        for pair in pairwise(path):
            mol.GetBondBetweenAtoms(*pair).SetStereo(Chem.BondStereo.STEREONONE)
        for bond in mol.GetBonds():
            bond.SetBondDir(Chem.BondDir.NONE)
        Chem.SetDoubleBondNeighborDirections(mol)
        # Inferred donors can break a symmetry that the carbene's form depends on.
        text = Chem.MolToSmiles(with_ylide_carbenes(mol))
        return cls(Chem.CanonSmiles(text), " ".join(name.split()))

    @cached_property
    def mol(self) -> Chem.Mol:
        """The RDKit molecule, in the atom order of `smiles`. Copy it before changing it."""
        return Chem.MolFromSmiles(self.smiles)

    @cached_property
    def donors(self) -> tuple[int, int]:
        """The donors' indices in `mol`."""
        first, second = _marked(self.mol)
        return first, second

    @property
    def charge(self) -> int:
        """The net charge."""
        return Chem.GetFormalCharge(self.mol)

    @property
    def heavy_atoms(self) -> int:
        """The number of atoms other than hydrogen."""
        return self.mol.GetNumHeavyAtoms()

    @property
    def family(self) -> str:
        """The donor elements in alphabetical order, such as ``"C,N"``."""
        return ",".join(sorted(self.mol.GetAtomWithIdx(i).GetSymbol() for i in self.donors))


@dataclass(frozen=True)
class Rejection:
    """A row of a ligand file that wasn't used, and why. Rows are as the user sees them."""

    row: int
    reason: str


@dataclass(frozen=True)
class LigandSet(Sequence[Ligand]):
    """The distinct usable ligands of a file, in its order, and the rows that were left out."""

    ligands: tuple[Ligand, ...]
    rejected: tuple[Rejection, ...] = ()

    def __len__(self) -> int:
        return len(self.ligands)

    def __getitem__(self, index: Any) -> Any:
        return self.ligands[index]


@dataclass(frozen=True)
class _Entry:
    row: int
    smiles: str
    name: str = ""
    donors: str = ""
    charge: str = ""
    problem: str = ""


def read_ligands(path: str | Path, max_heavy_atoms: int = MAX_HEAVY_ATOMS) -> LigandSet:
    """Read ligands from a table (CSV, TSV, xlsx), a ``.smi`` file or an SDF file.

    A table needs a ``smiles`` column, and may have ``donor_indices``, ``name`` and ``charge``. A
    ``.smi`` file has a SMILES and an optional name on each line.

    Raises
    ------
    InputError
        If the file can't be read, or has no usable ligand.
    """
    path = Path(path)
    entries = list(_entries(path))
    rows: dict[Ligand, int] = {}
    rejected = []
    for entry in entries:
        try:
            ligand = _usable_ligand(entry, max_heavy_atoms)
        except InputError as error:
            rejected.append(Rejection(entry.row, str(error)))
            continue
        if rows.setdefault(ligand, entry.row) != entry.row:
            rejected.append(Rejection(entry.row, f"duplicate of row {rows[ligand]}"))
    if not rows:
        first = f" (row {rejected[0].row}: {rejected[0].reason})" if rejected else ""
        raise InputError(f"{path}: no usable ligand in {len(entries)} rows{first}")
    return LigandSet(tuple(rows), tuple(rejected))


def builtin_ligands(max_heavy_atoms: int = MAX_HEAVY_ATOMS) -> LigandSet:
    """Return the built-in set of well-known ligands."""
    return read_ligands(Path(__file__).with_name("builtin_ligands.csv"), max_heavy_atoms)


def _entries(path: Path) -> Iterator[_Entry]:
    table = read_molecules(path, MAX_LIGAND_ROWS)
    columns = (
        table.text("smiles"),
        table.text("name") if "name" in table else table.text("ligand_name"),
        table.text("donor_indices", "donors", "donor_atoms"),
        table.text("charge"),
    )
    for row, smiles, name, donors, charge in zip(table.rows, *columns, strict=True):
        problem = row.problem
        if is_sdf(path) and donors.casefold() not in MISSING:
            problem = "donor indices count the atoms of a SMILES; in SDF, give the donors atom maps"
        yield _Entry(row.number, smiles, name, donors, charge, problem)


def _usable_ligand(entry: _Entry, max_heavy_atoms: int) -> Ligand:
    if entry.problem:
        raise InputError(entry.problem)
    # Filter first, so that a ligand isn't sent back for its donors only to fail here.
    atoms = parse_as_written(entry.smiles).GetAtoms()
    symbols = [atom.GetSymbol() for atom in atoms if atom.GetSymbol() not in METALS]
    if others := set(symbols) - LIGAND_ELEMENTS:
        raise InputError(f"contains {', '.join(sorted(others))}, outside the allowed elements")
    if (heavy := len(symbols) - symbols.count("H")) > max_heavy_atoms:
        raise InputError(f"{heavy} heavy atoms, more than max_heavy_atoms ({max_heavy_atoms})")
    ligand = Ligand.from_smiles(entry.smiles, _parse_donors(entry.donors), entry.name)
    if entry.charge.casefold() not in MISSING and _parse_charge(entry.charge) != ligand.charge:
        raise InputError(
            f"the charge column says {entry.charge}, but the SMILES has charge {ligand.charge}"
        )
    return ligand


def _parse_donors(text: str) -> list[int]:
    if text.casefold() in MISSING:
        return []
    if not re.fullmatch(r"[0-9\s,;/|()\[\]-]{0,50}", text) or re.search(r"(?<!\d)-\d", text):
        raise InputError(f"the donor indices {text[:50]!r} are not whole numbers such as '0 3'")
    return [int(index) for index in re.findall(r"\d+", text)]


def _parse_charge(text: str) -> float:
    plain = text.translate(str.maketrans("−–,", "--."))
    plain = re.sub(r"^(\d?)([+-])$", lambda m: m[2] + (m[1] or "1"), plain)  # As chemists write it.
    try:
        return float(re.sub(r"^\(([\d.]+)\)$", r"-\1", plain))  # As accounting formats show it.
    except ValueError:
        raise InputError(f"the charge {text[:20]!r} is not a number") from None


def _marked(mol: Chem.Mol) -> list[int]:
    return [atom.GetIdx() for atom in mol.GetAtoms() if atom.GetAtomMapNum()]


def _describe(mol: Chem.Mol, index: int) -> str:
    atom = mol.GetAtomWithIdx(index)
    return f"{atom.GetSymbol()}{atom.GetIntProp('place')}"


def _inferred_donors(mol: Chem.Mol) -> list[int]:
    pairs = sensible_chelates(mol)
    if len(pairs) == 1:
        return list(pairs[0])
    choices = " or ".join("+".join(_describe(mol, i) for i in pair) for pair in pairs[:6])
    cause = f"it could chelate through {choices}" if pairs else "no chelating pair of donors found"
    raise InputError(f"{cause}; give the donors as donor_indices or atom maps")
