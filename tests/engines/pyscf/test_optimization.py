import numpy as np
import pytest
from pyscf.data.nist import BOHR

from jobflow_chromo.engines.optimizer import minimize_with_geometric
from jobflow_chromo.engines.xtb.hessian import xtb_hessian

BENT_FORMALDEHYDE = "C 0 0 0; O 0 0 1.28; H 0.2 0.98 -0.5; H 0.1 -0.9 -0.68"


def test_the_xtb_hessian_has_a_bonds_curvature(job):
    made = job("N 0 0 0; N 0 0 1.1", task="optimize")
    hessian = xtb_hessian(made, np.array(made.request.coordinates_angstrom) / BOHR)
    measured = 2295 / 1556.9  # N/m, in atomic units.
    assert hessian[[2, 2], [2, 5]] == pytest.approx([measured, -measured], rel=0.2)


def test_an_element_that_xtb_lacks_leaves_geometrics_own_guess(job):
    made = job("U 0 0 0; O 0 0 1.8", task="optimize")
    assert xtb_hessian(made, np.array(made.request.coordinates_angstrom) / BOHR) is None


def test_a_hessian_saves_steps_and_noise_in_the_energy_adds_none(job):
    made = job(BENT_FORMALDEHYDE, task="optimize")
    start = np.array(made.request.coordinates_angstrom) / BOHR
    first, second = np.triu_indices(4, 1)
    rest = np.linalg.norm(start[first] - start[second], axis=1) * [1.01, 1, 0.99, 1, 1, 0.99]

    def springs(x):
        arms = x[first] - x[second]
        lengths = np.linalg.norm(arms, axis=1)
        slope = np.zeros_like(x)
        np.add.at(slope, first, pull := 2 * arms * (1 - rest / lengths)[:, None])
        np.add.at(slope, second, -pull)
        return np.sum((lengths - rest) ** 2), slope

    def steps(hessian, noise):
        visited = []

        def gradient(x):
            visited.append(x.copy())
            energy, slope = springs(x)
            return energy + noise * (-1) ** len(visited), slope

        assert minimize_with_geometric(made, start, gradient, hessian)
        assert springs(visited[-1])[0] < 1e-6
        return len(visited)

    shifts = 1e-5 * np.eye(12).reshape(12, 4, 3)
    exact = np.array([springs(start + s)[1] - springs(start)[1] for s in shifts]) / 1e-5
    exact = exact.reshape(12, 12)
    assert steps(exact, 3e-6) == steps(exact, 0) < steps(None, 0)
