"""The workspace against stock PySCF."""

import numpy as np
import pytest
from molecules import WATER, run
from pyscf import df, dft, mp

from jobflow_chromo.engines.pyscf.basis import FITTING_BASIS, in_state
from jobflow_chromo.engines.pyscf.experience import Experience
from jobflow_chromo.engines.pyscf.functionals import functional
from jobflow_chromo.engines.pyscf.gradients import nuclear_gradient
from jobflow_chromo.engines.pyscf.ground_states import GroundStates
from jobflow_chromo.engines.pyscf.pt2 import pt2_energies
from jobflow_chromo.jobs.ground_state import DeltaSCFMaker
from jobflow_chromo.schemas.calculation import Solvent
from jobflow_chromo.schemas.levels import CONSENSUS_23

SKEWED_WATER = "O 0 0.1 0.1173; H 0.2 0.7572 -0.4692; H 0 -0.8572 -0.4692"
SINGLET, CATION = (0, 1), (1, 2)
TOLUENE = Solvent(name="toluene", static_dielectric=2.37, optical_dielectric=2.24)
HARTREE_EV = 27.211386


def solve(space):
    return GroundStates(space).solve(space.request.functionals[0], space.request.states[0])


def stock(space):
    request = space.request
    field = dft.KS(in_state(space.mol, request.states[0]), functional(request.functionals[0]).xc)
    field = field.density_fit(FITTING_BASIS).set(conv_tol=1e-10, chkfile=None)
    field.nlcgrids.level = 1
    if space.mol.cart:  # PySCF would make the fitting set Cartesian too.
        auxmol = df.make_auxmol(space.mol, FITTING_BASIS)
        pure = auxmol.cart2sph_coeff()
        raw = df.incore.aux_e2(space.mol, auxmol, aosym="s2ij") @ pure
        factor = np.linalg.cholesky(pure.T @ auxmol.intor("int2c2e") @ pure)
        field.with_df._cderi = np.linalg.solve(factor, raw.T)
    if request.solvent:
        field = field.PCM()
        field.with_solvent.set(method="IEF-PCM", eps=request.solvent.static_dielectric)
    return field.run()


@pytest.mark.parametrize(
    ("name", "state", "solvent"),
    [
        ("hf", CATION, None),
        ("svwn", SINGLET, None),
        ("pbe", SINGLET, TOLUENE),
        ("b3lyp", CATION, None),
        ("m06", CATION, None),
        ("tpss", SINGLET, None),
        ("wb97x", SINGLET, None),
        ("hse06", CATION, None),
    ],
)
def test_energy_orbitals_and_gradient_are_stock_pyscfs(workspace, name, state, solvent):
    space = workspace(SKEWED_WATER, state, task="optimize", functionals=[name], solvent=solvent)
    ours, theirs = solve(space), stock(space)
    assert ours.point.energy_hartree == pytest.approx(theirs.e_tot, abs=1e-5)
    homo = np.asarray(theirs.mo_energy)[theirs.mo_occ > 0].max() * HARTREE_EV
    assert ours.point.homo_ev == pytest.approx(homo, abs=0.003)
    gradient = nuclear_gradient(space, ours.field, ours.orbitals)
    assert gradient == pytest.approx(theirs.nuc_grad_method().kernel(), abs=5e-5)


def test_non_local_correlation_is_included(workspace):
    space = workspace("H 0 0 0; H 0 0 0.74", functionals=["wb97x-v"])
    assert solve(space).point.energy_hartree == pytest.approx(stock(space).e_tot, abs=1e-5)


def test_gradient_with_a_core_potential_is_the_energys_slope(workspace):
    def at(length):
        space = workspace(f"Cu 0 0 0; H 0 0 {length}", task="optimize", accuracy="tight")
        return space, solve(space)

    space, middle = at(1.6)
    shorter, longer = (at(length)[1].point.energy_hartree for length in (1.595, 1.605))
    gradient = nuclear_gradient(space, middle.field, middle.orbitals)
    assert gradient[1, 2] == pytest.approx((longer - shorter) / 0.01 * 0.529177, abs=1e-5)
    assert gradient[1, 2] > 0.01


def test_screening_drops_much_and_changes_nothing(workspace):
    space = workspace(f"{SKEWED_WATER}; F 5 3 0; H 5 3 0.92")
    assert sum(map(len, space.integrals.tensor().partners)) < 0.7 * space.mol.nao**2
    assert solve(space).point.energy_hartree == pytest.approx(stock(space).e_tot, abs=1e-5)


@pytest.mark.parametrize("state", [SINGLET, CATION])
@pytest.mark.parametrize("memory_gb", [4, 1e-3], ids=["at once", "in batches"])
def test_pt2_has_kohn_sham_orbital_energies(workspace, state, memory_gb):
    attempt = {"memory_gb": memory_gb, "scf": "damped"}  # Damping brings a level shift.
    space = workspace(SKEWED_WATER, state, functionals=["b2gpplyp"], attempt=attempt)
    ours = pt2_energies(space, solve(space).orbitals)
    space.mol.max_memory = 1e5
    theirs = stock(space)
    right = theirs.DFMP2().run()
    assert ours == pytest.approx((right.e_corr_os, right.e_corr_ss), abs=2e-5)
    assert abs(mp.MP2(theirs.to_hf()).run().e_corr - sum(ours)) > 0.005


def test_ions_that_are_solved_at_once_get_the_gaps_of_one_thread():
    def gaps(threads):
        attempt = {"attempt": {"threads": threads}}
        level = {"functionals": ["b3lyp", "scan", "wb97x", "dsd-blyp-d3bj"], "basis": "6-31g"}
        return run(DeltaSCFMaker(**level, run_calculation_kwargs=attempt).make(WATER)).gap_ev

    assert gaps(2) == gaps(2) == pytest.approx(gaps(1), abs=1e-3)


@pytest.mark.parametrize(
    ("attempt", "is_kept"),
    [({"threads": 2}, True), ({"memory_gb": 0.403}, True), ({"memory_gb": 0.1}, False)],
    ids=["two threads", "part of the grid kept", "nothing kept"],
)
def test_resources_do_not_change_results(workspace, attempt, is_kept):
    def solved(**fields):
        space = workspace(SKEWED_WATER, task="optimize", functionals=["wb97x"], **fields)
        found = solve(space)
        gradient = nuclear_gradient(space, found.field, found.orbitals)
        return space, [found.point.energy_hartree, *gradient.ravel()]

    _, expected = solved()
    space, numbers = solved(attempt=attempt)
    assert numbers[0] == pytest.approx(expected[0], abs=4e-6)
    assert numbers == pytest.approx(expected, abs=4e-5)
    assert (space.integrals.tensor() is not None) == is_kept
    kept = sum(block.values.nbytes for block in space.fine._blocks if block.values is not None)
    assert kept <= max(space.attempt.memory_gb * 0.75e9 - 3e8, 0)


def test_default_gaps_are_the_tight_ones_in_any_orientation(answer):
    def gaps(atoms, accuracy):
        states = (0, 2), (1, 3), (-1, 1)
        result = answer(atoms, *states, functionals=CONSENSUS_23, accuracy=accuracy)
        assert result.failures() == []
        energies = np.reshape([point.energy_hartree for point in result.points], (3, -1))
        return [-2, 1, 1] @ energies * HARTREE_EV

    # Hydroxyl's hole may turn freely about the bond, which must not count as a change of state.
    skewed = gaps("H 0.3232 0.6465 0.6465; O 0 0 0", "default")
    assert skewed == pytest.approx(gaps("O 0 0 0; H 0 0 0.9697", "tight"), abs=0.01)


@pytest.mark.parametrize(("name", "state"), [("pbe0", SINGLET), ("wb97x", CATION)])
def test_iterating_on_the_leading_exchange_changes_no_energy(workspace, name, state):
    space = workspace(SKEWED_WATER, state, functionals=[name])
    tensor = space.integrals.tensor()
    assert tensor.leading < 0.7 * tensor.size
    assert solve(space).point.energy_hartree == pytest.approx(stock(space).e_tot, abs=1e-5)


def test_earlier_functionals_improve_the_guess_for_the_next(workspace):
    space = workspace(SKEWED_WATER, CATION, functionals=["b3lyp", "pbe", "blyp", "bp86"])
    state, states = space.request.states[0], GroundStates(space)
    reference, *found = (states.solve(name, state).orbitals for name in space.request.functionals)
    naive, taught = (Experience(reference, space.overlap) for _ in range(2))
    for name, orbitals in zip(["pbe", "blyp"], found, strict=False):
        taught.guess(name, space.mean_field(name, state), None)
        taught.learn(name, orbitals)
    misses = [
        each.guess("bp86", space.mean_field("bp86", state), None).angles_to(
            found[-1], space.overlap
        )
        for each in (naive, taught)
    ]
    assert np.linalg.norm(misses[1]) < 0.7 * np.linalg.norm(misses[0])
