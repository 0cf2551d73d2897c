"""All that the functionals and states at one geometry share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from pyscf import dft, gto, scf

from jobflow_chromo.engines.pyscf.basis import build_molecule, in_state, owners
from jobflow_chromo.engines.pyscf.continuum import Continuum
from jobflow_chromo.engines.pyscf.fitting import FittedIntegrals
from jobflow_chromo.engines.pyscf.functionals import functional
from jobflow_chromo.engines.pyscf.quadrature import GridIntegrator, Quadrature
from jobflow_chromo.engines.pyscf.resources import Budget
from jobflow_chromo.schemas.calculation import State, WorkerInput

_CACHE_SHARE = 0.75
_INTERPRETER_BYTES = 3e8
_SCAN = {dft.libxc.XC_CODES[name] for name in ("MGGA_X_SCAN", "HYB_MGGA_X_SCAN0", "MGGA_X_REVSCAN")}


@dataclass(frozen=True)
class Precision:
    """What an accuracy setting means."""

    dtype: type
    pair_cutoff: float
    value_cutoff: float
    coarse_level: int
    fine_level: int
    orbital_gradient: float
    follower_gradient: float
    """For a functional of which the energy is wanted, whose error is second order in this."""
    drift_hartree: float
    """How far such an energy may move on the corrected coarse grid before the fine one is asked."""


PRECISIONS = {
    "default": Precision(np.float32, 1e-7, 1e-5, 0, 3, 7e-4, 2e-3, 1e-3),
    "tight": Precision(np.float64, 1e-11, 1e-9, 1, 5, 3e-5, 3e-5, 1e-7),
}


class Workspace:
    """The integrals and grids of one geometry, and PySCF objects that work on them.

    The caches take their memory in the order of their worth: fitted integrals, the coarse grid,
    the fine grid. What finds no room is computed as it is needed, or read from disk.
    """

    def __init__(self, job: WorkerInput, coordinates_bohr: np.ndarray) -> None:
        self.request, self.attempt = job.request, job.attempt
        self.precision = precision = PRECISIONS[job.request.accuracy]
        self.mol = build_molecule(job, coordinates_bohr)
        memory = job.attempt.memory_gb * 1e9
        self.budget = Budget(
            memory * _CACHE_SHARE - _INTERPRETER_BYTES, memory * (1 - _CACHE_SHARE)
        )
        self.integrals = FittedIntegrals(
            self.mol, self.budget, precision.dtype, precision.pair_cutoff
        )
        splits = [dft.libxc.rsh_coeff(functional(name).xc) for name in self.request.functionals]
        # PySCF asks for the short range, by a negative ω, where there is no long-range exchange.
        ranges = {omega if long_range else -omega for omega, long_range, _ in splits}
        self._tensors = [self.integrals.tensor(omega) for omega in sorted({0.0, *ranges}, key=abs)]
        self.overlap = self.mol.intor_symmetric("int1e_ovlp")
        # Excitations need all of exchange, and an optimiser can't bear the rounding noise of this.
        if job.request.task in ("energy", "smear") and (tensor := self.integrals.tensor()):
            tensor.sort(np.sqrt(self.overlap.diagonal()))
        self._core = scf.hf.get_hcore(self.mol)
        solvent = job.request.solvent
        self._continuum = solvent and Continuum(self.mol, solvent, self.budget)

    def has_room_for_two(self) -> bool:
        """Say whether two states can be solved at once. A continuum holds one state's charges."""
        room = self.budget.free_bytes / 2
        return not self._continuum and all(one and one.nbytes < room for one in self._tensors)

    def quadrature(self, level: int, radial_factor: int = 1) -> Quadrature:
        """Build a grid of one of PySCF's levels, or one with a multiple of its shells."""
        grids = dft.Grids(self.mol).set(level=level)
        cutoff = self.precision.value_cutoff
        if level == 0:  # PySCF's own level 0 is too coarse to order d occupations.
            grids.atom_grid = {symbol: _coarse_grid(symbol) for symbol in self.mol.elements}
            cutoff *= 10
        else:
            grids.prune = _prune
        if radial_factor > 1:
            grids.radi_method = lambda shells, *atom, **_: dft.treutler(
                radial_factor * shells, *atom
            )
        return Quadrature(grids, self.budget, self.precision.dtype, cutoff)

    @cached_property
    def coarse(self) -> Quadrature:
        """The grid that iterations run on."""
        return self.quadrature(self.precision.coarse_level)

    @cached_property
    def _middle(self) -> Quadrature:
        return self.coarse if self.precision.coarse_level else self.quadrature(1)

    def smooth(self, field: Any) -> None:
        """Let SCAN iterate on a finer grid: the coarse one can give it false minima."""
        if _is_scan(field):
            field._numint.working = self._middle

    @cached_property
    def fine(self) -> Quadrature:
        """The grid that results are given on."""
        return self.quadrature(self.precision.fine_level)

    @cached_property
    def _dense(self) -> Quadrature:
        return self.quadrature(self.precision.fine_level - 1, radial_factor=3)

    def final_grid(self, field: Any) -> Quadrature:
        """Return `fine`, or for SCAN one with more shells: on `fine` its gaps are 0.01 eV off."""
        return self._dense if _is_scan(field) else self.fine

    @cached_property
    def _overlap_root(self) -> np.ndarray:
        norms = np.sqrt(self.overlap.diagonal())  # PySCF's Cartesian functions aren't normalised.
        weights, vectors = np.linalg.eigh(self.overlap / np.outer(norms, norms))
        return (vectors * np.sqrt(weights.clip(0))) @ vectors.T * norms

    def shares(self, orbitals: np.ndarray, atoms: list[int], least_momentum: int = 0) -> np.ndarray:
        """Return each orbital's Löwdin population on those atoms' shells of at least that l."""
        momenta = np.repeat(self.mol._bas[:, gto.ANG_OF], np.diff(self.mol.ao_loc))
        rows = owners(self.mol)[:, atoms].any(axis=1) & (momenta >= least_momentum)
        return ((self._overlap_root[rows] @ orbitals) ** 2).sum(axis=0)

    def mean_field(self, name: str, state: State) -> Any:
        """Return a Kohn–Sham object for a functional and a state, on the coarse grid."""
        parts = functional(name)
        kind = dft.rks.RKS if state.multiplicity == 1 else dft.uks.UKS
        field = kind(in_state(self.mol, state), parts.xc).density_fit(with_df=self.integrals)
        field.set(chkfile=None, conv_check=False, disp=False, grids=self.coarse.grids)
        field.nlc = "" if parts.vv10 else False
        field.nlcgrids.level = self.precision.coarse_level + 1
        field._numint = GridIntegrator(self.coarse, self.integrals)
        field.get_hcore = lambda *_: self._core
        field.get_ovlp = lambda *_: self.overlap
        return field.PCM(self._continuum) if self._continuum else field


def _is_scan(field: Any) -> bool:
    return any(term in _SCAN for term, _ in dft.libxc.parse_xc(field.xc)[1])


def _prune(number: int, radii: np.ndarray, points: int) -> np.ndarray:
    """Prune as PySCF does, but not below 194 points where a d shell has its density.

    With PySCF's 50 to 86 there, turning a quintet changes its energy by 0.2 kcal/mol.
    """
    return dft.gen_grid.nwchem_prune(number, radii, points).clip(194 if number > 20 else 0)


def _coarse_grid(symbol: str) -> tuple[int, int]:
    number = dft.gen_grid.elements_proton(symbol)
    return (20, 50) if number <= 2 else (30, 110) if number <= 18 else (45, 302)
