"""The energy between a low-spin and a high-spin state."""

from dataclasses import dataclass

from jobflow import Flow, Job, job
from pymatgen.core import Molecule
from qcelemental import constants

from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.elements import metal_atoms, parse_metal
from jobflow_chromo.chem.states import remake, state_of
from jobflow_chromo.flows.protocol import ProtocolMaker, calculations
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.consensus import difference, mean_and_spread, verdict
from jobflow_chromo.jobs.geometry import (
    Source,
    as_document,
    first_failure,
    geometry_of,
    rattled,
    totals,
)
from jobflow_chromo.jobs.ground_state import EnergyMaker
from jobflow_chromo.jobs.theory import ConsensusMaker
from jobflow_chromo.schemas.calculation import Failure, State
from jobflow_chromo.schemas.documents import CalculationDoc, MoleculeDoc, SpinSplittingDoc
from jobflow_chromo.schemas.errors import InputError

# The low and the high multiplicity of an octahedral ion, by its number of d electrons.
_SPIN_PAIRS = {2: (1, 3), 3: (2, 4), 4: (3, 5), 5: (2, 6), 6: (1, 5), 7: (2, 4), 8: (1, 3)}


@dataclass
class SpinSplittingMaker(ConsensusMaker, ProtocolMaker):
    """The adiabatic spin splitting, high − low, and the functionals' vote on the ground state.

    Each state is optimised with `functional`, and `functionals` are compared on those geometries.

    Parameters
    ----------
    low_spin_multiplicity, high_spin_multiplicity
        By default the pair that `spin_pair` gives.
    """

    name: str = "spin splitting"
    low_spin_multiplicity: int | None = None
    high_spin_multiplicity: int | None = None

    @property
    def energy_maker(self) -> EnergyMaker:
        """The Maker of the single points."""
        return self.derive(EnergyMaker, functionals=self.functionals)

    def make(self, molecule: Source, high_spin: Source = None) -> Flow:
        """Make the Flow. Given a second, high-spin geometry, it optimises neither."""
        if isinstance(molecule, Molecule):
            other = high_spin if isinstance(high_spin, Molecule) else molecule
            for start in self._starts(molecule, other):
                self.energy_maker.check(start)
        starts = self.assign_spins(molecule, molecule if high_spin is None else high_spin)
        jobs: list[Job | Flow] = [starts]
        low, high = starts.output[0], starts.output[1]
        if high_spin is None:
            jobs.append(shaken := rattled(high))
            low, high = self.relax(jobs, low), self.relax(jobs, shaken.output)
        jobs += (energies := [self.energy_maker.make(low), self.energy_maker.make(high)])
        spent = calculations(jobs)
        last = self.collect(energies[0].output, energies[1].output, spent, high_spin is None)
        return Flow([*jobs, last], last.output, self.name)

    def _starts(self, low: Molecule, high: Molecule) -> tuple[Molecule, Molecule]:
        if low.composition != high.composition:
            raise InputError(f"The geometries differ: {low.formula} and {high.formula}.")
        own = state_of(high).multiplicity
        stated = own if own > low.spin_multiplicity else None
        pair = spin_pair(low, self.low_spin_multiplicity, self.high_spin_multiplicity or stated)
        states = [State(charge=state_of(low).charge, multiplicity=spin) for spin in pair]
        return remake(low, states[0]), remake(high, states[1])

    @job(config=PASS_FAILURES_ON)
    def assign_spins(self, low: Source, high: Source) -> list[MoleculeDoc]:
        """Give the two geometries their multiplicities."""
        first, second = geometry_of(low), geometry_of(high)
        if isinstance(first, Failure) or isinstance(second, Failure):
            return [MoleculeDoc(failure=first_failure([low, high]))] * 2
        try:
            return [as_document(start) for start in self._starts(first, second)]
        except InputError as error:
            return [as_document(Failure(kind="bad_input", message=str(error)))] * 2

    @job(config=PASS_FAILURES_ON)
    def collect(
        self, low: CalculationDoc, high: CalculationDoc, spent: list[Source], optimized: bool
    ) -> SpinSplittingDoc:
        """Hold the vote."""
        level = self.level_on_geometries if optimized else self.level_of_theory
        document = compare_spins(low, high, self.functional_names)
        return document.model_copy(update={"level": level, **totals(spent)})


def compare_spins(
    low: CalculationDoc | None, high: CalculationDoc | None, functionals: list[str]
) -> SpinSplittingDoc:
    """Subtract the energies in two documents, functional by functional, and hold the vote."""
    low, high = low or CalculationDoc(), high or CalculationDoc()
    if low.level and high.level and low.level != high.level:
        message = f"Energies at {low.level} and at {high.level} can't be compared."
        high = CalculationDoc(failure=Failure(kind="bad_input", message=message))
    splittings = {
        name: difference(high.energy(name), low.energy(name), constants.hartree2kcalmol)
        for name in functionals
    }
    known = [value for value in splittings.values() if value is not None]
    ayes = sum(value > 0 for value in known)
    mean, spread = mean_and_spread(splittings.values())
    points = [point for point in low.points + high.points if point.state.charge == low.charge]
    failure = first_failure([low, high]) or next((p.failure for p in points if p.failure), None)
    return SpinSplittingDoc.about(
        low.molecule,
        failure=None if known else failure,
        splitting_kcal_mol=splittings,
        mean_splitting_kcal_mol=mean,
        splitting_spread_kcal_mol=spread,
        low_spin_votes=ayes,
        high_spin_votes=len(known) - ayes,
        votes=len(functionals),
        low_spin=verdict(ayes, len(known) - ayes, len(functionals)),
        high_spin_molecule=high.molecule,
        points=points,
    )


def spin_pair(molecule: Molecule, low: int | None = None, high: int | None = None) -> list[int]:
    """Complete a low and a high multiplicity.

    With one metal they are those of its d count in an octahedral field. Without a metal they are
    the two lowest. A multiplicity of the molecule's own that lies between them is the low one.
    """
    lowest = 1 + round(molecule.nelectrons) % 2
    metals = metal_atoms([site.specie.symbol for site in molecule])
    usual = (lowest, lowest + 2)
    if metals:
        count = _d_electrons(molecule, metals[0]) if len(metals) == 1 else 0
        if count not in _SPIN_PAIRS and high is None:
            raise InputError(
                f"{molecule.formula} has no usual high-spin state: give its multiplicity."
            )
        usual = _SPIN_PAIRS.get(count, usual)
    own = state_of(molecule).multiplicity
    high = high or max(usual[1], own)
    if low is None:
        low = own if lowest < own < high else usual[0] if usual[0] < high else lowest
    if low >= high:
        raise InputError(f"The low-spin multiplicity, {low}, is not below the high one, {high}.")
    return [low, high]


def _d_electrons(molecule: Molecule, index: int) -> int:
    """Count a metal's d electrons, taking the ligands for closed shells.

    Unless its species, or the SMILES that it was built from, says otherwise, the metal is in
    oxidation state II or III, whichever suits the number of electrons. In a carbonyl of groups 6
    and 7 it is 0 or I.
    """
    metal = molecule[index].specie
    if not 3 <= metal.group <= 12 or metal.is_lanthanoid or metal.is_actinoid:
        return 0
    if oxidation_state := getattr(metal, "oxi_state", None):
        return metal.group - round(oxidation_state)
    if {"donors", "smiles"} <= molecule.properties.keys():
        built = Complex.from_smiles(molecule.properties["smiles"])
        return metal.group - parse_metal(built.metal)[1] - round(molecule.charge - built.charge)
    count = metal.group - 2 - (metal.group + round(molecule.nelectrons)) % 2
    carbonyl = any(
        (near.specie.symbol, far.specie.symbol) == ("C", "O")
        for near in molecule.get_neighbors(molecule[index], 2.2)
        for far in molecule.get_neighbors(near, 1.22)
    )
    return 6 if count == 4 and carbonyl else count
