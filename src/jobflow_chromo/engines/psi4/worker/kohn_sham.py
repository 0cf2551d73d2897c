"""Self-consistent solutions of one functional on one state."""

import re
from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import psi4
from psi4 import core

from .functionals import build_functional
from .shapes import Array, Json, Orbitals
from .system import System

LAST_ELEMENT_IN_D2 = 54


@dataclass(frozen=True)
class Precision:
    """A grid, and the thresholds on the energy change and the RMS orbital gradient."""

    radial: int
    spherical: int
    energy_hartree: float
    gradient: float


PRECISIONS = {
    "screen": Precision(50, 194, 1e-5, 2e-5),
    "search": Precision(50, 194, 1e-6, 3e-6),
    "default": Precision(75, 302, 1e-7, 2e-6),
    "tight": Precision(99, 434, 3e-8, 5e-7),
}


@dataclass
class Solution:
    """Where an SCF ended."""

    energy_hartree: float
    orbitals: Orbitals
    levels: list[Array]
    occupied: list[int]
    s_squared: float
    converged: bool

    def frontier(self) -> dict[str, tuple[float, Array]]:
        """Return the energy and coefficients of the HOMO and the LUMO, where they exist."""
        spins = list(zip(self.orbitals, self.levels, self.occupied, strict=True))
        filled = [(e[n - 1], c[:, n - 1]) for c, e, n in spins if n]
        empty = [(e[n], c[:, n]) for c, e, n in spins if n < len(e)]
        edges = ("homo", max, filled), ("lumo", min, empty)
        return {name: pick(some, key=itemgetter(0)) for name, pick, some in edges if some}

    def swapped(self, spin: int, first: int, second: int) -> Orbitals:
        """Return α and β orbitals with two of one spin exchanged."""
        pair = [self.orbitals[0].copy(), self.orbitals[-1].copy()]
        pair[spin][:, [first, second]] = pair[spin][:, [second, first]]
        return pair


class KohnSham:
    """One functional on one state: a Psi4 wavefunction that can start from any orbitals."""

    def __init__(self, system: System, state: Json, name: str, precision: Precision) -> None:
        self.system, self.name, self.precision = system, name, precision
        self.restricted = state["multiplicity"] == 1
        shells = precision.radial * (3 if re.match("(rev)?scan", name) else 1)
        if "b97" in name and system.basis.has_ECP():
            shells = 125  # With 75, ωB97X-D is a millihartree off.
        psi4.set_options(
            {
                "reference": "rks" if self.restricted else "uks",
                "dft_radial_points": shells,
                "dft_spherical_points": precision.spherical,
            },
            verbose=0,
        )
        system.molecule.set_molecular_charge(state["charge"])
        system.molecule.set_multiplicity(state["multiplicity"])
        self.functional, self.dispersion = build_functional(name, self.restricted)
        core.prepare_options_for_module("SCF")
        kind = core.RHF if self.restricted else core.UHF
        self.wfn = wfn = kind(core.Wavefunction(system.molecule, system.basis), self.functional)
        wfn.set_basisset("DF_BASIS_SCF", system.fitting)
        wfn.set_jk(system.coulomb_exchange(self.functional))
        wfn.iteration_energies = []
        if system.request["solvent"]:
            wfn.ddx, wfn.ddx_state = system.solvent, None
        if wfn.V_potential():
            wfn.V_potential().build_collocation_cache(int(0.25 * core.get_memory() / 8))
        wfn.form_H()
        wfn.form_Shalf()
        wfn.force_occpi(core.Dimension([wfn.nbeta()]), core.Dimension([state["multiplicity"] - 1]))
        self.occupied = [wfn.nalpha(), wfn.nbeta()][: 1 if self.restricted else 2]

    def _spins(self, getter: str) -> list[Array]:
        """Return writable views of a quantity of the wavefunction, such as ``C{}``, by spin."""
        return [getattr(self.wfn, getter.format(s))().np for s in "ab"[: len(self.occupied)]]

    def _copy_orbitals(self) -> Orbitals:
        return [c.copy() for c in self._spins("C{}")]

    def _load(self, orbitals: Orbitals) -> None:
        for target, source in zip(self._spins("C{}"), orbitals, strict=False):
            target[:] = source
        self.wfn.form_D()

    def atomic_guess(self) -> Orbitals:
        """Return the spin-pure orbitals of a superposition of atomic densities."""
        wfn = self.wfn
        orbital, fitting = self.system.atom_bases
        wfn.set_sad_basissets(orbital)
        wfn.set_sad_fitting_basissets(fitting)
        wfn.guess()
        # Under a core potential Psi4 puts a late metal's s electrons in its d shell, which lifts
        # the shell so far that the SCF diverges. Scale it to that of the monocation.
        for atom, group in self.system.metal_groups.items():
            if self.system.basis.n_ecp_core(self.system.molecule.label(atom)):
                d = self.system.functions([atom], 2)
                held = 2 * np.trace((wfn.Da().np @ self.system.overlap)[np.ix_(d, d)])
                for c, density in zip(self._spins("C{}"), self._spins("D{}"), strict=True):
                    c[d] *= np.sqrt((group - 1) / held)
                    density[:] = c @ c.T
        wfn.form_G()
        wfn.form_initial_F()
        wfn.form_initial_C()
        wfn.reset_occupation()
        wfn.find_occupation()
        wfn.sad_ = wfn.reset_occ_ = False
        return self._copy_orbitals()

    def cold_start(self) -> Orbitals:
        """Relax the atomic guess a little, since DIIS can go astray in a complex's first steps."""
        guess = self.atomic_guess()
        if self.system.attempt["restricted_guess"] and not self.restricted:
            return guess
        for _ in range(4):
            found = self.minimize(guess, min(8, self.system.attempt["max_scf_cycles"]))
            spins = list(zip(found.orbitals, found.levels, self.occupied, strict=True))
            if all(
                e[:n].max(initial=-np.inf) < e[n:].min(initial=np.inf) + 0.02 for _, e, n in spins
            ):
                break
            guess = [c[:, np.argsort(e)] for c, e, _ in spins]
        return found.orbitals

    def adopt(self, orbitals: Array) -> Array:
        """Fit orthonormal orbitals from a nearby geometry to the space that Psi4 keeps here."""
        kept = np.linalg.eigh(self.system.overlap)
        basis = (kept[1] / np.sqrt(np.abs(kept[0])))[:, -self.wfn.nmo() :]
        return basis @ np.linalg.qr(basis.T @ self.system.overlap @ orbitals, mode="complete")[0]

    def evaluate(self, orbitals: Orbitals) -> float:
        """Build the Fock matrices of some orbitals, and return their energy."""
        wfn, solvation = self.wfn, 0.0
        self._load(orbitals)
        wfn.clear_external_potentials()
        wfn.form_G()
        if self.system.request["solvent"]:
            density = core.Matrix.from_array(wfn.Da().np + wfn.Db().np)
            solvation, field, _ = wfn.ddx.get_solvation_contributions(density)
            wfn.push_back_external_potential(field)
        wfn.form_F()
        energy = wfn.compute_E() + solvation
        core.print_out(f"   Fock build: {energy:.8f}\n")
        return energy

    def _canonical(self, energy: float, converged: bool) -> Solution:
        """Diagonalise the current Fock matrices among occupied and among virtual orbitals."""
        views = self._spins("C{}"), self._spins("F{}"), self._spins("epsilon_{}"), self.occupied
        for c, fock, levels, n in zip(*views, strict=True):
            for block in slice(n), slice(n, None):
                levels[block], rotation = np.linalg.eigh(c[:, block].T @ fock @ c[:, block])
                c[:, block] = c[:, block] @ rotation
        orbitals = self._copy_orbitals()
        alpha, beta = self.occupied[0], self.occupied[-1]
        paired = orbitals[0][:, :alpha].T @ self.system.overlap @ orbitals[-1][:, :beta]
        spin = (alpha - beta) / 2
        s_squared = 0.0 if self.restricted else spin * (spin + 1) + beta - np.sum(paired**2)
        spectra = [e.copy() for e in self._spins("epsilon_{}")]
        return Solution(energy, orbitals, spectra, self.occupied, float(s_squared), converged)

    def iterate(self, guess: Orbitals, cycles: int, hold: bool = False) -> Solution:
        """Run Psi4's DIIS, occupying by energy or, to `hold` a state, by overlap with the guess."""
        wfn = self.wfn
        held = [
            c[:, :n].T @ self.system.overlap for c, n in zip(guess, self.occupied, strict=False)
        ]

        def occupy_by_overlap(*shift: float) -> None:
            type(wfn).form_C(wfn, *shift)
            for c, target in zip(self._spins("C{}"), held, strict=True):
                c[:] = c[:, np.argsort(-np.sum((target @ c) ** 2, axis=0))]

        if hold:
            wfn.form_C = occupy_by_overlap
        damped = self.system.attempt["scf"] == "damped"
        options = {
            "maxiter": cycles,
            "damping_percentage": 30.0 * damped,
            "level_shift": 0.25 * damped,
            # ADIIS seeks the lowest state, not the nearest.
            "scf_initial_accelerator": "none" if hold else "adiis",
        }
        psi4.set_options(options, verbose=0)
        self._load(guess)
        wfn.iteration_, wfn.initialized_diis_manager_ = 0, False
        converged = True
        try:
            wfn.iterations(self.precision.energy_hartree, self.precision.gradient)
        except psi4.SCFConvergenceError:
            converged = False
        finally:
            vars(wfn).pop("form_C", None)
            wfn.diis_manager_ = None
        # The last Fock matrix is extrapolated and perhaps shifted: its eigenvalues won't do.
        return self._canonical(self.evaluate(self._copy_orbitals()), converged)

    def minimize(
        self, guess: Orbitals, cycles: int, precision: Precision | None = None
    ) -> Solution:
        """Descend by quasi-Newton orbital rotations, which can't diverge.

        Unlike Psi4's own second-order solver, this takes meta-GGAs and never steps uphill.
        """
        precision = precision or self.precision
        best = self._canonical(self.evaluate(guess), False)
        orbitals, energy, slope = best.orbitals, best.energy_hartree, self._slope()
        curvature = np.concatenate(
            [
                np.maximum(e[n:] - e[:n, None], 0.1).ravel()
                for e, n in zip(best.levels, self.occupied, strict=True)
            ]
        )
        # Psi4's measure is the RMS over whole matrices, in which each rotation stands twice.
        limit = precision.gradient * self.wfn.nmo() * np.sqrt(len(orbitals) / 2)
        per_radian = 4.0 if self.restricted else 2.0
        history: list[tuple[Array, Array]] = []
        step = None
        for _ in range(cycles):
            if step is None:
                step = -quasi_newton(slope, curvature, history[-30:])
                step *= 0.4 / max(float(np.linalg.norm(step)), 0.4)
            trial = self.rotate(orbitals, step)
            trial_energy, trial_slope = self.evaluate(trial), self._slope()
            if step @ (trial_slope - slope) > 0:
                history.append((step, trial_slope - slope))
            change = trial_energy - energy
            if abs(change) < precision.energy_hartree and np.linalg.norm(trial_slope) < limit:
                return self._canonical(trial_energy, True)
            expected = per_radian * step @ slope
            if change > 0.1 * precision.energy_hartree:
                step = step * np.clip(0.5 * expected / (expected - change), 0.1, 0.5)
                continue
            # Where the surface curves downwards, the model has nothing to say: press on.
            onward = step @ (trial_slope - slope) <= 0 and np.linalg.norm(step) < 0.2
            orbitals, energy, slope = trial, trial_energy, trial_slope
            step = 2 * step if onward else None
        return self._canonical(self.evaluate(orbitals), False)

    def _slope(self) -> Array:
        views = self._spins("C{}"), self._spins("F{}"), self.occupied
        return np.concatenate(
            [(c[:, :n].T @ f @ c[:, n:]).ravel() for c, f, n in zip(*views, strict=True)]
        )

    def rotate(self, orbitals: Orbitals, angles: Array) -> Orbitals:
        """Mix occupied and virtual orbitals by the angles of every such pair, α first."""
        rotated = []
        for c, n in zip(orbitals, self.occupied, strict=True):
            m = c.shape[1] - n
            u, theta, vt = np.linalg.svd(angles[: n * m].reshape(n, m), full_matrices=False)
            angles = angles[n * m :]
            occupied, virtual = c[:, :n] @ u, c[:, n:] @ vt.T
            cos, sin = np.cos(theta) - 1, np.sin(theta)
            shifts = (occupied * cos + virtual * sin) @ u.T, (virtual * cos - occupied * sin) @ vt
            rotated.append(c + np.hstack(shifts))
        return rotated

    def solve(self, guess: Orbitals, hold: bool = False) -> Solution:
        """Converge in the way that the attempt asks for."""
        attempt = self.system.attempt
        if attempt["scf"] == "second_order":
            return self.minimize(guess, attempt["max_scf_cycles"])
        return self.iterate(guess, attempt["max_scf_cycles"], hold or attempt["hold_occupation"])

    def total_energy(self, solution: Solution) -> float | None:
        """Add dispersion and PT2 to the current solution; None if dispersion lacks an element."""
        energy, functional = solution.energy_hartree, self.functional
        if self.dispersion and self.dispersion.engine != "nl":
            # Psi4's D2-type terms read the element from the nuclear charge, which a core potential
            # lowers, and run past the end of their tables without a word.
            molecule = self.system.bare_molecule()
            heaviest = max(map(molecule.Z, range(molecule.natom())))
            if self.dispersion.engine == "libdisp" and heaviest > LAST_ELEMENT_IN_D2:
                return None
            energy += self.dispersion.compute_energy(molecule)
        if functional.is_c_hybrid() and sum(self.occupied) > (not self.restricted):
            self.wfn.set_basisset("DF_BASIS_MP2", self.system.fitting)
            pt2 = core.dfmp2(self.wfn)
            pt2.compute_energy()
            scaled = functional.is_c_scs_hybrid()
            for part, weight in (
                ("OPPOSITE", functional.c_os_alpha() if scaled else functional.c_alpha()),
                ("SAME", functional.c_ss_alpha() if scaled else functional.c_alpha()),
            ):
                energy += weight * pt2.variable(f"MP2 {part}-SPIN CORRELATION ENERGY")
        return energy

    def gradient(self) -> Array:
        """Return the nuclear gradient of the current solution."""
        gradient = core.scfgrad(self.wfn).to_array()
        if self.dispersion:
            gradient += self.dispersion.compute_gradient(self.system.bare_molecule()).np
        return gradient


def quasi_newton(slope: Array, curvature: Array, history: list[tuple[Array, Array]]) -> Array:
    """Apply the L-BFGS inverse Hessian, grown from a diagonal one, to a gradient."""
    if not history:
        return slope / curvature
    step, change = history[-1]
    share = step @ slope / (step @ change)
    rest = quasi_newton(slope - share * change, curvature, history[:-1])
    return rest + step * (share - change @ rest / (step @ change))
