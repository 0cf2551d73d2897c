"""A graph network for properties of a dye in a solvent, which also learns computed ones."""

import math
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from jobflow_chromo.chem.dyes import ATOM_SIZE, DESCRIPTOR_NAMES, Dyes, Floats
from jobflow_chromo.chem.ppp import ATOM_SIZE as ORBITAL_SIZE
from jobflow_chromo.chem.solvents import SOLVENT_NAMES
from jobflow_chromo.learn.muon import Muon

Indices = NDArray[np.int64]

warnings.filterwarnings("ignore", "Sparse CSR tensor support is in beta")

_DYES_A_STEP = 96
_COMPUTED_ONLY_SHARE = 0.5
"""For each measured dye, an epoch has so many of those that have only computed values."""
_COMPUTED_WEIGHT = 0.5
_HIDDEN_SHARE = 0.5
"""How often a computed value is withheld from the input, so that a new dye does without."""


@dataclass
class Examples:
    """Dyes, and rows that each put one of them in a solvent.

    Attributes
    ----------
    computed
        Dye × kind, NaN where missing. They are an input where they are known, and further targets.
    dye, solvents
        Each row's place in `dyes`, and its solvent's description.
    """

    dyes: Dyes
    computed: Floats
    dye: Indices
    solvents: Floats

    def __post_init__(self) -> None:
        self._first_atom = np.cumsum(self.dyes.sizes) - self.dyes.sizes
        self._first_bond = np.cumsum(self.dyes.degrees, dtype=np.int64) - self.dyes.degrees

    def batch(self, dyes: Indices, rows: Indices) -> _Batch:
        """Gather some dyes, in rising order, and rows of those."""
        sizes = self.dyes.sizes[dyes]
        atoms = _ranges(self._first_atom[dyes], sizes)
        degrees = self.dyes.degrees[atoms].astype(np.int64)
        bonds = _ranges(self._first_bond[atoms], degrees)
        offsets = np.repeat(np.repeat(np.cumsum(sizes) - sizes, sizes), degrees)
        starts = torch.tensor(np.append(0, np.cumsum(degrees)))
        columns = torch.tensor(self.dyes.neighbours[bonds] + offsets)
        weights = np.full(len(bonds), 0.5, np.float32), np.float32(self.dyes.orders[bonds])
        shape = (len(atoms),) * 2
        matrices = [
            torch.sparse_csr_tensor(
                starts, columns, torch.tensor(one), shape, check_invariants=False
            )
            for one in weights
        ]
        arrays = (
            np.float32(self.dyes.atoms[atoms]),
            np.repeat(np.arange(len(dyes)), sizes),
            self.dyes.descriptors[dyes],
            self.computed[dyes],
            np.searchsorted(dyes, self.dye[rows]),
            self.solvents[rows],
        )
        return _Batch(matrices, *map(torch.from_numpy, arrays))


class _Batch(NamedTuple):
    matrices: list[Tensor]
    atoms: Tensor
    owner: Tensor
    descriptors: Tensor
    computed: Tensor
    dye: Tensor
    solvents: Tensor


class _Spread(torch.autograd.Function):
    """A product with a symmetric sparse matrix, which PyTorch would transpose on the way back."""

    @staticmethod
    def forward(context: Any, matrix: Tensor, values: Tensor) -> Tensor:
        context.matrix = matrix
        return matrix @ values

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        return None, context.matrix @ gradient.contiguous()


class DyeNetwork(nn.Module):
    """Passes messages along bonds, plainly and by π order, and pools by the excited state.

    Parameters
    ----------
    width, depth
        Of the message passing.
    measured, computed
        How many properties there are of each kind.
    """

    def __init__(self, width: int, depth: int, measured: int, computed: int) -> None:
        super().__init__()
        self.embed = nn.Linear(ATOM_SIZE, width)
        self.layers = nn.ModuleList(_block(3 * width, width, width) for _ in range(depth))
        self.describe = nn.Sequential(nn.Dropout(0.1), nn.Linear(len(DESCRIPTOR_NAMES), width))
        self.whole = _block(5 * width, 2 * width, 2 * width, dropout=0.1)
        self.context = nn.Linear(len(SOLVENT_NAMES) + 2 * computed, 4 * width)
        self.head = _block(2 * width, 2 * width, measured)
        self.side = _block(2 * width, width, max(computed, 1))
        sizes = {"descriptors": len(DESCRIPTOR_NAMES), "measured": measured, "computed": computed}
        for name, size in sizes.items():
            self.register_buffer(f"{name}_moments", torch.ones(2, size))

    def standardized(self, name: str, values: Tensor) -> Tensor:
        """Scale ``descriptors``, ``measured`` or ``computed`` values as in training."""
        centre, spread = self.get_buffer(f"{name}_moments")
        return (values - centre) / spread

    def forward(self, batch: _Batch) -> tuple[Tensor, Tensor]:
        """Return each row's measured properties, and each dye's computed ones, standardised."""
        orbitals = batch.atoms[:, -ORBITAL_SIZE:]
        hidden = self.embed(torch.cat([batch.atoms[:, :-ORBITAL_SIZE], 5 * orbitals], dim=1))
        for layer in self.layers:
            own = functional.layer_norm(hidden, hidden.shape[1:])
            heard = [_Spread.apply(matrix, own) for matrix in batch.matrices]
            hidden = hidden + layer(torch.cat([own, *heard], dim=1))
        hidden = functional.layer_norm(hidden, hidden.shape[1:])
        blank = hidden.new_zeros(len(batch.descriptors), hidden.shape[1])
        shares = orbitals[:, :1], orbitals[:, 1:2], orbitals[:, 4:5] / 3, 1 / 40
        pools = [blank.index_add(0, batch.owner, hidden * share) for share in shares]
        described = self.describe(self.standardized("descriptors", batch.descriptors).clip(-5, 5))
        whole = self.whole(torch.cat([*pools, described], dim=1))

        computed = self.standardized("computed", batch.computed)
        if self.training:
            computed = computed.masked_fill(torch.rand(len(whole), 1) < _HIDDEN_SHARE, math.nan)
        known = torch.cat([computed.nan_to_num(), computed.isfinite()], dim=1)[batch.dye]
        gain, shift = self.context(torch.cat([batch.solvents, known], dim=1)).chunk(2, dim=1)
        measured = self.head(whole[batch.dye] * (1 + 0.2 * gain) + 0.2 * shift)
        return measured, self.side(whole)[:, : computed.shape[1]]

    @torch.no_grad()
    def predict(self, examples: Examples, rows: Indices) -> Floats:
        """Return row × measured property."""
        self.eval()
        centre, spread = self.get_buffer("measured_moments")
        found = np.empty((len(rows), len(centre)), np.float32)
        order = np.argsort(examples.dye[rows])
        for some in np.array_split(order, 1 + len(rows) // 64):
            batch = examples.batch(np.unique(examples.dye[rows[some]]), rows[some])
            found[some] = (centre + spread * self(batch)[0]).numpy()
        return found

    def fit(self, examples: Examples, rows: Indices, targets: Floats, epochs: int) -> None:
        """Learn those rows' targets (row × property, NaN where missing), and all computed values.

        The loss is nearly the absolute error. It draws on PyTorch's global random numbers.
        """
        rng = np.random.default_rng(torch.initial_seed())
        measured = np.unique(examples.dye[rows])
        others = np.setdiff1d(np.isfinite(examples.computed).any(axis=1).nonzero(), measured)
        extra = min(len(others), int(_COMPUTED_ONLY_SHARE * len(measured)))
        known = {"descriptors": examples.dyes.descriptors, "computed": examples.computed}
        for name, values in (known | {"measured": targets}).items():
            moments = np.nanmean(values, axis=0), np.nanstd(values, axis=0) + 1e-3
            self.get_buffer(f"{name}_moments")[:] = torch.tensor(np.array(moments))
        wanted = self.standardized("measured", torch.from_numpy(targets))

        steps = math.ceil((len(measured) + extra) / _DYES_A_STEP)
        optimizer = Muon(self, [self.layers, self.whole, self.head[0]])
        self.train()
        for epoch in range(epochs):
            order = rng.permutation(np.append(measured, rng.choice(others, extra, replace=False)))
            for step, dyes in enumerate(map(np.sort, np.array_split(order, steps))):
                places = np.flatnonzero(np.isin(examples.dye[rows], dyes, kind="table"))
                found, side = self(batch := examples.batch(dyes, rows[places]))
                loss = _error(found, wanted[torch.from_numpy(places)]) * len(measured) / len(rows)
                loss += _COMPUTED_WEIGHT * _error(
                    side, self.standardized("computed", batch.computed)
                )
                optimizer.step(loss / _DYES_A_STEP, (epoch + step / steps) / epochs)


def _block(inputs: int, width: int, outputs: int, dropout: float = 0.0) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, width), nn.SiLU(), nn.Dropout(dropout), nn.Linear(width, outputs)
    )


def _error(found: Tensor, wanted: Tensor) -> Tensor:
    known = wanted.isfinite()
    return functional.smooth_l1_loss(found[known], wanted[known], reduction="sum", beta=0.03)


def _ranges(starts: Indices, lengths: Indices) -> Indices:
    """Join the ranges with those starts and lengths."""
    return np.repeat(starts - np.cumsum(lengths) + lengths, lengths) + np.arange(lengths.sum())
