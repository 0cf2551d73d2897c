"""IEF-PCM, with the integrals over its surface charges kept."""

from functools import cached_property
from typing import Any

import numpy as np
from pyscf import df, gto, lib
from pyscf.solvent import pcm

from jobflow_chromo.engines.pyscf.resources import Budget
from jobflow_chromo.schemas.calculation import Solvent


class Continuum(pcm.PCM):
    """PySCF's PCM, which would compute these integrals twice in every cycle.

    PySCF's TDDFT copies it with the optical constant in place of the static one.
    """

    def __init__(self, mol: gto.Mole, solvent: Solvent, budget: Budget) -> None:
        super().__init__(mol)
        self.method = "IEF-PCM"
        self.eps, self.eps_optical = solvent.static_dielectric, solvent.optical_dielectric
        self._budget = budget

    @cached_property
    def _integrals(self) -> np.ndarray | None:
        points, exponents = self.surface["grid_coords"], self.surface["charge_exp"]
        if not self._budget.claim(4 * len(points) * self.mol.nao * (self.mol.nao + 1)):
            return None
        charges = gto.fakemol_for_charges(points, expnt=exponents**2).set(cart=self.mol.cart)
        return df.incore.aux_e2(self.mol, charges, aosym="s2ij")

    def _get_v(self, dms: np.ndarray) -> Any:
        if self._integrals is None:
            return super()._get_v(dms)
        folded = dms + dms.transpose(0, 2, 1) - dms * np.eye(self.mol.nao)
        return lib.pack_tril(np.asarray(folded)) @ self._integrals

    def _get_vmat(self, q: np.ndarray) -> Any:
        if self._integrals is None:
            return super()._get_vmat(q)
        return -lib.unpack_tril(np.atleast_2d(q) @ self._integrals.T)
