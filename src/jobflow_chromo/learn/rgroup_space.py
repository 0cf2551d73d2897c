"""The space of cores with R-groups on their sites."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.chem.organic import MAX_HEAVY_ATOMS, canonical, most_diverse
from jobflow_chromo.chem.rgroups import Core, Group, products, read_cores, read_groups
from jobflow_chromo.learn.chunk_cache import ChunkCache
from jobflow_chromo.learn.molecule_space import Descriptors, MoleculeSpace
from jobflow_chromo.learn.parts import require_distinct
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Candidate

MOST_LISTED = 100_000
MOST_DIVERSE = 20_000

_MOST_COMBINATIONS = 2**62
_PROPOSALS = 10_000
_DRAWS = 20


@dataclass(repr=False)
class RGroupSpace(MoleculeSpace):
    """Every core with every choice of a group for each kind of its sites.

    Up to `MOST_LISTED` combinations are listed, and one that repeats an earlier product is
    dropped. A larger space is only decoded: its length counts such repeats and oversized products,
    which `propose` never offers.

    Parameters
    ----------
    cores, groups
        By default the built-in library.
    max_heavy_atoms
        In a product.
    diverse
        Keep only that many products, as unlike each other as can be. Those of a larger space come
        from a sample five times that size.
    descriptors
        ``"orbitals"`` for a `MoleculeSurrogate`, or ``"paper"``.
    """

    cores: Sequence[Core] = field(default_factory=read_cores)
    groups: Sequence[Group] = field(default_factory=read_groups)
    max_heavy_atoms: int = MAX_HEAVY_ATOMS
    diverse: int | None = None
    descriptors: Descriptors = "orbitals"

    def __post_init__(self) -> None:
        super().__post_init__()
        cores, groups = ([one.smiles for one in parts] for parts in (self.cores, self.groups))
        require_distinct("an R-group space", core=cores, group=groups)
        if self._starts[-1] > _MOST_COMBINATIONS:
            raise InputError(f"more than the limit of {_MOST_COMBINATIONS:.1e} combinations")
        for name, most in (("diverse", MOST_DIVERSE), ("max_heavy_atoms", MAX_HEAVY_ATOMS)):
            if (value := getattr(self, name)) is not None and not 1 <= value <= most:
                raise InputError(f"{name} is {value}, but must be between 1 and {most:,}")

    def __repr__(self) -> str:
        return f"RGroupSpace({len(self.cores)} cores, {len(self.groups)} groups)"

    def __len__(self) -> int:
        return len(self._listed) if self._is_listed else self._starts[-1]

    @cached_property
    def indices(self) -> Mapping[str, int]:
        """Each listed member's canonical SMILES and index, in order."""
        return {smiles: index for index, (_, smiles) in enumerate(self._listed)}

    def candidate(self, index: int) -> Candidate:
        """Decode an index into a candidate with an id such as ``phenylcarbazole(Me,NPh2)``."""
        if not 0 <= index < len(self):
            raise IndexError(f"the space has indices 0 to {len(self) - 1}")
        code, smiles = self._listed[index] if self._is_listed else (index, self._smiles([index])[0])
        core, groups = self._decode(code)
        core_names, group_names = self._names
        name = f"{core_names[core]}({','.join(group_names[group] for group in groups)})"
        return Candidate(index=index, id=name, smiles=smiles)

    def features(self, indices: NDArray[np.int64]) -> NDArray[np.float32]:
        """Describe members, shaped candidate × feature."""
        if self._is_listed:
            return super().features(indices)
        return self.featurize(self._smiles(indices.tolist()))

    def propose(
        self, known: Sequence[str], parents: Sequence[int], rng: np.random.Generator
    ) -> NDArray[np.int64] | None:
        """Offer distinct new products of a space too large to score whole; None if it isn't.

        Up to half differ from a parent in one group or in the core, and the rest are random.
        """
        if self._is_listed:
            return None
        chosen = rng.choice(parents, _PROPOSALS // 2).tolist() if parents else []
        near = [self._neighbour(parent, rng) for parent in chosen]
        near = list(filter(self._fits, dict.fromkeys(near)))
        codes = near + self._sample(_PROPOSALS - len(near), rng)
        distinct = dict(zip(self._smiles(codes), codes, strict=True))
        old = set(map(canonical, known))
        return np.array([code for one, code in distinct.items() if one not in old], dtype=np.int64)

    @cached_property
    def _starts(self) -> list[int]:
        """Each core's first code. Codes number the combinations, and are indices if unlisted."""
        return [0, *accumulate(len(self.groups) ** len(core.sites) for core in self.cores)]

    @property
    def _is_listed(self) -> bool:
        return self.diverse is not None or self._starts[-1] <= MOST_LISTED

    @cached_property
    def _listed(self) -> list[tuple[int, str]]:
        if not self._is_listed:
            return []
        if self._starts[-1] <= MOST_LISTED:
            codes = self._some(list(filter(self._fits, range(self._starts[-1]))))
        else:
            codes = sorted(self._sample(5 * (self.diverse or 0), np.random.default_rng(0)))
        first: dict[str, int] = {}
        for code, smiles in zip(codes, ChunkCache(products, self._parts(codes)), strict=True):
            first.setdefault(smiles, code)
        members = [(code, smiles) for smiles, code in first.items()]
        if self.diverse is None:
            return members
        return [members[place] for place in sorted(most_diverse(list(first), self.diverse))]

    def _neighbour(self, code: int, rng: np.random.Generator) -> int:
        """Change one group, or the core."""
        core, groups = self._decode(code)
        if (place := rng.integers(len(groups) + 1)) < len(groups):
            groups[place] = int(rng.integers(len(self.groups)))
        else:
            core = int(rng.integers(len(self.cores)))
        return int(self._encode(core, np.resize(groups, len(self.cores[core].sites))))

    def _sample(self, count: int, rng: np.random.Generator) -> list[int]:
        """Draw up to that many distinct codes: each core alike, then groups that fit on it."""
        sizes = np.array([group.heavy_atoms for group in self.groups])
        order = np.argsort(sizes, kind="stable")
        extra = sizes[order] - sizes.min()
        rooms = {
            place: free
            for place, core in enumerate(self.cores)
            if (free := self.max_heavy_atoms - core.heavy_atoms - sum(core.sites) * sizes.min())
            >= 0
        }
        codes: list[int] = []
        for place, whole in rooms.items():
            sites, room = self.cores[place].sites, np.full(_DRAWS * count // len(rooms) + 1, whole)
            turns = rng.permuted(np.tile(np.arange(len(sites)), (len(room), 1)), axis=1)
            groups = np.empty_like(turns)
            for kinds in turns.T:
                copies = np.take(sites, kinds)
                drawn = rng.integers(np.searchsorted(extra, room // copies, "right"))
                groups[np.arange(len(room)), kinds] = order[drawn]
                room -= copies * extra[drawn]
            codes += self._encode(place, groups).tolist()
        return self._some(list(dict.fromkeys(rng.permutation(codes).tolist()))[:count])

    def _encode(self, core: int, groups: NDArray[np.int64]) -> NDArray[np.int64]:
        return self._starts[core] + groups @ len(self.groups) ** np.arange(groups.shape[-1])[::-1]

    def _some(self, codes: list[int]) -> list[int]:
        if not codes:
            raise InputError(f"no product was found of at most {self.max_heavy_atoms} heavy atoms")
        return codes

    def _decode(self, code: int) -> tuple[int, list[int]]:
        core, groups = bisect_right(self._starts, code) - 1, []
        code -= self._starts[core]
        for _ in self.cores[core].sites:
            code, group = divmod(code, len(self.groups))
            groups.append(group)
        return core, groups[::-1]

    def _fits(self, code: int) -> bool:
        place, groups = self._decode(code)
        core = self.cores[place]
        added = sum(n * self.groups[g].heavy_atoms for n, g in zip(core.sites, groups, strict=True))
        return core.heavy_atoms + added <= self.max_heavy_atoms

    def _parts(self, codes: Iterable[int]) -> list[str]:
        return [
            self.cores[core].parts([self.groups[group] for group in groups])
            for core, groups in map(self._decode, codes)
        ]

    def _smiles(self, codes: Iterable[int]) -> list[str]:
        return list(products(self._parts(codes)).tolist())

    @cached_property
    def _names(self) -> tuple[list[str], list[str]]:
        return _distinct_names(self.cores, "core"), _distinct_names(self.groups, "R")


def _distinct_names(fragments: Sequence[Core | Group], stem: str) -> list[str]:
    """Name fragments so that no two products' ids are alike: others' get ``~`` and their number."""
    names = [one.name.translate(str.maketrans("(),~", "[]'-"))[:40] for one in fragments]
    counts = Counter(names)
    return [
        name if name and counts[name] == 1 else f"{name or stem}~{number}"
        for number, name in enumerate(names, 1)
    ]
