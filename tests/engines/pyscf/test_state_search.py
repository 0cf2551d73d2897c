from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from jobflow_chromo.engines.pyscf.ground_states import GroundStates
from jobflow_chromo.engines.pyscf.solvers import Descent, iterate
from jobflow_chromo.engines.pyscf.state_search import softest_mode
from jobflow_chromo.schemas.calculation import State

KCAL_MOL = 627.5095
WATER = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"


def hexaaqua_iron(lengths):
    """[Fe(H2O)6]2+ in D2h, with those Fe-O lengths along x, y and z."""
    atoms = [("Fe", np.zeros(3))]
    for length, axis, side in zip(lengths, np.eye(3), np.roll(np.eye(3), 1, axis=1), strict=True):
        for sign in (1, -1):
            atoms.append(("O", sign * length * axis))
            atoms += [("H", sign * (length + 0.58) * axis + y * side) for y in (0.78, -0.78)]
    return atoms


def test_the_quintet_is_lower_than_where_a_level_shift_stops_in_any_frame(workspace, answer):
    atoms, state = hexaaqua_iron([2.03, 2.15, 2.25]), State(charge=2, multiplicity=5)
    space = workspace(atoms, (2, 5), basis="lanl2dz")
    found, check = GroundStates(space).reference(state)
    assert check.stable
    assert len(check.guesses) >= 3
    assert found.s_squared(space.overlap) == pytest.approx(6, abs=0.02)

    # The other two t2g orbitals give solutions too, and a shifted SCF stays on either.
    count, field = found.counts[1], space.mean_field("b3lyp", state)
    saddle = iterate(field, found.swapped(1, count - 1, count), 1e-3, 50, level_shift=0.25)
    assert saddle.gradient < 1e-3
    assert (saddle.energy_hartree - found.energy_hartree) * KCAL_MOL > 0.3

    turn = Rotation.from_rotvec([0.3, -1.1, 0.7])
    moved = [(symbol, turn.apply(position) + 3) for symbol, position in reversed(atoms)]
    first, second = (answer(each, (2, 5), basis="lanl2dz").points[0] for each in (atoms, moved))
    assert abs(first.energy_hartree - second.energy_hartree) * KCAL_MOL < 0.1


def test_the_stability_check_sees_a_saddle_that_symmetry_hides(workspace):
    space, state = workspace(WATER, (1, 2)), State(charge=1, multiplicity=2)
    ground, _ = GroundStates(space).reference(state)
    field = space.mean_field("b3lyp", state)
    excited = Descent(field, ground.swapped(1, 3, 4)).run(1e-3, 30)
    assert excited.energy_hartree > ground.energy_hartree + 0.05
    assert excited.overlap_with(ground, space.overlap) < 0.01
    curvature, mode = softest_mode(space, field, excited)
    assert curvature < -0.01
    assert softest_mode(space, field, ground)[0] > 0.01
    escaped = Descent(field, excited.rotated(0.3 * mode)).run(1e-3, 30)
    assert escaped.energy_hartree == pytest.approx(ground.energy_hartree, abs=1e-5)


def test_an_ion_from_its_parents_orbitals_is_the_ion_found_alone(answer):
    # Copper's d orbitals lie below chlorine's p, but relax more.
    atoms = "Cu 0 0 0; Cl 0 0 2.12; Cl 0 0 -2.12"
    _, together = answer(atoms, (-1, 1), (0, 2)).points
    (alone,) = answer(atoms, (0, 2)).points
    assert max(together.state_check.guesses.values()) > together.energy_hartree + 0.003
    assert together.energy_hartree == pytest.approx(alone.energy_hartree, abs=1e-4)


def test_a_held_occupation_stays_above_the_lowest(workspace):
    state = State(charge=1, multiplicity=2)
    states = GroundStates(workspace(WATER, (1, 2), attempt={"hold_occupation": True}))
    ground = states.solve("pbe", state).orbitals
    held = states.solve("pbe", state, ground.swapped(1, 2, 4))
    assert held.point.failure is None
    assert held.point.energy_hartree > ground.energy_hartree + 0.15


def test_no_functional_follows_a_state_that_was_not_found(answer):
    result = answer(
        "C 0 0 0; N 0 0 1.3", (0, 2), functionals=["pbe"], attempt={"max_scf_cycles": 1}
    )
    assert result.points[0].failure.kind == "scf_not_converged"
    assert "b3lyp" in result.points[0].failure.message
    assert list(Path().glob("reference_*")) == []


def test_a_restart_reads_the_reference_instead_of_searching(answer):
    fields = {"functionals": ["b3lyp", "pbe"]}
    result = answer(WATER, (1, 2), **fields)
    expected = result.points.pop()
    # Too few cycles for a search, and the finished point's energy is a mark.
    result.points[0].energy_hartree = 1.0
    kept, again = answer(
        WATER, (1, 2), result=result, attempt={"max_scf_cycles": 6}, **fields
    ).points
    assert kept.energy_hartree == 1.0
    assert again.energy_hartree == pytest.approx(expected.energy_hartree, abs=1e-6)
    assert again.state_check.guesses == expected.state_check.guesses


@pytest.mark.parametrize("hydrogen", ["0.9697 0 0", "0.1 0.2 0.9436"])
def test_a_hole_that_turns_freely_converges_tightly_in_any_frame(answer, hydrogen):
    functionals = ["pbe", "m06-l", "mn15-l", "mn15", "m06", "scan"]
    result = answer(f"O 0 0 0; H {hydrogen}", (0, 2), functionals=functionals, accuracy="tight")
    assert result.failures() == []
    assert result.points[-1].energy_hartree == pytest.approx(-75.69547, abs=1e-4)
