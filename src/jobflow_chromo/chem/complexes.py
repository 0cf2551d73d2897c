"""Octahedral complexes of one metal ion and three bidentate ligands."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from monty.json import MSONable
from rdkit import Chem

from jobflow_chromo.chem.elements import metal_name, parse_metal
from jobflow_chromo.chem.ligands import Ligand
from jobflow_chromo.chem.smiles import detach_metal, parse_as_written
from jobflow_chromo.schemas.errors import InputError


@dataclass(frozen=True)
class Complex(MSONable):
    """A tris-bidentate complex.

    Attributes
    ----------
    metal
        The element and its oxidation state, such as ``"Fe(II)"``.
    ligands
        The three ligands. They are put in a canonical order, a repeated one first.
    """

    metal: str
    ligands: tuple[Ligand, ...]

    def __post_init__(self) -> None:
        if len(self.ligands) != 3:
            raise InputError(f"a complex has three bidentate ligands, not {len(self.ligands)}")
        ordered = sorted(self.ligands, key=lambda one: (-self.ligands.count(one), one.smiles))
        object.__setattr__(self, "ligands", tuple(ordered))
        object.__setattr__(self, "metal", metal_name(*parse_metal(self.metal)))

    @classmethod
    def from_smiles(cls, smiles: str) -> Self:
        """Read a complex whose metal is bonded to its six donors.

        With dative bonds, as `smiles` has them, the metal's charge is its oxidation state. Each
        covalent bond to the metal adds one to that.

        Raises
        ------
        InputError
            If this is not one metal with three bidentate ligands.
        """
        rest, symbol, oxidation_state = detach_metal(parse_as_written(smiles))
        fragments = Chem.GetMolFrags(rest, asMols=True, sanitizeFrags=False)
        bonds = [sum(bool(atom.GetAtomMapNum()) for atom in mol.GetAtoms()) for mol in fragments]
        if bonds != [2, 2, 2]:
            raise InputError(
                "only a metal with three bidentate ligands and no counter-ion can be built from a "
                f"SMILES, and these ligands make {bonds} bonds to it; give an xyz file instead"
            )
        return cls(metal_name(symbol, oxidation_state), tuple(map(Ligand.from_mol, fragments)))

    @property
    def charge(self) -> int:
        """The net charge."""
        return parse_metal(self.metal)[1] + sum(ligand.charge for ligand in self.ligands)

    @cached_property
    def smiles(self) -> str:
        """Canonical, with dative bonds, and the oxidation state as the metal's charge."""
        symbol, oxidation_state = parse_metal(self.metal)
        mol = Chem.RWMol()
        mol.AddAtom(Chem.AtomFromSmiles(f"[{symbol}+{oxidation_state}]"))
        for ligand in self.ligands:
            offset = mol.GetNumAtoms()
            mol.InsertMol(ligand.mol)
            for donor in ligand.donors:
                mol.GetAtomWithIdx(offset + donor).SetAtomMapNum(0)
                mol.AddBond(offset + donor, 0, Chem.BondType.DATIVE)
        Chem.SanitizeMol(mol)
        return Chem.MolToSmiles(mol)
