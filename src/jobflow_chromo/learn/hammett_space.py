"""A space of complexes, followed by their Hammett derivatives."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
from monty.json import MSONable
from numpy.typing import NDArray

from jobflow_chromo.chem.hammett import DEPTHS, GROUPS, attachable, derivatives
from jobflow_chromo.chem.ligands import Ligand
from jobflow_chromo.learn.complex_space import ComplexSpace
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Candidate

Indices = NDArray[np.int64]

MAX_LIGANDS_TIMES_GROUPS = 50_000


class _Pairs:
    """Numbers the pairs (A, B) of ligands that make a derivative and no base complex.

    Each choice of depth and group turns the base ligands into a set S, and the complexes into
    S × S. Ligands that lie in the same sets have the same partners, which are listed once.

    Parameters
    ----------
    family
        Base ligand × choice: the derivative's place among all ligands, the base ones first.
    """

    def __init__(self, family: Indices) -> None:
        self.size = max(int(family.max()) + 1, len(family))
        member = np.zeros((self.size, family.shape[1] + 1), dtype=bool)
        member[family, np.arange(family.shape[1])] = member[: len(family), -1] = True
        patterns, self._pattern = np.unique(member, axis=0, return_inverse=True)
        partners = []
        for number, pattern in enumerate(patterns):
            found = np.unique(family[:, pattern[:-1]])
            partners.append(number * self.size + found[found >= len(family) * pattern[-1]])
        lengths = np.array([len(found) for found in partners])
        self._partners = np.concatenate(partners)
        self._ends = lengths[self._pattern].cumsum()
        self._shift = lengths.cumsum()[self._pattern] - self._ends
        self.count = int(self._ends[-1])

    def decode(self, numbers: Indices) -> tuple[Indices, Indices]:
        a = self._ends.searchsorted(numbers, side="right")
        return a, self._partners[numbers + self._shift[a]] % self.size

    def encode(self, a: Indices, b: Indices) -> Indices:
        """Return the numbers of those of the pairs that have one."""
        keys = self._pattern[a] * self.size + b
        places = self._partners.searchsorted(keys)
        is_listed = self._partners.searchsorted(keys, side="right") > places
        return (places - self._shift[a])[is_listed]


@dataclass(repr=False)
class HammettSpace(MSONable):
    """The members of a `ComplexSpace`, at their own indices, and then each distinct derivative.

    A derivative has one group in place of all ring hydrogens at one distance from the metal.

    Attributes
    ----------
    base
        The complexes to substitute.
    groups
        Names from `GROUPS`, or SMILES that start at the attached atom.
    """

    base: ComplexSpace
    groups: Sequence[str] = GROUPS

    def __post_init__(self) -> None:
        self.groups = tuple([self.groups] if isinstance(self.groups, str) else self.groups)
        if not self.groups:
            raise InputError("Hammett derivatives need at least one group")
        for group in self.groups:
            attachable(group)

    def __len__(self) -> int:
        return len(self.base) + len(self.base.metals) * self._pairs.count

    def __repr__(self) -> str:
        return f"HammettSpace({self.base}, groups={self.groups})"

    def candidate(self, index: int) -> Candidate:
        """Decode an index into a candidate with an id such as ``Fe(II)(bpy-5CN)2(en)``."""
        if 0 <= index < len(self.base):
            return self.base.candidate(index)
        [found] = self._in_square(np.array([index]))
        return self._square.candidate(found).model_copy(update={"index": int(index)})

    @property
    def feature_names(self) -> tuple[str, ...]:
        """The columns of `features`."""
        return self._square.feature_names

    def features(self, indices: Indices) -> NDArray[np.float32]:
        """Return the members' descriptors, shaped (indices, feature names)."""
        return self._square.features(self._in_square(indices))

    def describe(self, smiles: str) -> tuple[int | None, NDArray[np.float32]]:
        """Return any complex's index, or None if it isn't a member, and its row of `features`."""
        index, row = self._square.describe(smiles)
        if index is None:
            return None, row
        metal, a, b = self._square.decode([index])
        if max(a, b) < len(self.base.ligands):
            return int(self.base.encode(metal, a, b)[0]), row
        return next(map(int, self._encode(metal[0], a, b)), None), row

    def children(self, parents: Indices) -> Indices:
        """Return the derivatives of some base complexes, each once and in order."""
        metals, a, b = self.base.decode(parents)
        is_child = np.zeros(len(self), dtype=bool)
        for metal, derived in product(range(len(self.base.metals)), self._family[1].T):
            own = metals == metal
            is_child[self._encode(metal, derived[a[own]], derived[b[own]])] = True
        return np.flatnonzero(is_child)

    def _encode(self, metal: int, a: Indices, b: Indices) -> Indices:
        return len(self.base) + metal * self._pairs.count + self._pairs.encode(a, b)

    def _in_square(self, indices: Indices) -> Indices:
        if len(indices) and not 0 <= indices.min() <= indices.max() < len(self):
            raise IndexError(f"the space has indices 0 to {len(self) - 1}")
        parts: Any = np.empty((3, len(indices)), dtype=np.int64)
        is_base = indices < len(self.base)
        parts[:, is_base] = self.base.decode(indices[is_base])
        metals, numbers = np.divmod(indices[~is_base] - len(self.base), self._pairs.count)
        parts[:, ~is_base] = metals, *self._pairs.decode(numbers)
        return self._square.encode(*parts)

    @cached_property
    def _family(self) -> tuple[list[Ligand], Indices]:
        """All ligands, and each base ligand's derivatives as places among them."""
        if len(self.base.ligands) * len(self.groups) > MAX_LIGANDS_TIMES_GROUPS:
            raise InputError(
                f"{len(self.base.ligands):,} ligands times {len(self.groups)} groups is past the "
                f"limit of {MAX_LIGANDS_TIMES_GROUPS:,} for Hammett derivatives"
            )
        places = {ligand: place for place, ligand in enumerate(self.base.ligands)}
        family = []
        for place, ligand in enumerate(self.base.ligands):
            label = self.base.label(place)
            named = (
                Ligand(derivative.smiles, f"{label}-{depth}{group}")
                for depth in DEPTHS
                for group, derivative in zip(
                    self.groups, derivatives(ligand, depth, self.groups), strict=True
                )
            )
            family.append([places.setdefault(one, len(places)) for one in named])
        return list(places), np.array(family)

    @cached_property
    def _pairs(self) -> _Pairs:
        return _Pairs(self._family[1])

    @cached_property
    def _square(self) -> ComplexSpace:
        """Every pair of all the ligands, of which the members are a part."""
        return ComplexSpace(self._family[0], self.base.metals)
