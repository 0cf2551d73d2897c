"""Exchange-correlation quadrature on basis function values that are screened and kept."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from pyscf import dft, gto
from scipy.spatial import KDTree

from jobflow_chromo.engines.pyscf.basis import owners
from jobflow_chromo.engines.pyscf.fitting import FittedIntegrals, occupied_factors
from jobflow_chromo.engines.pyscf.resources import Budget, for_each, in_shares, thread_count

_BLOCK_POINTS = 768
_SECOND_DERIVATIVES = ((4, 5, 6), (5, 7, 8), (6, 8, 9))
_VARIABLES = {"LDA": 1, "GGA": 4, "MGGA": 5}


@dataclass
class _Block:
    """Neighbouring points, the functions that reach them, and their values if those are kept."""

    points: slice
    functions: np.ndarray | None = None
    values: np.ndarray | None = None


class Quadrature:
    """A molecular grid. Its variables are ρ, ∇ρ and τ, in PySCF's order, as far as needed."""

    def __init__(self, grids: dft.Grids, budget: Budget, dtype: type, cutoff: float) -> None:
        self.grids = grids.build(sort_grids=False)
        self._mol, self._budget, self._dtype, self._cutoff = grids.mol, budget, dtype, cutoff
        kept = np.flatnonzero(abs(grids.weights) > 1e-15)
        order = kept[KDTree(grids.coords[kept], leafsize=64).indices]
        self.coordinates, self.weights = grids.coords[order], grids.weights[order]
        # A power of two, so that each block is one cell of the tree.
        count = 2 ** int(np.ceil(np.log2(max(len(order) / _BLOCK_POINTS, 1))))
        edges = np.linspace(0, len(order), count + 1, dtype=int)
        self._blocks = [_Block(slice(*ends)) for ends in pairwise(edges)]

    def _evaluate(self, block: _Block, order: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the functions that matter, and their values: derivative × function × point."""
        points = self.coordinates[block.points]
        screen = dft.gen_grid.make_mask(self._mol, points, cutoff=self._cutoff * 1e-2)
        values = dft.numint.eval_ao(self._mol, points, order, non0tab=screen).transpose(0, 2, 1)
        if block.functions is None:
            block.functions = np.flatnonzero(abs(values[0]).max(axis=1) > self._cutoff)
        return block.functions, values[:, block.functions].astype(self._dtype, order="C")

    def _load(self, block: _Block) -> tuple[np.ndarray, np.ndarray]:
        if block.functions is not None and block.values is not None:
            return block.functions, block.values
        functions, values = self._evaluate(block, 1)
        if self._budget.claim(values.nbytes):
            block.values = values
        return functions, values

    def variables(self, densities: Any, count: int) -> np.ndarray:
        """Return `count` variables of each density: density × variable × point."""
        factors = occupied_factors(densities) if count == 5 else None
        stack = np.asarray(densities).reshape(-1, self._mol.nao, self._mol.nao)
        symmetric = ((stack + stack.transpose(0, 2, 1)) / 2).astype(self._dtype)
        out = np.empty((len(stack), count, len(self.weights)))

        def fill(block: _Block) -> None:
            functions, values = self._load(block)
            for index, target in enumerate(out[:, :, block.points]):
                if factors:
                    bra = ket = factors[index][functions].T.astype(self._dtype) @ values
                else:
                    local = symmetric[index].take(functions, 0).take(functions, 1)
                    bra, ket = values, local @ values[: 4 if count == 5 else 1]
                target[:4] = np.einsum("kip,ip->kp", bra[:count], ket[0])
                if count == 5:
                    target[4] = np.einsum("kip,kip->p", bra[1:], ket[1:]) / 2

        for_each(fill, self._blocks)
        out[:, 1:4] *= 2
        return out

    def matrices(self, potentials: np.ndarray) -> np.ndarray:
        """Integrate derivatives by the variables (set × variable × point) into matrices."""
        count = potentials.shape[1]
        scale = np.array([0.5, 1, 1, 1, 0.25])[:count, None]
        weighted = (potentials * scale * self.weights).astype(self._dtype)

        def integrate(blocks: Sequence[_Block]) -> np.ndarray:
            total = np.zeros((len(weighted), self._mol.nao**2))
            for block in blocks:
                functions, values = self._load(block)
                cells = np.add.outer(functions * self._mol.nao, functions).ravel()
                for target, field in zip(total, weighted[:, :, block.points], strict=True):
                    local = values[0] @ np.einsum("kip,kp->ip", values[:count], field[:4]).T
                    if count == 5:
                        for derivative in values[1:]:
                            local += derivative @ (derivative * field[4]).T
                    target[cells] += local.ravel()
            return total.reshape(-1, self._mol.nao, self._mol.nao)

        half = np.sum(in_shares(integrate, self._blocks), axis=0)
        return half + half.transpose(0, 2, 1)

    def gradient(self, densities: np.ndarray, potentials: np.ndarray) -> np.ndarray:
        """Return the change of the energy as each atom's functions move over the fixed grid."""
        count = potentials.shape[1]
        weighted = (potentials * self.weights).astype(self._dtype)
        stack: np.ndarray = np.reshape(densities, (-1, self._mol.nao, self._mol.nao)).astype(
            self._dtype
        )

        def integrate(blocks: Sequence[_Block]) -> np.ndarray:
            total = np.zeros((3, self._mol.nao))
            for block in blocks:
                functions, values = self._evaluate(block, 2)
                for density, field in zip(stack, weighted[:, :, block.points], strict=True):
                    local = density.take(functions, 0).take(functions, 1)
                    ket = local @ np.einsum("kip,kp->ip", values[: min(count, 4)], field[:4])
                    slope = np.einsum("xip,ip->xi", values[1:4], ket)
                    kets = (local @ values[0]) * field[1:4, None]
                    if count == 5:
                        kets += (local @ values[1:4]) * (field[4] / 2)
                    for rows, ket in zip(_SECOND_DERIVATIVES, kets, strict=False):
                        slope += [np.einsum("ip,ip->i", values[row], ket) for row in rows]
                    total[:, functions] -= 2 * slope
            return total

        return (np.sum(in_shares(integrate, self._blocks), axis=0) @ owners(self._mol)).T


class GridIntegrator(dft.numint.NumInt):
    """PySCF's ``_numint`` on a `Quadrature`.

    It works on a coarse grid. After `refine`, the next density is also integrated on the fine
    grid, and the difference corrects the coarse grid's results from then on: exactly at that
    density, and to first order around it. The exchange that the fitted integrals leave out of the
    iterations is part of that correction.
    """

    def __init__(self, coarse: Quadrature, integrals: FittedIntegrals) -> None:
        self._integrals = integrals
        self.working = self.response = coarse
        self._fine: Quadrature | None = None
        self._correction: tuple[float, Any] = 0.0, 0.0

    def refine(self, fine: Quadrature) -> None:
        """Take the next density as the one at which results are those of the fine grid."""
        self._fine = fine

    def _integrate(self, grid: Quadrature, xc: str, densities: Any) -> tuple[float, np.ndarray]:
        if self._xc_type(xc) == "HF":
            return 0.0, np.zeros(np.shape(densities))
        variables = grid.variables(densities, _VARIABLES[self._xc_type(xc)])
        energy, potentials = self._derivatives(xc, variables, 1)[:2]
        matrices = grid.matrices(potentials.reshape(variables.shape))
        return variables[:, 0].sum(axis=0) * energy @ grid.weights, matrices.reshape(
            np.shape(densities)
        )

    def _derivatives(self, xc: str, variables: np.ndarray, order: int) -> list[np.ndarray]:
        spin = len(variables) - 1

        def evaluate(share: Sequence[np.ndarray]) -> list[np.ndarray]:
            points = share[0] if spin else share[0][0]
            return self.eval_xc_eff(xc, points, order, spin=spin)[: order + 1]

        shares = in_shares(evaluate, np.array_split(variables, thread_count(), axis=-1))
        return [np.concatenate(parts, axis=-1) for parts in zip(*shares, strict=True)]

    def nr_rks(self, mol: gto.Mole, grids: Any, xc: str, dms: Any, **_: Any) -> tuple[Any, ...]:
        """Return the electron count (unused), the energy and the potential matrix."""
        energy, matrices = self._integrate(self.working, xc, dms)
        if self._fine is not None:
            fine_energy, fine_matrices = self._integrate(self._fine, xc, dms)
            omega, long_range, short_range = self.rsh_and_hybrid_coeff(xc)
            if short_range and (long_range or not omega):  # Otherwise PySCF asks for no full K.
                share = short_range / (2 if np.ndim(dms) == 2 else 1)
                exchange = share * self._integrals.remaining_exchange(dms)
                fine_energy -= np.sum(exchange * np.asarray(dms)) / 2
                fine_matrices -= exchange
            slope = fine_matrices - matrices
            self._correction = fine_energy - energy - np.vdot(slope, dms), slope
            self._fine = None
        offset, slope = self._correction
        return None, energy + offset + np.sum(slope * np.asarray(dms)), matrices + slope

    nr_uks = nr_rks

    def gradient(self, grid: Quadrature, xc: str, densities: Any) -> np.ndarray | float:
        """Return the exchange-correlation part of the nuclear gradient."""
        if self._xc_type(xc) == "HF":
            return 0.0
        variables = grid.variables(densities, _VARIABLES[self._xc_type(xc)])
        return grid.gradient(
            densities, self._derivatives(xc, variables, 1)[1].reshape(variables.shape)
        )

    def cache_xc_kernel(
        self, mol: gto.Mole, grids: Any, xc: str, mo_coeff: Any, mo_occ: Any, spin: int = 0
    ) -> tuple[None, None, np.ndarray]:
        """Return the kernel on the response grid: spin × variable × spin × variable × point."""
        if self._xc_type(xc) == "HF":
            return None, None, np.zeros(0)
        orbitals = np.asarray(mo_coeff)
        density = (orbitals * np.asarray(mo_occ)[..., None, :]) @ orbitals.swapaxes(-1, -2)
        variables = self.response.variables(density, _VARIABLES[self._xc_type(xc)])
        if spin and len(variables) == 1:
            variables = np.repeat(variables / 2, 2, axis=0)
        kernel = self._derivatives(xc, variables, 2)[2]
        return None, None, kernel.reshape(*variables.shape[:2], *variables.shape)

    def _respond(self, kernel: np.ndarray, dms: np.ndarray) -> np.ndarray:
        if not kernel.size:
            return np.zeros(np.shape(dms))
        spins, count = kernel.shape[:2]
        stack = np.reshape(dms, (spins, -1, *np.shape(dms)[-2:]))
        out = np.empty(stack.shape)
        for start in range(0, stack.shape[1], 4):
            batch = stack[:, start : start + 4]
            change = self.response.variables(batch, count).reshape(*batch.shape[:2], count, -1)
            fields = np.einsum("axbyp,bnyp->anxp", kernel, change)
            matrices = self.response.matrices(fields.reshape(-1, *fields.shape[2:]))
            out[:, start : start + 4] = matrices.reshape(batch.shape)
        return out.reshape(np.shape(dms))

    def nr_rks_fxc(
        self, mol: gto.Mole, grids: Any, xc: str, dm0: Any, dms: Any, *rest: Any, **_: Any
    ) -> np.ndarray:
        """Contract the kernel, PySCF's last argument, with changes of the density."""
        return self._respond(rest[-1], dms)

    nr_uks_fxc = nr_rks_fxc

    def nr_rks_fxc_st(
        self, mol: gto.Mole, grids: Any, xc: str, dm0: Any, dms: Any, *rest: Any, **_: Any
    ) -> np.ndarray:
        """Contract the singlet or the triplet kernel with changes of the α density."""
        _hermi, singlet, _rho, _vxc, kernel = rest
        if kernel.size:
            kernel = kernel[:1, :, :1] + (1 if singlet else -1) * kernel[:1, :, 1:]
        return self._respond(kernel, dms)
