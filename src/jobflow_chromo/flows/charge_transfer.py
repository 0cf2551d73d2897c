"""What happens when a molecule loses or gains an electron: reorganization, rates and potentials."""

import math
from dataclasses import dataclass
from typing import Any

from jobflow import Flow, Job, Response, job
from pymatgen.core import Molecule
from pymatgen.core.units import Ha_to_eV
from scipy.constants import Boltzmann, e, hbar

from jobflow_chromo.chem.states import ion_of, remake, state_of
from jobflow_chromo.flows.protocol import ProtocolMaker, calculations
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.consensus import difference
from jobflow_chromo.jobs.geometry import Source, first_failure, in_state, rattled, totals
from jobflow_chromo.schemas.calculation import Failure
from jobflow_chromo.schemas.documents import EnergyDoc, MoleculeDoc, RedoxDoc, ReorganizationDoc
from jobflow_chromo.schemas.errors import InputError

ELECTRODES_V = {"SHE": 4.44, "Ag/AgCl": 4.44 + 0.197, "SCE": 4.44 + 0.241, "Fc+/Fc": 4.44 + 0.624}
"""Absolute potentials: IUPAC's for hydrogen, saturated KCl, and ferrocene in acetonitrile."""

_ADDED_ELECTRONS = {"hole": -1, "electron": +1}
_NOISE_EV = 0.002
_RESTARTS = 2


def marcus_rate_per_s(
    coupling_ev: float,
    reorganization_ev: float,
    temperature_k: float = 298.15,
    free_energy_ev: float = 0.0,
) -> float:
    """Return the rate (2π/ħ) V² (4πλkT)^−½ exp(−(ΔG + λ)² / 4λkT) (doi:10.1063/1.1742723)."""
    if reorganization_ev <= 0 or temperature_k <= 0:
        raise InputError("A Marcus rate needs a positive reorganization energy and temperature.")
    width = 4 * reorganization_ev * Boltzmann / e * temperature_k
    density = math.exp(-((free_energy_ev + reorganization_ev) ** 2) / width)
    return 2 * math.pi * e / hbar * coupling_ev**2 * density / math.sqrt(math.pi * width)


@dataclass
class _IonsMaker(ProtocolMaker):
    """A Flow on a relaxed molecule and its relaxed ions."""

    def _relax_all(
        self, jobs: list[Job | Flow], molecule: Source, carriers: list[str]
    ) -> dict[str, Source]:
        if isinstance(molecule, Molecule):
            ions = [ion_of(state_of(molecule), _ADDED_ELECTRONS[name]) for name in carriers]
            for state in (state_of(molecule), *ions):
                self.energy_maker.check(remake(molecule, state))
        relaxed = {"neutral": self.relax(jobs, molecule)}
        jobs.append(start := rattled(relaxed["neutral"]))
        for name in carriers:
            jobs.append(ion := in_state(start.output, start.output, _ADDED_ELECTRONS[name]))
            relaxed[name] = self.relax(jobs, ion.output)
        return relaxed

    def _energy(self, jobs: list[Job | Flow], geometry: Source, state: Source = None) -> Source:
        if state is not None:
            jobs.append(in_state(geometry, state))
            geometry = jobs[-1].output
        jobs.append(self.energy_maker.make(geometry))
        return jobs[-1].output

    def _shared_fields(self, energies: list[EnergyDoc], spent: list[Source]) -> dict[str, Any]:
        return {
            "level": self.level_on_geometries,
            "failure": first_failure(energies),
            "points": [point for energy in energies if energy for point in energy.points],
            **totals(spent),
        }


@dataclass
class ReorganizationMaker(_IonsMaker):
    """The reorganization energy by four points, λ = [E±(q₀) − E±(q±)] + [E₀(q±) − E₀(q₀)].

    An ion may relax into a conformer in which the neutral is lower than in its own. The Flow then
    starts again from there, up to twice, since a negative half would understate λ.

    Parameters
    ----------
    hole, electron
        Which carriers to calculate.
    coupling_ev, temperature_k
        With a coupling, the document has the Marcus rate of self-exchange.
    """

    name: str = "reorganization energy"
    hole: bool = True
    electron: bool = False
    coupling_ev: float | None = None
    temperature_k: float = 298.15

    def check(self) -> None:
        """Raise `InputError` for what can't be done with any molecule."""
        if not (self.hole or self.electron):
            raise InputError("Ask for the hole's reorganization energy, the electron's, or both.")
        if self.temperature_k <= 0:
            raise InputError(f"The temperature is {self.temperature_k} K, but must be positive.")
        super().check()

    def make(self, molecule: Source) -> Flow:
        """Make the Flow."""
        return self._flow(molecule, [])

    def _flow(self, molecule: Source, earlier: list[MoleculeDoc]) -> Flow:
        jobs: list[Job | Flow] = []
        carriers = [name for name in _ADDED_ELECTRONS if getattr(self, name)]
        relaxed = self._relax_all(jobs, molecule, carriers)
        neutral = relaxed.pop("neutral")
        ground = self._energy(jobs, neutral)
        others = {
            name: [
                self._energy(jobs, neutral, state=ion),
                self._energy(jobs, ion),
                self._energy(jobs, ion, state=neutral),
            ]
            for name, ion in relaxed.items()
        }
        last = self.collect(ground, others, calculations(jobs), earlier)
        return Flow([*jobs, last], last.output, self.name)

    @job(config=PASS_FAILURES_ON)
    def collect(
        self,
        neutral: EnergyDoc | None,
        others: dict[str, list[Any]],
        spent: list[Source],
        earlier: list[MoleculeDoc],
    ) -> ReorganizationDoc | Response:
        """Combine the points. If one carrier failed, the other's numbers stand."""
        neutral = neutral or EnergyDoc()
        fields = self._shared_fields(
            [neutral, *(p for ps in others.values() for p in ps)], [*earlier, *spent]
        )
        # Geometries from another level are no minima at this one, so a half may well be negative.
        least = -_NOISE_EV if self.level_on_geometries == self.level_of_theory else -math.inf
        for name, (vertical_ion, ion, strained) in others.items():
            ion_half, neutral_half = _gap_ev(vertical_ion, ion), _gap_ev(strained, neutral)
            if ion_half is None or neutral_half is None:
                continue
            if neutral_half < least and len(earlier) < _RESTARTS:
                cost = totals(spent)
                cost["remedies"].append(f"started again from the conformer of the {name}")
                return Response(replace=self._flow(strained, [*earlier, MoleculeDoc(**cost)]))
            if min(ion_half, neutral_half) < least:
                message = f"A half of the {name}'s λ is negative: a geometry missed its minimum."
                fields["failure"] = Failure(kind="bad_geometry", message=message)
                continue
            total = ion_half + neutral_half
            fields[f"{name}_reorganization_ev"] = total
            fields[f"{name}_ion_half_ev"] = ion_half
            fields[f"{name}_neutral_half_ev"] = neutral_half
            if self.coupling_ev is not None and total > 0:
                rate = marcus_rate_per_s(self.coupling_ev, total, self.temperature_k)
                fields[f"{name}_rate_per_s"] = rate
        return ReorganizationDoc.about(
            neutral.molecule, homo_ev=neutral.homo_ev, lumo_ev=neutral.lumo_ev, **fields
        )


@dataclass
class RedoxMaker(_IonsMaker):
    """Oxidation and reduction potentials: Koopmans', and adiabatic between relaxed states.

    The geometries are those of the gas phase, and the energies those in the solvent.

    Parameters
    ----------
    reference_electrode
        A key of `ELECTRODES_V`, or any name if its potential is given.
    reference_potential_v
        The electrode's absolute potential, in place of the table's.
    """

    name: str = "redox potentials"
    solvent: str | None = "acetonitrile"
    reference_electrode: str = "SHE"
    reference_potential_v: float | None = None

    def check(self) -> None:
        """Raise `InputError` for what can't be done with any molecule."""
        self._reference_v()
        super().check()

    def _reference_v(self) -> float:
        if self.reference_potential_v is not None:
            return self.reference_potential_v
        for name, potential in ELECTRODES_V.items():
            if name.lower() == self.reference_electrode.lower():
                return potential
        known = ", ".join(ELECTRODES_V)
        raise InputError(f"The electrode {self.reference_electrode!r} is not one of {known}.")

    def make(self, molecule: Source) -> Flow:
        """Make the Flow."""
        jobs: list[Job | Flow] = []
        relaxed = self._relax_all(jobs, molecule, list(_ADDED_ELECTRONS))
        energies = [self._energy(jobs, geometry) for geometry in relaxed.values()]
        last = self.collect(energies, calculations(jobs))
        return Flow([*jobs, last], last.output, self.name)

    @job(config=PASS_FAILURES_ON)
    def collect(self, energies: list[EnergyDoc | None], spent: list[Source]) -> RedoxDoc:
        """Refer the energies to the electrode."""
        neutral, cation, anion = (energy or EnergyDoc() for energy in energies)
        zero = self._reference_v()
        return RedoxDoc.about(
            neutral.molecule,
            reference_electrode=self.reference_electrode,
            reference_potential_v=zero,
            koopmans_oxidation_v=difference(-zero, neutral.homo_ev),
            koopmans_reduction_v=difference(-zero, neutral.lumo_ev),
            adiabatic_oxidation_v=difference(_gap_ev(cation, neutral), zero),
            adiabatic_reduction_v=difference(_gap_ev(neutral, anion), zero),
            **self._shared_fields([neutral, cation, anion], spent),
        )


def _gap_ev(upper: EnergyDoc | None, lower: EnergyDoc | None) -> float | None:
    if upper is None or lower is None:
        return None
    return difference(upper.energy_hartree, lower.energy_hartree, Ha_to_eV)
