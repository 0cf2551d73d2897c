"""Nuclear gradients: the two-electron and grid terms from the workspace, the rest from PySCF."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pyscf import df

from jobflow_chromo.engines.pyscf.basis import owners, shell_blocks
from jobflow_chromo.engines.pyscf.fitting import FittedIntegrals, occupied_factors
from jobflow_chromo.engines.pyscf.orbitals import Orbitals
from jobflow_chromo.engines.pyscf.resources import BLOCK_BYTES, in_shares
from jobflow_chromo.engines.pyscf.workspace import Workspace


def nuclear_gradient(workspace: Workspace, field: Any, orbitals: Orbitals) -> np.ndarray:
    """Return the self-consistent energy's gradient in hartree per bohr, on a fixed grid."""
    method = orbitals.install(field).nuc_grad_method()
    method.grids = workspace.final_grid(field).grids
    integrals, density = workspace.integrals, field.make_rdm1()
    omega, long_range, short_range = field._numint.rsh_and_hybrid_coeff(field.xc)
    pair_bytes = 8 * integrals.auxmol.nao * sum(count**2 for count in orbitals.counts)
    if field.do_nlc() or not (
        integrals.tensor() and integrals.tensor(omega) and pair_bytes < workspace.budget.spare_bytes
    ):
        return method.kernel()
    method.set(
        auxbasis_response=False,
        get_veff=lambda *_: np.zeros((*density.shape[:-2], 3, *workspace.overlap.shape)),
    )
    total = method.kernel() + field._numint.gradient(workspace.final_grid(field), field.xc, density)
    total += _two_electron(integrals, density, 0.0, 1.0, short_range)
    if omega:
        total += _two_electron(integrals, density, omega, 0.0, long_range - short_range)
    return total


def _two_electron(
    integrals: FittedIntegrals, density: Any, omega: float, coulomb: float, exchange: float
) -> np.ndarray:
    """Differentiate those shares of the fitted Coulomb and exchange energies.

    With c[P, i, j] the fit of an orbital pair, the derivatives of (μν|P) meet c in the basis
    functions, and those of (P|Q) meet c · c. Translational invariance gives the ones by P.
    """
    mol, auxmol, tensor = integrals.mol, integrals.auxmol, integrals.tensor(omega)
    factors = occupied_factors(density)
    assert tensor
    assert factors
    exchange *= len(factors) / 2
    total = sum(factor @ factor.T for factor in factors)
    fits = [tensor.fit @ tensor.transform(f, f).reshape(-1, tensor.size).T for f in factors]
    fits = [
        fit.reshape(auxmol.nao, f.shape[1], f.shape[1])
        for fit, f in zip(fits, factors, strict=True)
    ]
    charge = np.sum([np.einsum("pii->p", fit) for fit in fits], axis=0)

    def contract(blocks: Sequence[tuple[int, int]]) -> np.ndarray:
        out = np.zeros((3, mol.nao, auxmol.natm))
        for shells in blocks:
            part = slice(*auxmol.ao_loc[list(shells)])
            weights = np.multiply.outer(coulomb * charge[part], total)
            for fit, factor in zip(fits, factors, strict=True) if exchange else ():
                weights -= (exchange * factor) @ fit[part] @ factor.T
            extent = (0, mol.nbas, 0, mol.nbas, *shells)
            raw = df.incore.aux_e2(mol, auxmol, "int3c2e_ip1", comp=3, shls_slice=extent)
            out += (
                np.einsum("xpnm,pnm->xmp", raw.transpose(0, 3, 2, 1), weights)
                @ owners(auxmol)[part]
            )
        return out

    with mol.with_range_coulomb(omega), auxmol.with_range_coulomb(omega):
        blocks = shell_blocks(auxmol, BLOCK_BYTES / 24 / mol.nao**2)
        slopes = np.sum(in_shares(contract, blocks), axis=0)
        metric = auxmol.intor("int2c2e_ip1")
    pairs = coulomb * np.outer(charge, charge)
    for fit in fits if exchange else ():
        flat = fit.reshape(auxmol.nao, -1)
        pairs -= exchange * (flat @ flat.T)
    by_fit = np.einsum("xpq,pq->xp", metric, pairs) @ owners(auxmol)
    return (by_fit + 2 * slopes.sum(axis=1) - 2 * slopes.sum(axis=2) @ owners(mol)).T
