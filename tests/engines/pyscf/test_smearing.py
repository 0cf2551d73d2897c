import numpy as np
import pytest

WATER = "O 0 0 0.1173; H 0 0.7572 -0.4692; H 0 -0.7572 -0.4692"
BOLTZMANN_EV = 8.617333e-5


@pytest.mark.parametrize(("name", "kelvin"), [("pbe", 5000), ("b3lyp", 9000), ("m06-2x", 15800)])
def test_the_temperature_follows_the_share_of_exact_exchange(answer, name, kelvin):
    (point,) = answer(WATER, task="smear", functionals=[name]).points
    homo, lumo = np.array(point.occupations[4:6])
    logit_step = np.log(homo / (1 - homo) * (1 - lumo) / lumo)
    assert (point.lumo_ev - point.homo_ev) / logit_step / BOLTZMANN_EV == pytest.approx(
        kelvin, rel=1e-3
    )


def test_each_spin_keeps_its_electrons_and_damping_shifts_no_level(answer):
    plain, damped = (
        answer("O 0 0 0; H 0 0 0.9697", (0, 2), task="smear", attempt={"scf": scf}).points[0]
        for scf in ("standard", "damped")
    )
    assert np.reshape(plain.occupations, (2, -1)).sum(axis=1) == pytest.approx([5, 4])
    assert damped.occupations == pytest.approx(plain.occupations, abs=1e-4)


def test_too_few_cycles_give_a_failure_and_no_occupations(answer):
    (point,) = answer(WATER, task="smear", attempt={"max_scf_cycles": 1}).points
    assert point.failure.kind == "scf_not_converged"
    assert point.occupations is None
