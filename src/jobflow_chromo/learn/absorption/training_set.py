"""All that a model learns from, as arrays, with the rows that each of its members doesn't see."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from rdkit import rdBase
from rdkit.Chem.Scaffolds.MurckoScaffold import MurckoScaffoldSmiles

from jobflow_chromo.chem.dyes import Dyes
from jobflow_chromo.chem.solvents import describe_solvent
from jobflow_chromo.learn.absorption.tables import Peak
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.learn.dye_network import Examples

LEAST_DYES = 30
FOLDS = 12
_SCATTERED_SHARE = 0.2
"""Of the rows: those that go into folds one by one, so that known dyes are checked too."""


class TrainingSet(NamedTuple):
    """Measured rows over distinct dyes. Energies are logarithms of eV.

    Attributes
    ----------
    dyes, computed
        Canonical SMILES, the measured ones first; and dye × table, NaN where missing.
    dye, solvent, energy, fold
        For each row. Most of a scaffold's rows share a fold; fold 0 is any validation table.
    """

    dyes: list[str]
    computed: NDArray[np.float32]
    dye: NDArray[np.int64]
    solvent: list[str]
    energy: NDArray[np.float32]
    fold: NDArray[np.int64]

    @classmethod
    def of(
        cls,
        measured: Sequence[Peak],
        validation: Sequence[Peak] = (),
        computed: Sequence[Sequence[Peak]] = (),
    ) -> Self:
        """Gather the tables. A dye with several computed values in one gets their mean."""
        rows = [*measured, *validation]
        if (count := len({peak.dye for peak in measured})) < LEAST_DYES:
            raise InputError(f"a model needs at least {LEAST_DYES} measured dyes, not {count}")
        for place, table in enumerate(computed, 1):
            if (count := len({peak.dye for peak in table})) < LEAST_DYES:
                raise InputError(
                    f"computed table {place} has {count} dyes, fewer than {LEAST_DYES}"
                )
        dyes = dict.fromkeys(peak.dye for table in (rows, *computed) for peak in table)
        indices = {smiles: index for index, smiles in enumerate(dyes)}
        means = np.full((len(dyes), len(computed)), np.nan, np.float32)
        for column, table in zip(means.T, computed, strict=True):
            owners, inverse = np.unique([indices[peak.dye] for peak in table], return_inverse=True)
            logs = np.log([peak.energy_ev for peak in table])
            column[owners] = np.bincount(inverse, logs) / np.bincount(inverse)
        first = 1 if validation else 0
        folds = [*(first + _folds(measured, FOLDS - first)), *[0] * len(validation)]
        return cls(
            list(dyes),
            means,
            np.array([indices[peak.dye] for peak in rows]),
            [peak.solvent for peak in rows],
            np.log([peak.energy_ev for peak in rows]).astype(np.float32),
            np.array(folds),
        )

    def examples(self, dyes: Dyes) -> Examples:
        """Join the rows to the described dyes."""
        from jobflow_chromo.learn.dye_network import Examples

        solvents = np.array([describe_solvent(one) for one in self.solvent])
        return Examples(dyes, self.computed, self.dye, solvents)

    def split(self, fold: int | None) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Return the rows outside a fold, and those in it."""
        return np.flatnonzero(self.fold != fold), np.flatnonzero(self.fold == fold)


def _folds(peaks: Sequence[Peak], count: int) -> NDArray[np.int64]:
    """Deal out groups of rows, largest first, each to the fold that has the fewest."""
    with rdBase.BlockLogs():
        scaffolds = {dye: MurckoScaffoldSmiles(dye) or dye for dye in {one.dye for one in peaks}}
    groups: dict[object, list[int]] = {}
    for row, peak in enumerate(peaks):
        is_scattered = zlib.crc32(f"{peak.dye} {peak.solvent}".encode()) / 2**32 < _SCATTERED_SHARE
        groups.setdefault(peak[:2] if is_scattered else scaffolds[peak.dye], []).append(row)
    folds, sizes = np.empty(len(peaks), np.int64), np.zeros(count)
    for rows in sorted(groups.values(), key=len, reverse=True):
        for part in np.array_split(rows, -(-len(rows) * count // len(peaks))):
            folds[part] = fold = sizes.argmin()
            sizes[fold] += len(part)
    return folds
