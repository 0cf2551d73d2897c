"""The Psi4 worker: answers ``input.json`` in the current folder.

It runs in Psi4's own Python, so it imports nothing of this package and handles the documents of
`jobflow_chromo.schemas.calculation` as plain dictionaries. Given a functional's name as an
argument, it prints that functional's traits instead.
"""

import itertools
import json
import os
import re
import sys
import threading
import time
import traceback
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import psi4
from numpy.typing import NDArray
from psi4 import core
from psi4.driver.p4util import solvers
from psi4.driver.procrouting import dft, proc
from psi4.driver.procrouting.response.scf_products import TDRSCFEngine, TDUSCFEngine
from scipy.spatial.distance import cdist
from scipy.special import erf

Array = NDArray[np.float64]
Json = dict[str, Any]
Orbitals = list[Array]
"""Coefficients, occupied columns first: one matrix for a singlet, else α and β."""
Transition = tuple[Array, Array, Array]
"""The weights, hole orbitals and electron orbitals of an excitation, a row for each pair."""

EV = psi4.constants.hartree2ev
BOHR = psi4.constants.bohr2angstroms
REFERENCE_FUNCTIONAL = "b3lyp"
MIN_OVERLAP = 0.7
"""Below about 1/√2, an occupied orbital lies more outside the reference's space than inside it."""
SAME_STATE_HARTREE = 5e-5
"""A solution must be lower by this much to count as another state."""
UNSTABLE_HARTREE = -5e-4
"""Orbital Hessian eigenvalues above this are the grid's noise along a degeneracy."""
LAST_ELEMENT_IN_D2 = 54
SPELLINGS = {name.replace("-", ""): name for name in dft.functionals}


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
GEOMETRY_CRITERIA = {
    "default": {"energy": 1e-6, "grms": 3e-4, "gmax": 4.5e-4, "drms": 1.2e-3, "dmax": 1.8e-3},
    "tight": {"energy": 1e-7, "grms": 6e-5, "gmax": 1e-4, "drms": 4e-4, "dmax": 6e-4},
}


class CalculationError(Exception):
    """A failure of a known kind."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def classify(error: Exception) -> Json:
    """Return the failure document for an exception."""
    if isinstance(error, CalculationError):
        return {"kind": error.kind, "message": str(error)}
    traceback.print_exception(error)
    core.clean_timers()  # One left running would fail every later point.
    text = " ".join(str(error).split())[:300]
    memory = isinstance(error, MemoryError) or re.search("memory|on core", text, re.I)
    kind = "out_of_memory" if memory else "engine_error"
    return {"kind": kind, "message": f"{type(error).__name__}: {text}"}


class System:
    """One geometry: what all its states and functionals share."""

    def __init__(self, job: Json, coordinates_bohr: Array) -> None:
        self.job, self.request, self.attempt = job, job["request"], job["attempt"]
        self.coordinates_bohr = coordinates_bohr
        self.molecule = self.bare_molecule()
        self.basis = self.build_basis("ORBITAL")
        self.fitting = self.build_basis("FITTING")
        self.integrals = core.MintsHelper(self.basis)
        self.overlap = self.integrals.ao_overlap().to_array()
        self._jk: tuple[float, Any] | None = None

    def bare_molecule(self) -> Any:
        """Build the molecule as it is before a basis lowers its nuclear charges."""
        return core.Molecule.from_arrays(
            elem=self.request["symbols"],
            geom=self.coordinates_bohr,
            units="Bohr",
            fix_com=True,
            fix_orientation=True,
            fix_symmetry="c1",
        )

    def build_basis(self, role: str, atoms: bool = False) -> Any:
        """Build the orbital or the fitting set, which is spherical whatever the other is."""
        texts = self.job["engine_data"][role.lower()]

        def assign(molecule: Any, key: str) -> dict[str, str]:
            for symbol in texts:
                molecule.set_basis_by_symbol(symbol, symbol.lower(), role=key)
            return {symbol.lower(): text for symbol, text in texts.items()}

        orbital = role == "ORBITAL"
        return core.BasisSet.build(
            self.molecule,
            "ORBITAL" if orbital else "DF_BASIS_SCF",
            assign,
            puream=not (orbital and self.job["cartesian"]),
            return_atomlist=atoms,
            quiet=True,
        )

    def coulomb_exchange(self, functional: Any) -> Any:
        """Return the fitted integrals, built again only when the range separation changes."""
        omega = functional.x_omega() if functional.is_x_lrc() else 0.0
        if self._jk is None or (omega and omega != self._jk[0]):
            self._jk = None
            doubles = int(0.6 * core.get_memory() / 8)
            jk = core.JK.build(self.basis, aux=self.fitting, do_wK=bool(omega), memory=doubles)
            jk.set_memory(doubles)
            jk.set_do_wK(bool(omega))
            jk.set_omega(omega)
            jk.initialize()
            self._jk = omega, jk
        jk = self._jk[1]
        jk.set_do_K(functional.is_x_hybrid())
        jk.set_do_wK(bool(omega))
        # It makes room for K and wK only when the number of densities changes, and otherwise writes
        # out of bounds. Nothing else here asks for three.
        jk.C_clear()
        for _ in range(3):
            jk.C_add(core.Matrix(self.basis.nbf(), 1))
        jk.compute()
        jk.C_clear()
        return jk

    @cached_property
    def solvent(self) -> "Continuum":
        """The solvent around this geometry."""
        return Continuum(self)

    @cached_property
    def atom_bases(self) -> tuple[Any, Any]:
        """The orbital and fitting sets atom by atom, for the superposition of atomic densities."""
        return self.build_basis("ORBITAL", atoms=True), self.build_basis("FITTING", atoms=True)

    @cached_property
    def lowdin(self) -> Array:
        """The matrix that takes coefficients to the Löwdin basis of normalised functions."""
        norms = np.sqrt(self.overlap.diagonal())
        return matrix_power(self.overlap / np.outer(norms, norms), 0.5) * norms

    def functions(self, atoms: list[int], angular_momentum: int | None = None) -> list[int]:
        """List the basis functions on some atoms."""
        shells = map(self.basis.shell, map(self.basis.function_to_shell, range(self.basis.nbf())))
        return [
            index
            for index, shell in enumerate(shells)
            if shell.ncenter in atoms and angular_momentum in (None, shell.am)
        ]

    @cached_property
    def metal_groups(self) -> dict[int, int]:
        """The transition metals: each one's atom index and its group in the periodic table."""
        numbers = map(psi4.qcel.periodictable.to_Z, self.request["symbols"])
        return {
            atom: number - core_electrons
            for atom, number in enumerate(numbers)
            for core_electrons in (18, 36, 68)
            if 3 <= number - core_electrons <= 11
        }

    @cached_property
    def metal_d(self) -> list[Array]:
        """For each transition metal, the rows of `lowdin` that are its d functions."""
        return [self.lowdin[self.functions([atom], 2)] for atom in self.metal_groups]


class Continuum:
    """IEF-PCM on a smooth surface (Lange and Herbert, J. Chem. Phys. 133, 244111).

    It takes the place of Psi4's ddX solver, which is another model. Psi4's PCMSolver is this model,
    but on most complexes its tessellation has a Coulomb matrix that isn't positive definite.
    """

    def __init__(self, system: System) -> None:
        self.basis, self.integrals = system.basis, system.integrals
        surface = {k: np.array(v) for k, v in system.job["engine_data"]["surface"].items()}
        self.points, exponents = surface["grid_coords"], surface["charge_exp"]
        charges = [system.molecule.Z(atom) for atom in range(system.molecule.natom())]
        self.nuclear = 1 / cdist(self.points, system.coordinates_bohr) @ charges

        identity = np.eye(len(self.points))
        distance = cdist(self.points, self.points) + identity
        scaled = distance * np.outer(exponents, exponents) / np.hypot(exponents, exponents[:, None])
        single = erf(scaled) / distance
        normals = surface["norm_vec"]
        heights = self.points @ normals.T - np.sum(self.points * normals, axis=1)
        double = single - 2 / np.sqrt(np.pi) * scaled * np.exp(-(scaled**2)) / distance
        double *= heights / distance**2
        own = exponents * np.sqrt(2 / np.pi)
        np.fill_diagonal(single, own / surface["switch_fun"])
        np.fill_diagonal(double, -own / (2 * surface["R_vdw"]))
        double *= surface["area"] / (2 * np.pi)

        def response(constant: float) -> Array:
            f = (constant - 1) / (constant + 1)
            matrix = np.linalg.solve(single - f * double @ single, f * (double - identity))
            return (matrix + matrix.T) / 2

        solvent = system.request["solvent"]
        self.static = response(solvent["static_dielectric"])
        self.optical = response(solvent["optical_dielectric"])

    def _potential(self, density: Array) -> Array:
        return self.integrals.electrostatic_potential_value(
            core.Vector.from_array(np.ones(len(self.points))),
            core.Matrix.from_array(self.points),
            core.Matrix.from_array((density + density.T) / 2),
        ).to_array()

    def _operator(self, charges: Array) -> Any:
        field = core.ExternalPotential()
        for charge, point in zip(charges, self.points, strict=True):
            field.addCharge(charge, *point)
        return field.computePotentialMatrix(self.basis)

    def get_solvation_contributions(self, density: Any, _: None = None) -> tuple[float, Any, None]:
        """Return the energy and the Fock term of a total density, as Psi4's SCF asks for them."""
        potential = self.nuclear + self._potential(density.np)
        charges = self.static @ potential
        return float(charges @ potential / 2), self._operator(charges), None

    def respond(self, density: Any) -> Any:
        """Return the Fock term with which the solvent's electrons answer a transition density."""
        return self._operator(self.optical @ self._potential(np.asarray(density)))


def build_functional(name: str, restricted: bool) -> tuple[Any, Any]:
    """Return a functional and its dispersion correction, wherever its name has its hyphens."""
    name = name if name in dft.functionals else SPELLINGS[name.replace("-", "")]
    return proc.build_functional_and_disp(name, restricted)


def matrix_power(matrix: Array, power: float) -> Array:
    """Raise a positive definite matrix to a power."""
    values, vectors = np.linalg.eigh(matrix)
    return (vectors * np.maximum(values, 1e-14) ** power) @ vectors.T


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
        # Under a core potential, 75 shells leave ωB97X-D a millihartree off; 125 settle it.
        delicate = "b97" in name and system.basis.has_ECP()
        psi4.set_options(
            {
                "reference": "rks" if self.restricted else "uks",
                "dft_radial_points": 125 if delicate else precision.radial,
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
        levels = [e.copy() for e in self._spins("epsilon_{}")]
        return Solution(energy, orbitals, levels, self.occupied, float(s_squared), converged)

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
                step *= min(1.0, 0.4 / max(np.linalg.norm(step), 1e-12))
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


def trial_vectors(model: KohnSham, solution: Solution, engine: Any, count: int) -> list[Any]:
    """Choose the start of a Davidson search so that it skips no root.

    Orbital gaps alone pass over compact excitations such as d–d, so half the pairs are the lowest
    once the electron–hole attraction is counted. A little noise then gives every symmetry a share.
    """
    system, functional = model.system, model.functional
    atoms = range(len(system.coordinates_bohr))
    on_atom = np.eye(len(atoms))[
        [system.basis.function_to_center(i) for i in range(len(system.lowdin))]
    ]
    distances = np.linalg.norm(system.coordinates_bohr - system.coordinates_bohr[:, None], axis=2)
    repulsion = 1 / np.hypot(distances, 1.4)
    exchange = functional.x_alpha() + functional.x_beta() / 3
    gaps, attractions = [], []
    for c, e, n in zip(solution.orbitals, solution.levels, solution.occupied, strict=True):
        charges = on_atom.T @ (system.lowdin @ c) ** 2
        gaps.append(e[n:] - e[:n, None])
        attractions.append(charges[:, :n].T @ repulsion @ charges[:, n:])
    gap, attraction = (np.concatenate(part, axis=None) for part in (gaps, attractions))
    ranks = np.column_stack([np.argsort(gap - exchange * attraction), np.argsort(gap)])
    pairs = list(dict.fromkeys(ranks.flat))[:count]
    noise = np.random.default_rng(0).normal(size=(len(gap), len(pairs))) / (0.1 + gap[:, None] ** 2)
    columns = 0.03 * noise / np.linalg.norm(noise, axis=0)
    columns[pairs, range(len(pairs))] = 1.0
    vectors = []
    for column in np.linalg.qr(columns)[0].T:
        vector = engine.new_vector()
        for block, part in zip(blocks(vector), np.split(column, [gaps[0].size]), strict=False):
            block[:] = part.reshape(block.shape)
        vectors.append(vector)
    return vectors


def blocks(vector: Any) -> list[Array]:
    """View a response vector as an occupied × virtual matrix for each spin."""
    return [part.np for part in vector] if isinstance(vector, list) else [vector.np]


def downhill(model: KohnSham, solution: Solution) -> Array | None:
    """Return the rotation along which an open-shell solution is unstable, if there is one."""
    model.evaluate(solution.orbitals)
    engine = TDUSCFEngine(model.wfn, ptype="hess")
    guess = trial_vectors(model, solution, engine, 6)
    if not guess:
        return None
    roots = solvers.davidson_solver(
        engine, guess, nroot=min(2, len(guess)), r_convergence=5e-3, maxiter=20, verbose=0
    )
    if roots["eigvals"][0] > UNSTABLE_HARTREE:
        return None
    return np.concatenate(blocks(roots["eigvecs"][0][0]), axis=None)


def d_orbitals(system: System, solution: Solution, rows: Array, spin: int) -> tuple[Solution, list]:
    """Gather a metal's d shell, which canonical orbitals spread widely, into five orbitals.

    Returns the same determinant in those orbitals, and their indices.
    """
    spin = min(spin, len(solution.orbitals) - 1)
    c, e, n = solution.orbitals[spin].copy(), solution.levels[spin].copy(), solution.occupied[spin]
    frontier = e[max(n - 1, 0)]
    windows = np.flatnonzero(e[:n] > frontier - 0.7), n + np.flatnonzero(e[n:] < frontier + 0.6)
    spaces = [np.linalg.eigh((rows @ c[:, w]).T @ rows @ c[:, w]) for w in windows]
    least = max(0.2, min(sorted(np.concatenate([s[0] for s in spaces]))[-5:]))
    found = []
    for window, (shares, rotation) in zip(windows, spaces, strict=True):
        d = shares >= least
        fock = rotation.T * e[window] @ rotation
        rotation[:, d] = rotation[:, d] @ np.linalg.eigh(fock[np.ix_(d, d)])[1]
        c[:, window] = c[:, window] @ rotation
        found += window[d].tolist()
    orbitals = [c if s == spin else other for s, other in enumerate(solution.orbitals)]
    return Solution(**vars(solution) | {"orbitals": orbitals}), found


def ionized_guesses(model: KohnSham, parent: Solution) -> Iterator[tuple[str, Orbitals]]:
    """Take one electron from a parent state, or give it one: in frontier and in d orbitals."""
    before = parent.occupied[0], parent.occupied[-1]
    changes = [now - then for now, then in zip(model.occupied, before, strict=True)]
    if sorted(map(abs, changes)) != [0, 1]:
        return
    spin = 0 if changes[0] else 1
    added = changes[spin] > 0
    edge, direction = (before[spin], 1) if added else (before[spin] - 1, -1)
    levels = parent.levels[-spin]
    for depth in range(3):
        index = edge + direction * depth
        if 0 <= index < len(levels) and abs(levels[index] - levels[edge]) < 0.06:
            name = f"LUMO+{depth}" if added else f"HOMO-{depth}"
            yield (
                f"electron in {name}" if added else f"hole in {name}",
                parent.swapped(spin, edge, index),
            )
    for metal, rows in enumerate(model.system.metal_d, 1):
        local, shell = d_orbitals(model.system, parent, rows, spin)
        usable = [i for i in shell if (i >= before[spin]) == added]
        if usable:
            name = f"{'electron' if added else 'hole'} on metal {metal}"
            yield name, local.swapped(spin, edge, usable[0 if added else -1])


def promoted_guesses(model: KohnSham, solution: Solution) -> list[tuple[str, Orbitals]]:
    """Return the other occupations, one electron away, that are lowest before they relax."""
    guesses = {}
    for spin, label in enumerate(("alpha", "beta")):
        n, levels = solution.occupied[spin], solution.levels[spin]
        for below, above in (0, 0), (1, 0):
            if below < n < len(levels) - above:
                name = f"{label} HOMO-{below} to LUMO+{above}"
                guesses[name] = solution.swapped(spin, n - 1 - below, n + above)
        for metal, rows in enumerate(model.system.metal_d, 1):
            local, shell = d_orbitals(model.system, solution, rows, spin)
            for (k, i), (m, a) in itertools.combinations(enumerate(shell, 1), 2):
                if i < n <= a:
                    guesses[f"{label} d{k} to d{m} on metal {metal}"] = local.swapped(spin, i, a)
    rises = {name: model.evaluate(g) - solution.energy_hartree for name, g in guesses.items()}
    chosen: list[str] = []
    for name in sorted(rises, key=rises.__getitem__):
        alike = (least_overlap(model, guesses[name], guesses[other]) > 0.9 for other in chosen)
        if rises[name] < 0.07 and not any(alike):
            chosen.append(name)
    return [(name, guesses[name]) for name in chosen[:3]]


def least_overlap(model: KohnSham, first: Orbitals, second: Orbitals) -> float:
    """Return the least singular value of the overlap between two sets of occupied orbitals."""
    return min(
        float(np.linalg.svd(a[:, :n].T @ model.system.overlap @ b[:, :n], compute_uv=False)[-1])
        for a, b, n in zip(first, second, model.occupied, strict=False)
        if n
    )


def find_lowest_state(model: KohnSham, starts: list[tuple[str, Orbitals]]) -> tuple[Solution, Json]:
    """Relax several occupations of an open shell, then leave any saddle that the lowest sits on."""
    attempt, guesses = model.system.attempt, {}
    cycles = attempt["max_scf_cycles"]
    spin = (model.occupied[0] - model.occupied[1]) / 2

    def improve(best: Solution | None, name: str, guess: Orbitals) -> Solution:
        found = model.minimize(guess, cycles, PRECISIONS["screen"])
        guesses[name] = found.energy_hartree if found.converged else None
        if best is None:
            return found
        if attempt["restricted_guess"]:
            impure = [s.s_squared - spin * (spin + 1) > 1 for s in (found, best)]
            if impure[0] != impure[1]:
                return best if impure[0] else found
        return found if found.energy_hartree < best.energy_hartree - SAME_STATE_HARTREE else best

    best = improve(None, *starts[0])
    for start in starts[1:]:
        best = improve(best, *start)
    for round_ in range(1, 4):
        before = best
        for name, guess in promoted_guesses(model, before):
            best = improve(best, name if round_ == 1 else f"{name}, round {round_}", guess)
        if best.energy_hartree > before.energy_hartree - 2e-3:
            break
    for round_ in itertools.count(1):
        before = best = model.minimize(best.orbitals, cycles)
        direction = downhill(model, best) if best.converged else None
        if direction is not None and round_ < 5:
            guess = model.rotate(best.orbitals, 0.4 * direction)
            best = improve(best, f"instability {round_} followed", guess)
        if best is before:
            break
    return best, {"guesses": guesses, "stable": direction is None if best.converged else None}


def find_reference(
    system: System, state: Json, parent: Solution | None, known: Orbitals | None = None
) -> tuple[Solution, Json]:
    """Find a state at B3LYP on a coarse grid, from a `parent` state's orbitals or `known` ones."""
    model = KohnSham(system, state, REFERENCE_FUNCTIONAL, PRECISIONS["search"])
    if model.restricted:
        return model.solve(known or model.cold_start()), {"guesses": {}, "stable": None}
    starts = [("carried along", known)] if known else []
    if parent:
        starts += ionized_guesses(model, parent)
    if not starts or (system.metal_d and not known):
        starts.append(("atomic densities", model.cold_start()))
    return find_lowest_state(model, starts)


def write_cubes(
    model: KohnSham, solution: Solution, transitions: Sequence[Transition]
) -> list[str]:
    """Save each transition's leading pair of orbitals or, without any, the HOMO and the LUMO."""
    columns = {}
    for number, (_, holes, electrons) in enumerate(transitions, 1):
        columns |= {f"nto_{number}_hole": holes[0], f"nto_{number}_electron": electrons[0]}
    columns = columns or {name: orbital for name, (_, orbital) in solution.frontier().items()}
    writer = core.CubeProperties(model.wfn)
    for stem, column in columns.items():
        writer.compute_orbitals(core.Matrix.from_array(column[:, None]), [0], ["x"], "draft")
        next(Path().glob("draft*.cube")).replace(f"{stem}.cube")
    return [f"{stem}.cube" for stem in columns]


def write_moldens(model: KohnSham, transitions: Sequence[Transition]) -> list[str]:
    """Save the orbitals, then each transition's: a hole's energy is minus its weight."""
    wfn, names = model.wfn, ["orbitals.molden"]
    wfn.write_molden(names[0], do_virtual=True)
    # Psi4 writes only whole wavefunctions, but its writer needs little of one.
    for number, (weights, holes, electrons) in enumerate(transitions, 1):
        names.append(f"nto_{number}.molden")
        columns = core.Matrix.from_array(np.vstack([holes, electrons]).T)
        levels = core.Vector.from_array(np.concatenate([-weights, weights]))
        halves = core.Vector.from_array(abs(levels.np) / 2)
        parts = {"nmopi": columns.coldim(), "same_a_b_orbs": True, "same_a_b_dens": True}
        for spin in "ab":
            parts |= {f"C{spin}": columns, f"epsilon_{spin}": levels, f"occupation_{spin}": halves}
        shared = "basisset", "molecule", "aotoso", "mintshelper", "nirrep", "nso"
        getters = {name: getattr(wfn, name) for name in shared}
        getters |= {name: lambda value=value: value for name, value in parts.items()}
        core.Wavefunction.write_molden(SimpleNamespace(**getters), names[-1], do_virtual=True)
    return names


class Run:
    """One run of the worker: the job, its result so far, and the three tasks."""

    def __init__(self, job: Json) -> None:
        self.job, self.request, self.attempt = job, job["request"], job["attempt"]
        self.precision = PRECISIONS[self.request["accuracy"]]
        output = Path("output.json")
        self.result = json.loads(output.read_bytes()) if output.exists() else {}
        kept = [point for point in self.result.get("points", []) if not point["failure"]]
        version = f"Psi4 {psi4.__version__}"
        self.result |= {"finished": False, "failure": None, "points": kept, "version": version}
        start = self.result.get("coordinates_angstrom") or self.request["coordinates_angstrom"]
        self.start_bohr = np.array(start) / BOHR

    def save(self) -> None:
        """Replace ``output.json`` atomically."""
        draft = Path("output.json.part")
        draft.write_text(json.dumps(self.result))
        draft.replace("output.json")

    def reference(
        self, system: System, state: Json, parent: Solution | None = None
    ) -> tuple[Solution, Json]:
        """Return a state's B3LYP solution, saved so that a restart holds to the same one."""
        path = Path(f"state_{state['charge']}_{state['multiplicity']}.npz")
        key = json.dumps([self.attempt["restricted_guess"], system.coordinates_bohr.tolist()])
        if path.exists():
            with np.load(path) as saved:
                if saved["key"] == key:
                    scalars, check = json.loads(str(saved["notes"]))
                    arrays = {name: list(saved[name]) for name in ("orbitals", "levels")}
                    return Solution(**scalars | arrays), check
        solution, check = find_reference(system, state, parent)
        if not solution.converged:
            message = f"The search for the {REFERENCE_FUNCTIONAL} state did not converge."
            raise CalculationError("scf_not_converged", message)
        scalars = dict(vars(solution))
        arrays = {name: scalars.pop(name) for name in ("orbitals", "levels")}
        np.savez("draft.npz", key=key, notes=json.dumps([scalars, check]), **arrays)
        Path("draft.npz").replace(path)
        return solution, check

    def converge(
        self, model: KohnSham, guess: Orbitals | None, check: Json | None, point: Json
    ) -> Solution:
        """Fill in a point. With a state check, hold it to the state of the guess."""
        start, hold = guess, check is not None
        if self.request["accuracy"] == "tight":
            # Most cycles can be spent on a grid with under a quarter of the points.
            rough = KohnSham(model.system, point["state"], model.name, PRECISIONS["search"])
            start = rough.solve(guess or rough.cold_start(), hold).orbitals
            del rough
        solution = model.solve(start or model.cold_start(), hold)
        if check is not None and guess:
            overlap = least_overlap(model, solution.orbitals, guess)
            point["state_check"] = check | {"reference_overlap": overlap}
            if solution.converged and overlap < MIN_OVERLAP:
                message = f"{model.name} left B3LYP's state: their overlap is {overlap:.2f}."
                raise CalculationError("wrong_state", message)
        if not solution.converged:
            cycles = self.attempt["max_scf_cycles"]
            message = f"The {model.name} SCF had not converged after {cycles} cycles."
            raise CalculationError("scf_not_converged", message)
        point |= {f"{name}_ev": level * EV for name, (level, _) in solution.frontier().items()}
        point |= {"energy_hartree": model.total_energy(solution), "s_squared": solution.s_squared}
        return solution

    def new_point(self, state: Json, functional: str) -> Json:
        """Return a point without numbers."""
        return {"functional": functional, "state": state, "failure": None}

    def start(self, system: System, state: Json) -> tuple[Orbitals | None, Json | None]:
        """Return the orbitals that a state starts from, and the record of how they were found."""
        if not self.request["state_control"]:
            return None, None
        first, parent = self.request["states"][0], None
        if (
            state != first
            and state["multiplicity"] > 1
            and abs(state["charge"] - first["charge"]) == 1
        ):
            with suppress(CalculationError):
                parent = self.reference(system, first)[0]
        solution, check = self.reference(system, state, parent)
        return solution.orbitals, check

    def save_orbitals(
        self, model: KohnSham, solution: Solution, transitions: Sequence[Transition] = ()
    ) -> None:
        """Write the orbital files that were asked for."""
        files = self.result["files"] = []
        if "cube" in self.request["orbital_files"]:
            files += write_cubes(model, solution, transitions)
        if "molden" in self.request["orbital_files"]:
            files += write_moldens(model, transitions)

    def energy(self) -> None:
        """Compute every functional on every state that an earlier run has not."""
        system, points = System(self.job, self.start_bohr), self.result["points"]
        states, functionals = self.request["states"], self.request["functionals"]
        wanted = [(state, functional) for state in states for functional in functionals]
        starts: dict[int, Any] = {}
        for state, functional in wanted:
            if any((p["state"], p["functional"]) == (state, functional) for p in points):
                continue
            point = self.new_point(state, functional)
            try:
                key = states.index(state)
                if key not in starts:
                    try:
                        starts[key] = self.start(system, state)
                    except CalculationError as error:
                        starts[key] = error
                if isinstance(starts[key], Exception):
                    raise starts[key]
                model = KohnSham(system, state, functional, self.precision)
                solution = self.converge(model, *starts[key], point)
                if (state, functional) == wanted[0]:
                    self.save_orbitals(model, solution)
                del model
            except Exception as error:
                point["failure"] = classify(error)
            points.append(point)
            points.sort(key=lambda p: wanted.index((p["state"], p["functional"])))
            self.save()

    def optimize(self) -> None:
        """Relax the geometry, and go on from there if a lower state has appeared at the end."""
        from geometric import engine, errors, internal, molecule, params
        from geometric.optimize import Optimize

        (state,), (functional,) = self.request["states"], self.request["functionals"]
        attempt, result, began = self.attempt, self.result, time.monotonic()
        result["points"] = []
        system = System(self.job, self.start_bohr)
        orbitals, check = self.start(system, state)
        point = self.new_point(state, functional)
        steps, last = 0, {}

        def gradient(coordinates_bohr: Array) -> Json:
            nonlocal system, orbitals, steps
            # The first call is at the start, so a run makes headway only with its second.
            if steps > attempt["max_optimization_steps"]:
                raise errors.GeomOptNotConvergedError
            if steps > 1 and time.monotonic() - began > (attempt["wall_time_s"] or np.inf):
                message = f"The optimisation ran out of its {attempt['wall_time_s']:g} s."
                raise CalculationError("out_of_time", message)
            last.clear()
            lowdin = system.lowdin
            system = System(self.job, coordinates_bohr.reshape(-1, 3).copy())
            model = KohnSham(system, state, functional, self.precision)
            if orbitals:
                orbitals = [
                    model.adopt(np.linalg.solve(system.lowdin, lowdin @ c)) for c in orbitals
                ]
            # The state may change smoothly along the way, so only the first step is held to it.
            solution = self.converge(model, orbitals, None if steps else check, point)
            orbitals = solution.orbitals
            last.update(model=model, solution=solution)
            slope = model.gradient()
            result["coordinates_angstrom"] = (system.coordinates_bohr * BOHR).tolist()
            result["optimization_steps"] = result.get("optimization_steps", 0) + (steps > 0)
            steps += 1
            self.save()
            return {"energy": point["energy_hartree"], "gradient": slope.ravel()}

        class Surface(engine.Engine):
            def calc(self, coords: Array, *_: Any, **__: Any) -> Json:
                return gradient(coords)

        def relax(start: Array) -> None:
            atoms = molecule.Molecule()
            atoms.elem, atoms.xyzs = self.request["symbols"], [start * BOHR]
            atoms.build_topology()
            if attempt["coordinate_system"] == "tric":
                coordinates = internal.DelocalizedInternalCoordinates(atoms, build=True)
            else:
                coordinates = internal.CartesianCoordinates(atoms)
            criteria = GEOMETRY_CRITERIA[self.request["accuracy"]]
            options = params.OptParams(
                trust=attempt["trust_radius_angstrom"],
                tmax=3 * attempt["trust_radius_angstrom"],
                maxiter=attempt["max_optimization_steps"],
                subfrctor=2,
                **{f"convergence_{name}": limit for name, limit in criteria.items()},
            )
            try:
                Optimize(start.flatten(), atoms, coordinates, Surface(atoms), ".", options)
            except (errors.GeomOptNotConvergedError, errors.GeomOptStructureError):
                message = f"The geometry had not converged after {steps - 1} steps."
                raise CalculationError("optimization_not_converged", message) from None

        while True:
            (relax if len(self.start_bohr) > 1 else gradient)(system.coordinates_bohr)
            self.save_orbitals(last["model"], last["solution"])
            if check is None or state["multiplicity"] == 1:
                break
            lowest, check = find_reference(system, state, None, orbitals)
            overlap = least_overlap(last["model"], orbitals, lowest.orbitals)
            point["state_check"] = check | {"reference_overlap": overlap}
            carried = check["guesses"]["carried along"] or np.inf
            if overlap > MIN_OVERLAP or lowest.energy_hartree > carried - 10 * SAME_STATE_HARTREE:
                break
            orbitals = lowest.orbitals
        result["points"] = [point]

    def excite(self) -> None:
        """Find the lowest excited states, and their natural transition orbitals."""
        (state,), (functional,) = self.request["states"], self.request["functionals"]
        system, point = System(self.job, self.start_bohr), self.new_point(state, functional)
        self.result["points"] = []
        start = self.start(system, state)
        model = KohnSham(system, state, functional, self.precision)
        solution = self.converge(model, *start, point)
        self.result["points"] = [point]
        self.save()
        self.result["excitations"], transitions = find_excitations(model, solution)
        self.save_orbitals(model, solution, transitions)


def add_solvent_response(model: KohnSham, solution: Solution) -> None:
    """Let the solvent's electrons, but not its nuclei, respond to each transition density."""
    wfn, solvent = model.wfn, model.system.solvent
    if model.restricted:
        wfn.set_external_cpscf_perturbation("PCM", solvent.respond)
        return

    # For an open shell that hook gives wrong energies: both spins must feel the total density.
    def products(vectors: list[Any], *options: Any) -> list[Any]:
        matrices = core.UHF.twoel_Hx(wfn, vectors, *options)
        stride = 2 * len(matrices) // len(vectors)
        for k in range(len(vectors) // 2):
            spins = zip(solution.orbitals, vectors[2 * k :], solution.occupied, strict=False)
            density = -sum(c[:, :n] @ x.np @ c[:, n:].T for c, x, n in spins)
            field = solvent.respond(density)
            for coulomb in matrices[stride * k : stride * k + 2]:
                coulomb.add(field)
        return matrices

    wfn.twoel_Hx = products


def find_excitations(model: KohnSham, solution: Solution) -> tuple[list[Json], list[Transition]]:
    """Return the excitations, and their natural transition orbitals."""
    system, attempt = model.system, model.system.attempt
    defaults = {"states": 30, "tamm_dancoff": True, "triplets": False, "metal_atoms": []}
    settings = system.request["excitations"] or defaults
    kind = "tda" if settings["tamm_dancoff"] else "rpa"
    if model.restricted:
        engine = TDRSCFEngine(model.wfn, ptype=kind, triplet=settings["triplets"])
    else:
        engine = TDUSCFEngine(model.wfn, ptype=kind)
    if system.request["solvent"] and not settings["triplets"]:
        add_solvent_response(model, solution)
    roots = settings["states"] + max(3, settings["states"] // 5) + attempt["extra_roots"]
    guess = trial_vectors(model, solution, engine, 2 * roots + 4)
    solver = solvers.davidson_solver if kind == "tda" else solvers.hamiltonian_solver
    found = solver(
        engine,
        guess,
        nroot=min(roots, len(guess)),
        r_convergence=1e-4 if system.request["accuracy"] == "tight" else 5e-4,
        max_ss_size=40 * roots,
        maxiter=attempt["max_davidson_cycles"],
        verbose=0,
    )
    if not found["stats"][-1]["done"]:
        message = f"TDDFT had not converged after {attempt['max_davidson_cycles']} cycles."
        raise CalculationError("tddft_not_converged", message)

    metal = system.lowdin[system.functions(settings["metal_atoms"])]
    dipoles = system.integrals.so_dipole()
    excitations, transitions = [], []
    lowest = found["eigvals"][: settings["states"]]
    for energy, (right, left) in zip(lowest, found["eigvecs"], strict=False):
        pairs = []
        spins = blocks(right), blocks(left), solution.orbitals, solution.occupied
        for plus, minus, c, n in zip(*spins, strict=True):
            holes, values, electrons = np.linalg.svd(plus + minus, full_matrices=False)
            pairs += zip(values**2, (c[:, :n] @ holes).T, electrons @ c[:, n:].T, strict=True)
        pairs.sort(key=lambda pair: -pair[0])
        least = 1e-4 * sum(pair[0] for pair in pairs)
        kept = [pair for pair in pairs if pair[0] > least]
        weights, holes, electrons = map(np.array, zip(*kept, strict=True))
        weights /= weights.sum()
        excitations.append(
            {
                "energy_ev": energy * EV,
                "oscillator_strength": 2 / 3 * energy * np.sum(engine.residue(right, dipoles) ** 2),
                "nto_weights": weights.tolist(),
                "hole_metal_shares": np.sum((metal @ holes.T) ** 2, axis=0).tolist(),
                "electron_metal_shares": np.sum((metal @ electrons.T) ** 2, axis=0).tolist(),
            }
        )
        transitions.append((weights, holes, electrons))
    return excitations, transitions


def functional_traits(name: str) -> list[str]:
    """List what limits the use of a functional."""
    if name.replace("-", "") not in SPELLINGS:
        return ["unknown"]
    try:
        functional, dispersion = build_functional(name, True)
        if dispersion and dispersion.engine != "nl":
            dispersion.compute_energy(psi4.geometry("H 0 0 0\nH 0 0 1"))
    except Exception:
        return ["incomplete"]
    traits = {
        "meta": functional.is_meta(),
        "pt2": functional.is_c_hybrid(),
        "vv10": functional.needs_vv10(),
        "d2": dispersion and dispersion.engine == "libdisp",
    }
    return [trait for trait, present in traits.items() if present]


def exit_with_parent(parent: int) -> None:
    """End this process once its parent has gone."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def main() -> None:
    """Answer the request in the current folder."""
    core.set_output_file("psi4.log", False)
    if len(sys.argv) > 1:
        print(json.dumps(functional_traits(sys.argv[1])))
        return
    threading.Thread(target=exit_with_parent, args=(os.getppid(),), daemon=True).start()
    run = Run(json.loads(Path("input.json").read_bytes()))
    try:
        core.IOManager.shared_object().set_default_path(str(Path.cwd()))
        core.set_num_threads(run.attempt["threads"], quiet=True)
        core.set_memory_bytes(int(run.attempt["memory_gb"] * 1e9), quiet=True)
        options = {
            "scf_type": "df",
            "guess": "sad",
            # Even "robust" pruning is too coarse for a d shell: it costs a splitting 0.1 kcal/mol.
            "dft_pruning_scheme": "none",
            "freeze_core": False,
            "level_shift_cutoff": 1e-4,
            "damping_convergence": 1e-4,
            "ddx": bool(run.request["solvent"]),
        }
        psi4.set_options(options, verbose=0)
        getattr(run, run.request["task"])()
    except Exception as error:
        run.result["failure"] = classify(error)
    run.result["finished"] = True
    run.save()


if __name__ == "__main__":
    main()
