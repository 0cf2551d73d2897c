"""The Maker for vertical excitations, and what is read from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from pymatgen.core import Molecule

from jobflow_chromo.chem.elements import metal_atoms
from jobflow_chromo.jobs.base import CalculationMaker
from jobflow_chromo.jobs.ground_state import first_point
from jobflow_chromo.schemas.calculation import (
    Excitation,
    ExcitationSettings,
    Request,
    Result,
    Task,
)
from jobflow_chromo.schemas.documents import ExcitedState, Spectrum, TDDFTDoc
from jobflow_chromo.schemas.errors import InputError

# Duan et al., doi:10.1021/jacsau.2c00547.
BRIGHT_STRENGTH = 0.01
VISIBLE_EV = 3.5

MAX_STATES = 500
_SPECTRUM_POINTS = 1000


@dataclass
class TDDFTMaker(CalculationMaker):
    """Vertical excitations by TDDFT, by default with ωB97X-D. A solvent is out of equilibrium.

    Parameters
    ----------
    states
        How many excitations to find.
    tamm_dancoff
        False gives full TDDFT.
    triplets
        Find the triplets of a closed shell in place of its singlets.
    linewidth_ev
        The full width at half maximum of the spectrum's lines.
    """

    task: ClassVar[Task] = "excite"
    document: ClassVar = TDDFTDoc
    default_functional: ClassVar[str] = "wb97x-d"

    name: str = "tddft calculation"
    states: int = 30
    tamm_dancoff: bool = True
    triplets: bool = False
    linewidth_ev: float = 0.2

    @property
    def level_of_theory(self) -> str:
        """The level in words, such as ``tda-wb97x-d/def2-tzvp in water``."""
        return ("tda-" if self.tamm_dancoff else "td-") + super().level_of_theory

    def request(self, molecule: Molecule) -> Request:
        """Describe the calculation on a molecule."""
        if not 1 <= self.states <= MAX_STATES:
            raise InputError(f"{self.states} states were asked for: choose 1 to {MAX_STATES}.")
        if self.linewidth_ev <= 0:
            raise InputError(f"The linewidth is {self.linewidth_ev} eV, but must be positive.")
        if self.triplets and molecule.spin_multiplicity != 1:
            raise InputError("Triplet excitations need a singlet ground state.")
        request = super().request(molecule)
        request.excitations = ExcitationSettings(
            states=self.states,
            tamm_dancoff=self.tamm_dancoff,
            triplets=self.triplets,
            metal_atoms=metal_atoms(request.symbols),
        )
        return request

    def summarize(self, molecule: Molecule, result: Result) -> dict[str, Any]:
        """Return the states, their spectrum and the verdicts on them."""
        states = [characterize(excitation) for excitation in result.excitations]
        bright = [state for state in states if state.oscillator_strength > BRIGHT_STRENGTH]
        brightest = max(bright, key=lambda state: state.oscillator_strength, default=None)
        return first_point(result) | {
            "brightest_ev": brightest and brightest.energy_ev,
            "excitations": states,
            "spectrum": broaden(states, self.linewidth_ev) if states else None,
            **judge(states),
        }


def characterize(excitation: Excitation) -> ExcitedState:
    """Share a state out by where the hole and the electron of each of its NTO pairs lie."""
    weights = np.array(excitation.nto_weights) / sum(excitation.nto_weights)
    hole, electron = np.clip([excitation.hole_metal_shares, excitation.electron_metal_shares], 0, 1)
    return ExcitedState(
        energy_ev=excitation.energy_ev,
        oscillator_strength=excitation.oscillator_strength,
        mlct_fraction=weights @ (hole * (1 - electron)),
        lmct_fraction=weights @ ((1 - hole) * electron),
        mc_fraction=weights @ (hole * electron),
        lc_fraction=weights @ ((1 - hole) * (1 - electron)),
        nto_weights=excitation.nto_weights[:3],
    )


def judge(states: Sequence[ExcitedState]) -> dict[str, bool | None]:
    """Give the first paper's verdict on a lead, and say whether a true MLCT state is behind it.

    A "no" is None, undecided, if the states found end below the edge of the visible.
    """
    visible = [state for state in states if state.energy_ev < VISIBLE_EV]
    bright = [state for state in visible if state.oscillator_strength > BRIGHT_STRENGTH]
    no = False if len(visible) < len(states) else None
    return {
        "verified": any(state.mc_fraction <= 0.5 for state in bright) or no,
        "true_mlct": any(state.mlct_fraction > 0.5 for state in bright) or no,
    }


def broaden(states: Sequence[ExcitedState], linewidth_ev: float) -> Spectrum:
    """Sum Lorentzian lines, from ten widths below the first state to ten above the last."""
    centres = np.array([state.energy_ev for state in states])
    margin, half = 10 * linewidth_ev, linewidth_ev / 2
    grid = np.linspace(max(centres.min() - margin, 0), centres.max() + margin, _SPECTRUM_POINTS)
    lines = half / np.pi / ((grid[:, None] - centres) ** 2 + half**2)
    intensity = lines @ [state.oscillator_strength for state in states]
    return Spectrum(energy_ev=grid.tolist(), intensity_per_ev=intensity.tolist())
