"""The space of tris-bidentate complexes with at most two kinds of ligand."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from monty.json import MSONable
from numpy.typing import NDArray
from rdkit.Chem.rdMolDescriptors import CalcMolFormula

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.descriptors import complex_eracs
from jobflow_chromo.chem.elements import metal_name, parse_metal
from jobflow_chromo.chem.eracs import ERAC_NAMES, EracTable
from jobflow_chromo.chem.ligands import Ligand
from jobflow_chromo.learn.parts import require_distinct
from jobflow_chromo.schemas.records import Candidate


@dataclass(repr=False)
class ComplexSpace(MSONable):
    """Every complex M(A)2(B), A = B included: metals × ligands² members, never listed.

    Attributes
    ----------
    ligands
        Distinct ligands, as `read_ligands` or `builtin_ligands` gives them.
    metals
        Elements with their oxidation states.
    """

    ligands: Sequence[Ligand]
    metals: Sequence[str] = ("Fe(II)", "Co(III)")

    def __post_init__(self) -> None:
        self.ligands = tuple(self.ligands)
        metals = [self.metals] if isinstance(self.metals, str) else self.metals
        self.metals = tuple(metal_name(*parse_metal(metal)) for metal in metals)
        require_distinct("a space of complexes", metal=self.metals, ligand=self.ligands)

    def __len__(self) -> int:
        return len(self.metals) * len(self.ligands) ** 2

    def __repr__(self) -> str:
        return f"ComplexSpace({len(self.ligands)} ligands, metals={self.metals})"

    def complex(self, index: int) -> Complex:
        """Decode an index into its complex."""
        metal, a, b = self.decode(index)
        return Complex(self.metals[metal], (self.ligands[a], self.ligands[a], self.ligands[b]))

    def index(self, complex_: Complex) -> int:
        """Find a complex's index; raise `ValueError` if it isn't a member."""
        a, second, b = map(self._places.get, complex_.ligands)
        if a != second or a is None or b is None or complex_.metal not in self.metals:
            raise ValueError(f"{complex_.smiles} is not in the space")
        return int(self.encode(self.metals.index(complex_.metal), a, b))

    def describe(self, smiles: str) -> tuple[int | None, NDArray[np.float32]]:
        """Return any complex's index, or None if it isn't a member, and its row of `features`."""
        complex_, index = Complex.from_smiles(smiles), None
        with suppress(ValueError):
            index = self.index(complex_)
        return index, complex_eracs(complex_)[self._columns].astype(np.float32)

    def candidate(self, index: int) -> Candidate:
        """Decode an index into a candidate with an id such as ``Fe(II)(bpy)2(acac)``."""
        metal, a, b = self.decode(index)
        ligands = f"({self.label(a)})" + ("3" if a == b else f"2({self.label(b)})")
        smiles = self.complex(index).smiles
        return Candidate(index=int(index), id=self.metals[metal] + ligands, smiles=smiles)

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns of `features`: the eRACs that vary in this space."""
        return self._eracs.names

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Return the members' descriptors, shaped (indices, feature names)."""
        return self._eracs.features(*self.decode(indices))

    def as_dict(self) -> dict[str, Any]:
        """Serialise, with the ligands as the text of a ``.smi`` file."""
        return {
            "@module": type(self).__module__,
            "@class": type(self).__name__,
            "ligands": "\n".join(f"{one.smiles} {one.name}".rstrip() for one in self.ligands),
            "metals": list(self.metals),
        }

    @classmethod
    def from_dict(cls, d: dict[str, Any]) -> Self:
        """Restore what `as_dict` wrote."""
        return cls([Ligand(*line.split(" ", 1)) for line in d["ligands"].split("\n")], d["metals"])

    @property
    def _shape(self) -> tuple[int, int, int]:
        return len(self.metals), len(self.ligands), len(self.ligands)

    def encode(self, metal: Any, a: Any, b: Any) -> Any:
        """Turn the places of metals and of ligands A and B into indices."""
        return np.ravel_multi_index((metal, a, b), self._shape)

    def decode(self, indices: Any) -> tuple[Any, ...]:
        """Undo `encode`."""
        indices = np.asarray(indices, dtype=np.int64)
        if indices.size and not 0 <= indices.min() <= indices.max() < len(self):
            raise IndexError(f"the space has indices 0 to {len(self) - 1}")
        return np.unravel_index(indices, self._shape)

    @cached_property
    def _eracs(self) -> EracTable:
        return EracTable(self.ligands, self.metals)

    @cached_property
    def _columns(self) -> NDArray[np.intp]:
        return np.flatnonzero(np.isin(ERAC_NAMES, self.feature_names))

    @cached_property
    def _places(self) -> dict[Ligand, int]:
        return {ligand: place for place, ligand in enumerate(self.ligands)}

    @cached_property
    def _name_counts(self) -> Counter[str]:
        return Counter(map(_short_name, self.ligands))

    def label(self, index: int) -> str:
        """Name a ligand by its own name if that is unique, else with a hash of its structure."""
        name = _short_name(ligand := self.ligands[index])
        if name and self._name_counts[name] == 1:
            return name
        formula = re.split("[+-]", CalcMolFormula(ligand.mol))[0]
        return f"{name or formula}~{hashlib.sha256(ligand.smiles.encode()).hexdigest()[:8]}"


def _short_name(ligand: Ligand) -> str:
    return re.sub(r"[^\w,'′+.~-]+", "_", ligand.name)[:40].strip("_")
