"""Fitted two-electron integrals, kept in memory and contracted with NumPy's BLAS."""

import weakref
from collections.abc import Sequence
from contextvars import ContextVar
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.linalg
from pyscf import df, gto, lib, scf

from jobflow_chromo.engines.pyscf.basis import fitting_basis, shell_blocks
from jobflow_chromo.engines.pyscf.resources import (
    BLOCK_BYTES,
    Budget,
    for_each,
    in_shares,
    thread_count,
)

_LEADING_WEIGHT = 3e-3
"""Of a natural auxiliary function, in hartree. The rest move a gap between states by 0.2 mEh."""
_STRONGEST_SHARE = 0.25
"""Of the leading ones: those that carry most of the Coulomb response."""
_SORTING_ROWS = 2048

# A tensor, a density and its J. States that are solved side by side each have their own.
_anchor: ContextVar[tuple[weakref.ref, np.ndarray, np.ndarray] | None] = ContextVar(
    "anchor", default=None
)


class PairTensor:
    """The factor B of (μν|κλ) = Σ_P B[μν, P] B[κλ, P], for the pairs μν that overlap.

    The rows of each μ lie together, so that a contraction over ν is one matrix product.

    Attributes
    ----------
    leading
        How many of the P go into `exchange` by default: all, until `sort` is called.
    """

    def __init__(
        self, mol: gto.Mole, auxmol: gto.Mole, pairs: np.ndarray, fit: np.ndarray, dtype: type
    ) -> None:
        self.partners = [np.flatnonzero(row) for row in pairs]
        position = np.cumsum(pairs).reshape(pairs.shape) - 1
        self.fit = fit
        self.size = self.leading = fit.shape[1]
        self.is_sorted = False
        self.dtype = dtype
        values: np.ndarray = np.empty((pairs.sum(), self.size), dtype)
        self._values, self._position = values, position
        self.rows = np.split(values, np.cumsum(pairs.sum(axis=1))[:-1])
        self._lower = [(nu[nu <= mu]) for mu, nu in enumerate(self.partners)]
        self.nbytes = values.nbytes
        offsets = mol.ao_loc
        intor = mol._add_suffix("int3c2e")
        joined = mol + auxmol
        optimizer = gto.moleintor.make_cintopt(joined._atm, joined._bas, joined._env, intor)

        def fill(shells: tuple[int, int]) -> None:
            start, stop = offsets[list(shells)]
            extent = (*shells, 0, shells[1], 0, auxmol.nbas)
            raw = df.incore.aux_e2(mol, auxmol, intor, "s1", cintopt=optimizer, shls_slice=extent)
            mu, nu = np.nonzero(np.tril(pairs[start:stop, :stop], start))
            block = (raw[mu, nu] @ fit).astype(dtype)
            values[position[mu + start, nu]] = values[position[nu, mu + start]] = block

        for_each(fill, shell_blocks(mol, min(16, BLOCK_BYTES / 8 / mol.nao / auxmol.nao)))

    def sort(self, norms: np.ndarray) -> None:
        """Turn the P into natural auxiliary functions (Kállay, doi:10.1063/1.4905005).

        A universal fitting set is far larger than a small basis needs, so the leading two fifths
        then carry nearly all of exchange. `norms` are those of the basis functions.
        """
        mu = np.repeat(np.arange(len(self.rows)), [len(nu) for nu in self._lower])
        nu = np.concatenate(self._lower)
        lower, upper = self._position[mu, nu], self._position[nu, mu]
        scale = (np.where(mu == nu, 1, 2**0.5) / norms[mu] / norms[nu]).astype(self.dtype)
        blocks = np.array_split(np.arange(len(mu)), 1 + len(mu) // _SORTING_ROWS)

        def gram(share: Sequence[np.ndarray]) -> np.ndarray:
            total: np.ndarray = np.zeros((self.size, self.size), self.dtype)
            for block in share:
                rows = self._values[lower[block]] * scale[block, None]
                total += rows.T @ rows
            return total

        weights, vectors = scipy.linalg.eigh(-sum(in_shares(gram, blocks)), driver="evd")
        # Single precision leaves the vectors too far from orthonormal for the Coulomb energy.
        exact = vectors.astype(float)
        exact = exact @ (1.5 * np.eye(self.size) - 0.5 * exact.T @ exact)
        turn: np.ndarray = exact.astype(self.dtype)

        def rotate(block: np.ndarray) -> None:
            rows = self._values[lower[block]] @ turn
            self._values[lower[block]] = self._values[upper[block]] = rows

        for_each(rotate, blocks)
        self.fit = self.fit @ exact
        self.leading, self.is_sorted = int(np.sum(-weights > _LEADING_WEIGHT)), True

    def _half_transform(self, orbitals: np.ndarray, part: slice = slice(None)) -> np.ndarray:
        """Return Σ_ν C[ν, i] B[μν, P] for a part of the P, shaped μ × i × P."""
        orbitals = np.ascontiguousarray(orbitals, self.dtype)
        shape = (len(self.rows), orbitals.shape[1], len(range(self.size)[part]))
        out: np.ndarray = np.empty(shape, self.dtype)
        for mu, (nu, rows) in enumerate(zip(self.partners, self.rows, strict=True)):
            np.matmul(orbitals[nu].T, rows[:, part], out=out[mu])
        return out

    def transform(self, left: np.ndarray, right: np.ndarray, count: int = 0) -> np.ndarray:
        """Return B between two sets of orbitals, shaped i × a × P, for all P or the first `count`.

        Put the smaller set first.
        """
        count = count or self.size
        out: np.ndarray = np.empty((left.shape[1], right.shape[1], count), self.dtype)
        bra: np.ndarray = right.T.astype(self.dtype)

        def fill(part: slice) -> None:
            out[:, :, part] = bra @ self._half_transform(left, part).transpose(1, 0, 2)

        for_each(fill, self._parts(left.shape[1], 0, count))
        return out

    def _parts(self, orbital_count: int, start: int, stop: int) -> list[slice]:
        """Cut a range of the P into parts whose half transforms stay small."""
        width = int(np.clip(BLOCK_BYTES / 4 / len(self.rows) / max(orbital_count, 1), 128, 384))
        threads = thread_count()
        count = -(-(stop - start) // (width * threads)) * threads
        return [slice(*ends) for ends in pairwise(np.linspace(start, stop, count + 1, dtype=int))]

    def exchange(
        self, left: np.ndarray, right: np.ndarray | None = None, rest: bool = False
    ) -> np.ndarray:
        """Return K for `left @ right.T` or `left @ left.T`, from the leading P or the `rest`."""
        ends = (self.leading, self.size) if rest else (0, self.leading)
        count = len(self.rows)

        def contract(parts: Sequence[slice]) -> np.ndarray:
            total = np.zeros((count, count))
            for part in parts:
                bra = self._half_transform(left, part).reshape(count, -1)
                ket = bra if right is None else self._half_transform(right, part).reshape(count, -1)
                total += bra @ ket.T
            return total

        return np.sum(in_shares(contract, self._parts(left.shape[1], *ends)), axis=0)

    def coulomb(self, densities: np.ndarray, dtype: type | None = None) -> np.ndarray:
        """Return J for each of a stack of densities."""
        dtype = dtype or self.dtype
        folded = densities + densities.transpose(0, 2, 1)
        folded = (folded - densities * np.eye(len(self.rows))).astype(dtype)
        lower = list(enumerate(self._lower))

        def project(share: Sequence[tuple[int, np.ndarray]]) -> np.ndarray:
            total = np.zeros((len(densities), self.size))
            for mu, nu in share:
                total += folded[:, mu, nu] @ self.rows[mu][: len(nu)]
            return total

        fitted: np.ndarray = np.sum(in_shares(project, lower), axis=0).astype(dtype)
        out = np.zeros(densities.shape)

        def expand(row: tuple[int, np.ndarray]) -> None:
            mu, nu = row
            out[:, mu, nu] = out[:, nu, mu] = fitted @ self.rows[mu][: len(nu)].T

        for_each(expand, lower)
        return out

    def ground_state_coulomb(self, density: np.ndarray) -> np.ndarray:
        """Return J as a change from an earlier one, since J is too large for single precision."""
        anchor = _anchor.get()
        if anchor is None or anchor[0]() is not self or np.linalg.norm(density - anchor[1]) > 2:
            coulomb = self.coulomb(density[None], np.float64)[0]
            _anchor.set((weakref.ref(self), density, coulomb))
            return coulomb.copy()
        return anchor[2] + self.coulomb((density - anchor[1])[None])[0]


def _inverse_root(metric: np.ndarray) -> np.ndarray:
    """Return X with X Xᵀ = metric⁻¹, without the directions in which the metric vanishes."""
    try:
        factor = scipy.linalg.cholesky(metric)
    except scipy.linalg.LinAlgError:
        weights, vectors = scipy.linalg.eigh(metric, driver="evd")
        kept = weights > df.incore.LINEAR_DEP_THR
        return vectors[:, kept] / np.sqrt(weights[kept])
    return scipy.linalg.lapack.dtrtri(factor)[0]


def occupied_factors(density: Any) -> list[np.ndarray] | None:
    """Return C√n for each spin of a density that PySCF made from orbitals, or else None."""
    if getattr(density, "mo_coeff", None) is None:
        return None
    occupations = np.atleast_2d(density.mo_occ)
    orbitals = np.reshape(density.mo_coeff, (len(occupations), density.shape[-1], -1))
    return [
        c[:, n > 1e-10] * np.sqrt(n[n > 1e-10]) for c, n in zip(orbitals, occupations, strict=True)
    ]


class FittedIntegrals(df.DF):
    """PySCF's ``with_df`` on a `PairTensor`; on PySCF's own code where that doesn't fit."""

    def __init__(self, mol: gto.Mole, budget: Budget, dtype: type, cutoff: float) -> None:
        super().__init__(mol, fitting_basis(mol))
        self.auxmol = df.make_auxmol(mol, self.auxbasis)
        self._budget, self._dtype, self._cutoff = budget, dtype, cutoff
        self.itemsize = np.dtype(dtype).itemsize
        self._tensors: dict[float, PairTensor | None] = {}
        self._stored: dict[float, tuple[df.DF, lib.H5TmpFile]] = {}

    @cached_property
    def _pairs(self) -> np.ndarray:
        schwarz = scf.hf.SCF(self.mol).init_direct_scf().q_cond
        shell = np.repeat(np.arange(self.mol.nbas), np.diff(self.mol.ao_loc))
        return schwarz[np.ix_(shell, shell)] > self._cutoff

    def _fit(self) -> np.ndarray:
        metric = self.auxmol.intor("int2c2e", hermi=1)
        if not self.mol.cart:
            return _inverse_root(metric)
        # The fitting set is spherical, which libcint can't mix with Cartesian functions.
        pure = self.auxmol.cart2sph_coeff()
        return pure @ _inverse_root(pure.T @ metric @ pure)

    def _on_disk(self, omega: float) -> df.DF:
        """Return PySCF's own ``with_df``, on the fit that a `PairTensor` would have had."""
        if omega not in self._stored:
            mol, stored = self.mol, df.DF(self.mol, self.auxbasis)
            starts = mol.ao_loc.astype(int) * (mol.ao_loc + 1) // 2
            file = lib.H5TmpFile()
            with mol.with_range_coulomb(omega), self.auxmol.with_range_coulomb(omega):
                fit = self._fit()
                stored._cderi = file.create_dataset("factor", (fit.shape[1], starts[-1]), float)
                for start, stop in shell_blocks(mol, 4 * BLOCK_BYTES / 8 / mol.nao / len(fit)):
                    extent = (start, stop, 0, stop, 0, self.auxmol.nbas)
                    raw = df.incore.aux_e2(mol, self.auxmol, aosym="s2ij", shls_slice=extent)
                    stored._cderi[:, starts[start] : starts[stop]] = fit.T @ raw.T
            self._stored[omega] = stored, file
        return self._stored[omega][0]

    def tensor(self, omega: float = 0.0) -> PairTensor | None:
        """Return the integrals of 1/r or of a range-separated operator, if the budget allows."""
        if omega not in self._tensors:
            with self.mol.with_range_coulomb(omega), self.auxmol.with_range_coulomb(omega):
                fit = self._fit()
                fits = self._budget.claim(
                    fit.nbytes + self._pairs.sum() * fit.shape[1] * self.itemsize
                )
                self._tensors[omega] = (
                    PairTensor(self.mol, self.auxmol, self._pairs, fit, self._dtype)
                    if fits
                    else None
                )
        return self._tensors[omega]

    def remaining_exchange(self, density: Any) -> np.ndarray | float:
        """Return the part of K that `get_jk` leaves out once the tensor is sorted."""
        tensor = self.tensor()
        if tensor is None or not tensor.is_sorted:
            return 0.0
        factors = occupied_factors(density)
        assert factors
        return np.reshape([tensor.exchange(factor, rest=True) for factor in factors], density.shape)

    def strongest(self, occupied: np.ndarray, virtual: np.ndarray) -> np.ndarray:
        """Return B shaped (a i) × P for the first of the P; for none unless they are sorted."""
        tensor, rotations = self.tensor(), virtual.shape[1] * occupied.shape[1]
        if tensor is None or not tensor.is_sorted:
            return np.zeros((rotations, 0), np.float32)
        most = self._budget.spare_bytes / self.mol.nao**2 / 4
        count = int(max(1, min(_STRONGEST_SHARE * tensor.leading, most)))
        factor = tensor.transform(occupied, virtual, count).transpose(1, 0, 2)
        return factor.astype(np.float32, order="C").reshape(rotations, count)

    def transform(self, left: np.ndarray, right: np.ndarray, omega: float = 0.0) -> np.ndarray:
        """Return the factor B between two sets of orbitals, shaped i × a × P."""
        if tensor := self.tensor(omega):
            return tensor.transform(left, right)
        width = max(1, int(BLOCK_BYTES / 8 / self.mol.nao**2))
        parts = [
            (left.T @ lib.unpack_tril(part) @ right).astype(self._dtype)
            for part in self._on_disk(omega).loop(width)
        ]
        return np.concatenate([part.transpose(1, 2, 0) for part in parts], axis=2)

    def get_jk(
        self,
        dm: np.ndarray,
        hermi: int = 1,
        with_j: bool = True,
        with_k: bool = True,
        direct_scf_tol: float = 1e-13,
        omega: float | None = None,
    ) -> tuple[np.ndarray | None, np.ndarray | None]:
        """Return the Coulomb and exchange matrices of one density or a stack of them."""
        tensor = self.tensor(omega or 0.0)
        if tensor is None:
            return self._on_disk(omega or 0.0).get_jk(dm, hermi, with_j, with_k, direct_scf_tol)
        densities = np.asarray(dm).reshape(-1, self.mol.nao, self.mol.nao)
        factors = occupied_factors(dm)
        coulomb = exchange = None
        if with_j and (factors or np.ndim(dm) == 2):
            # Only the sum over spins is ever used, and that takes one pass over the integrals.
            total = tensor.ground_state_coulomb(densities.sum(axis=0))
            coulomb = np.reshape([total / len(densities)] * len(densities), np.shape(dm))
        elif with_j:
            coulomb = tensor.coulomb(densities).reshape(np.shape(dm))
        if with_k and factors:
            exchange = np.reshape([tensor.exchange(factor) for factor in factors], np.shape(dm))
        elif with_k:
            exchange = np.reshape(
                [_low_rank_exchange(tensor, one, hermi == 1) for one in densities], np.shape(dm)
            )
        return coulomb, exchange


def _low_rank_exchange(tensor: PairTensor, density: np.ndarray, symmetric: bool) -> np.ndarray:
    """Return K through factors of a transition density, of at most twice the occupied rank."""
    if symmetric:
        weights, vectors = np.linalg.eigh(density)
        factors, least = vectors * np.sqrt(abs(weights)), 1e-11 * abs(weights).max()
        return tensor.exchange(factors[:, weights > least]) - tensor.exchange(
            factors[:, weights < -least]
        )
    left, weights, right = np.linalg.svd(density)
    kept = weights > 1e-11 * weights[0]
    return tensor.exchange(left[:, kept] * weights[kept], right[kept].T)
