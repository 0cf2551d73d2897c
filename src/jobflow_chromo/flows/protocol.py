"""What the Flows that optimise geometries and then take single points have in common."""

from dataclasses import dataclass

from jobflow import Flow, Job, Maker

from jobflow_chromo.jobs.base import CalculationMaker
from jobflow_chromo.jobs.geometry import Source, in_state, molecule_in
from jobflow_chromo.jobs.ground_state import EnergyMaker, OptimizeMaker
from jobflow_chromo.jobs.theory import TheoryMaker


@dataclass
class ProtocolMaker(TheoryMaker):
    """A Flow of single points, at its level, on optimised geometries.

    Parameters
    ----------
    optimize_maker
        The Maker of the geometries, ours or atomate2's. By default they are optimised at the
        Flow's own level, without its solvent.
    """

    optimize_maker: Maker | None = None

    @property
    def geometry_maker(self) -> Maker:
        """The Maker of the geometries."""
        return self.optimize_maker or self.derive(OptimizeMaker, solvent=None)

    @property
    def energy_maker(self) -> EnergyMaker:
        """The Maker of the single points."""
        return self.derive(EnergyMaker)

    @property
    def level_on_geometries(self) -> str:
        """The level of the energies and, after ``//`` if it differs, that of the geometries."""
        maker = self.geometry_maker
        geometry = maker.level_of_theory if isinstance(maker, TheoryMaker) else maker.name
        return "//".join(dict.fromkeys([self.level_of_theory, geometry]))

    def check(self) -> None:
        """Raise `InputError` if one of the steps can't be done: their Makers check themselves."""
        _ = self.energy_maker, self.geometry_maker

    def relax(self, jobs: list[Job | Flow], start: Source) -> Source:
        """Add an optimisation to some jobs, and return its output."""
        if isinstance(self.geometry_maker, OptimizeMaker):
            jobs.append(self.geometry_maker.make(start))
        else:
            # A Maker from elsewhere takes a bare molecule, and may lose its charge and spin.
            jobs.append(bare := molecule_in(start))
            jobs.append(relaxed := self.geometry_maker.make(bare.output))
            jobs.append(in_state(relaxed.output, start))
        return jobs[-1].output


def calculations(jobs: list[Job | Flow]) -> list[Source]:
    """List the outputs of those jobs that run one of our engines."""
    return [j.output for j in jobs if isinstance(getattr(j, "maker", None), CalculationMaker)]
