"""Makers for energies, geometries, Δ-SCF gaps and r_ND."""

from dataclasses import dataclass, field
from typing import Any, ClassVar, Self

import numpy as np
from pymatgen.core import Molecule
from pymatgen.core.units import Ha_to_eV

from jobflow_chromo.chem.states import ion_of
from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.choice import get_engine
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.jobs.base import CalculationMaker
from jobflow_chromo.jobs.consensus import difference, mean_and_spread
from jobflow_chromo.jobs.geometry import Source
from jobflow_chromo.jobs.theory import ConsensusMaker
from jobflow_chromo.schemas.calculation import Failure, Request, Result, State, Task
from jobflow_chromo.schemas.documents import DeltaSCFDoc, EnergyDoc, OptimizationDoc, RNDDoc


def first_point(result: Result) -> dict[str, Any]:
    """Return the fields of an `EnergyDoc`, which stay empty if the first functional failed."""
    point = result.points[0]
    wanted = {"energy_hartree", "homo_ev", "lumo_ev", "s_squared"}
    return {} if point.failure else point.model_dump(include=wanted)


@dataclass
class EnergyMaker(ConsensusMaker, CalculationMaker):
    """A single point with one or more functionals. Those that fail leave holes."""

    document: ClassVar = EnergyDoc

    name: str = "energy calculation"

    def calculate(self, request: Request, source: Source) -> Result:
        """Get the result. xTB has no state search to repeat, so an optimised energy stands."""
        at_this_level = isinstance(source, OptimizationDoc) and source.level == self.level_of_theory
        if self.program.method and at_this_level:
            return Result(finished=True, points=source.points, version=source.version)
        return super().calculate(request, source)

    def failure(self, result: Result) -> Failure | None:
        """Fail only if no functional gave an energy."""
        return super().failure(result) if all(point.failure for point in result.points) else None

    def summarize(self, molecule: Molecule, result: Result) -> dict[str, Any]:
        """Return the first functional's numbers."""
        return first_point(result)


@dataclass
class OptimizeMaker(CalculationMaker):
    """A geometry optimisation."""

    task: ClassVar[Task] = "optimize"
    document: ClassVar = OptimizationDoc

    name: str = "optimization calculation"

    def summarize(self, molecule: Molecule, result: Result) -> dict[str, Any]:
        """Return the numbers at the final geometry."""
        return first_point(result)


@dataclass
class XTBGeometryMaker(OptimizeMaker):
    """A coarse xTB optimisation, which stays one when the rest of its Flow changes level."""

    name: str = "xtb-geometry calculation"
    engine: str | Engine = field(default_factory=lambda: XTB(coarse=True))

    def with_level(self, **changes: Any) -> Self:
        """Return this Maker as it is."""
        return self


@dataclass
class DeltaSCFMaker(ConsensusMaker, CalculationMaker):
    """The gap E(N−1) + E(N+1) − 2E(N), at one geometry, for any charge and spin.

    Parameters
    ----------
    cation_multiplicity, anion_multiplicity
        Of the N−1 and N+1 states. By default an α electron is removed and a β one added.
    """

    document: ClassVar = DeltaSCFDoc

    name: str = "delta-scf calculation"
    cation_multiplicity: int | None = None
    anion_multiplicity: int | None = None

    def electronic_states(self, own: State) -> list[State]:
        """List the N, N−1 and N+1 states."""
        cation = ion_of(own, -1, self.cation_multiplicity)
        return [own, cation, ion_of(own, +1, self.anion_multiplicity)]

    def failure(self, result: Result) -> Failure | None:
        """Fail only if no functional gave a gap."""
        failed = {point.functional for point in result.points if point.failure}
        return None if failed < set(self.functional_names) else super().failure(result)

    def summarize(self, molecule: Molecule, result: Result) -> dict[str, Any]:
        """Return each functional's gap, and their mean and spread."""
        energies = DeltaSCFDoc(charge=int(molecule.charge), points=result.points)

        ionization, affinity, gaps = {}, {}, {}
        for name in self.functional_names:
            cation, neutral, anion = (energies.energy(name, added) for added in (-1, 0, 1))
            ionization[name] = difference(cation, neutral, Ha_to_eV)
            affinity[name] = difference(neutral, anion, Ha_to_eV)
            gaps[name] = difference(ionization[name], affinity[name])
        mean, spread = mean_and_spread(gaps.values())
        return {
            "gap_ev": gaps,
            "mean_gap_ev": mean,
            "gap_spread_ev": spread,
            "ionization_energy_ev": ionization,
            "electron_affinity_ev": affinity,
        }


@dataclass
class RNDMaker(CalculationMaker):
    """The share of nondynamical correlation, from Fermi-smeared occupations n of spin orbitals.

    r_ND = ½Σn(1−n) / ¼Σ√(n(1−n)), at 5000 K plus 20000 K times the share of exact exchange
    (Ramos-Cordoba, Salvador and Matito, doi:10.1039/C6CP03072F).

    Parameters
    ----------
    psi4_substitute
        The engine to use in place of Psi4, which has no smearing and is otherwise refused.
    """

    task: ClassVar[Task] = "smear"
    document: ClassVar = RNDDoc

    name: str = "r-nd calculation"
    psi4_substitute: str | None = None

    @property
    def program(self) -> Engine:
        """The engine that does the work."""
        engine = super().program
        return get_engine(self.psi4_substitute or engine) if engine.name == "psi4" else engine

    def summarize(self, molecule: Molecule, result: Result) -> dict[str, Any]:
        """Return r_ND."""
        occupations = np.clip(result.points[0].occupations or [], 0, 1)
        variance = occupations * (1 - occupations)
        total = np.sqrt(variance).sum() / 4
        return {"r_nd": float(variance.sum() / 2 / total) if total else 0.0}
