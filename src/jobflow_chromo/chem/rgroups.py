"""Cores and R-groups, and the products that they make."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import Path

import numpy as np
from monty.json import MSONable
from numpy.typing import NDArray
from rdkit import Chem

from jobflow_chromo.chem.organic import MAX_HEAVY_ATOMS
from jobflow_chromo.chem.smiles import parse_as_written, sanitized
from jobflow_chromo.readers.molecules import read_molecules
from jobflow_chromo.schemas.errors import InputError

MAX_FRAGMENTS = 20_000
MAX_SITES = 24

_SITE = re.compile(r"\[\*:(\d+)]")
_KEEP_H, _ALL_H = Chem.SmilesParserParams(), Chem.RemoveHsParameters()
_KEEP_H.removeHs, _ALL_H.removeDefiningBondStereo = False, True


@dataclass(frozen=True)
class _Fragment(MSONable):
    smiles: str
    name: str = ""

    @cached_property
    def heavy_atoms(self) -> int:
        """The number of atoms other than hydrogen."""
        return int(parse_as_written(self.smiles).GetNumHeavyAtoms())


@dataclass(frozen=True)
class Group(_Fragment):
    """A substituent: a SMILES with one ``*`` where it is attached. ``*[H]`` leaves a site bare."""

    def __post_init__(self) -> None:
        mol, sites = _with_sites(self.smiles)
        if len(sites) != 1:
            raise InputError(f"a group needs one attachment point (*), and this has {len(sites)}")
        sites[0].SetAtomMapNum(0)
        object.__setattr__(self, "smiles", Chem.MolToSmiles(mol))


@dataclass(frozen=True)
class Core(_Fragment):
    """A scaffold: a SMILES with a ``*`` at each site.

    Sites that are equivalent by symmetry, or have the same label as in ``[*:1]``, are of one kind
    and get the same group. `smiles` comes back with each site labelled by its kind, from 1.
    """

    def __post_init__(self) -> None:
        mol, sites = _with_sites(self.smiles)
        if not 1 <= len(sites) <= MAX_SITES:
            raise InputError(
                f"a core needs 1 to {MAX_SITES} attachment points (*), and this has {len(sites)}"
            )
        labels = [site.GetAtomMapNum() for site in sites]
        for site in sites:
            site.SetAtomMapNum(0)
        ranks = Chem.CanonicalRankAtoms(mol, breakTies=False, includeChirality=False)
        kinds = np.array([ranks[site.GetIdx()] for site in sites])
        for label in set(labels) - {0}:
            joined = kinds[np.equal(labels, label)]
            kinds[np.isin(kinds, joined)] = joined.min()
        for site, kind in zip(sites, np.unique(kinds, return_inverse=True)[1], strict=True):
            site.SetAtomMapNum(int(kind) + 1)
        object.__setattr__(self, "smiles", Chem.MolToSmiles(mol))

    @cached_property
    def sites(self) -> list[int]:
        """The number of sites of each kind."""
        return list(np.bincount([int(kind) for kind in _SITE.findall(self.smiles)])[1:].tolist())

    def parts(self, groups: Sequence[Group]) -> str:
        """Write the core and a copy of its kind's group for each site, for `products`."""
        labels, attached = count(1), []

        def label(site: re.Match[str]) -> str:
            own = f"[*:{next(labels)}]"
            attached.append(groups[int(site[1]) - 1].smiles.replace("*", own))
            return own

        return ".".join([_SITE.sub(label, self.smiles), *attached])


def products(parts: Sequence[str]) -> NDArray[np.str_]:
    """Join each of `Core.parts` into a canonical SMILES."""
    joined = (Chem.RemoveHs(Chem.molzip(Chem.MolFromSmiles(one, _KEEP_H)), _ALL_H) for one in parts)
    return np.array([_settled(mol) for mol in joined], dtype=str)


def _settled(mol: Chem.Mol) -> str:
    """Write a SMILES without the stereo marks that two like groups have made void."""
    smiles = str(Chem.MolToSmiles(mol))
    return Chem.CanonSmiles(smiles) if re.search(r"[@/\\]|\[H]", smiles) else smiles


def _with_sites(smiles: str) -> tuple[Chem.Mol, list[Chem.Atom]]:
    """Parse a fragment. ``[1*]``, ``[R1]`` and ``[*:1]`` all give a site the label 1."""
    mol = sanitized(parse_as_written(re.sub(r"\[R(\d*)]", r"[\1*]", smiles)))
    if len(Chem.GetMolFrags(mol)) > 1:
        raise InputError("the SMILES has several fragments")
    if mol.GetNumHeavyAtoms() > MAX_HEAVY_ATOMS:
        raise InputError(f"more than the limit of {MAX_HEAVY_ATOMS} heavy atoms")
    sites = []
    for atom in mol.GetAtoms():
        if atom.GetAtomicNum():
            atom.SetAtomMapNum(0)
            continue
        bonds = [(bond.GetBondType(), bond.GetOtherAtom(atom)) for bond in atom.GetBonds()]
        if [(kind, other.GetAtomicNum() > 0) for kind, other in bonds] != [(1, True)]:
            raise InputError("an attachment point (*) must have one single bond, to an atom")
        atom.SetAtomMapNum(atom.GetAtomMapNum() or atom.GetIsotope())
        atom.SetIsotope(0)
        sites.append(atom)
    return mol, sites


def read_cores(path: str | Path | None = None) -> list[Core]:
    """Read cores from a file with ``smiles`` and ``name``; by default the built-in ones."""
    return _read(path or Path(__file__).with_name("builtin_cores.csv"), Core)


def read_groups(path: str | Path | None = None) -> list[Group]:
    """Read R-groups from a file with ``smiles`` and ``name``; by default the built-in ones."""
    return _read(path or Path(__file__).with_name("builtin_groups.csv"), Group)


def _read[Fragment: (Core, Group)](
    path: str | Path, kind: Callable[[str, str], Fragment]
) -> list[Fragment]:
    """Read fragments. A repeat is passed over, and a bad row refuses the file."""
    table, found = read_molecules(path, MAX_FRAGMENTS), dict[str, Fragment]()
    if not table.rows:
        raise InputError(f"{path}: the table has no rows")
    for row, smiles, name in zip(table.rows, table.text("smiles"), table.text("name"), strict=True):
        try:
            fragment = kind(smiles, name)
        except InputError as error:
            raise InputError(f"{path}, row {row.number}: {row.problem or error}") from None
        found.setdefault(fragment.smiles, fragment)
    return list(found.values())
