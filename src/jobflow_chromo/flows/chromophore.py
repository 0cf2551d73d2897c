"""Everything that a campaign wants to know about one d⁶ complex."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, Self

from jobflow import Flow, Job, Maker, job
from pymatgen.core import Element, Molecule

from jobflow_chromo.chem.builder import BuildError, build_complex
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.elements import parse_metal
from jobflow_chromo.chem.geometry_checks import check_geometry
from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.choice import get_engine
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.flows.protocol import calculations
from jobflow_chromo.flows.spin_splitting import compare_spins
from jobflow_chromo.jobs.geometry import (
    PASS_FAILURES_ON,
    Source,
    as_document,
    first_failure,
    geometry_of,
    remake,
    state_of,
    to_xyz,
    totals,
)
from jobflow_chromo.jobs.ground_state import (
    DeltaSCFMaker,
    EnergyMaker,
    OptimizeMaker,
    RNDMaker,
    XTBGeometryMaker,
)
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.jobs.theory import ConsensusMaker
from jobflow_chromo.schemas.calculation import Failure, State
from jobflow_chromo.schemas.documents import DeltaSCFDoc, EnergyDoc, MoleculeDoc, RNDDoc, TDDFTDoc
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import CONSENSUS_23
from jobflow_chromo.schemas.records import Evaluation

SINGLET, QUINTET = 1, 5


@dataclass
class ChromophoreMaker(ConsensusMaker):
    """The Δ-SCF gap, r_ND and spin splitting of a d⁶ complex (doi:10.1021/jacsau.2c00547).

    The singlet and the quintet are optimised with `functional`, which also gives r_ND.
    `functionals` give the singlet's gap, and vote on the ground state.

    Parameters
    ----------
    level
        ``"xtb"`` does every step with xTB, whatever the engine, functionals and basis.
    geometry
        ``"xtb"`` gives DFT numbers on xTB geometries.
    preoptimizer
        Any Maker that relaxes a molecule, run before a DFT optimisation. If it fails or spoils the
        complex, its geometry is passed over.
    tddft_maker
        The follow-up on a lead. By default the paper's: ωB97X-D/def2-TZVP in water, 30 states.
    """

    requirements: ClassVar = ("low_spin",)

    name: str = "chromophore"
    functionals: Sequence[str] | None = CONSENSUS_23
    level: Literal["dft", "xtb"] = "dft"
    geometry: Literal["dft", "xtb"] = "dft"
    preoptimizer: Maker | None = field(default_factory=XTBGeometryMaker)
    tddft_maker: TDDFTMaker | None = None

    def check(self) -> None:
        """Raise `InputError` if one of the steps can't be done: their Makers check themselves."""
        for key in ("level", "geometry"):
            if getattr(self, key) not in ("dft", "xtb"):
                raise InputError(f"The {key} is {getattr(self, key)!r}: choose 'dft' or 'xtb'.")
        self._makers()

    def with_level(self, **changes: Any) -> Self:
        """Return a copy at another level. From xTB, a DFT engine keeps the xTB geometries."""
        if self.level == "xtb" and "engine" in changes:
            changes |= {
                "level": "dft",
                "geometry": "xtb",
                "functionals": changes.get("functionals"),
            }
        return super().with_level(**changes)

    def _makers(self) -> tuple[OptimizeMaker, DeltaSCFMaker, RNDMaker, EnergyMaker]:
        engine: str | Engine = XTB() if self.level == "xtb" else self.engine
        level: dict[str, Any] = {"engine": engine}
        functionals = self.functionals
        if get_engine(engine).method:
            level |= {"functional": None, "basis": None}
            functionals = None
        on_xtb = "xtb" in (self.level, self.geometry)
        return (
            XTBGeometryMaker() if on_xtb else self.derive(OptimizeMaker, solvent=None, **level),
            self.derive(DeltaSCFMaker, functionals=functionals, **level),
            self.derive(RNDMaker, psi4_substitute="pyscf", solvent=None, **level),
            self.derive(EnergyMaker, functionals=functionals, **level),
        )

    @property
    def level_of_theory(self) -> str:
        """The level of the energies and, after ``//`` if it differs, that of the geometries."""
        optimizer, gap, *_ = self._makers()
        return "//".join(dict.fromkeys([gap.level_of_theory, optimizer.level_of_theory]))

    def make(self, complex_: str | Complex | Molecule) -> Flow:
        """Make the Flow for a complex, its SMILES or its geometry. It outputs an `Evaluation`."""
        if isinstance(complex_, Molecule):
            return self._flow(complex_)
        if isinstance(complex_, str):
            complex_ = Complex.from_smiles(complex_)
        require_d6(complex_.metal)
        try:
            return self._flow(build_complex(complex_))
        except (BuildError, InputError) as error:
            last = self.give_up(f"Building the complex: {error}")
            return Flow([last], last.output, self.name)

    def _flow(self, built: Molecule) -> Flow:
        charge = state_of(built).charge
        singlet, quintet = (
            remake(built, State(charge=charge, multiplicity=spin)) for spin in (SINGLET, QUINTET)
        )
        optimizer, gap_maker, r_nd_maker, energy_maker = self._makers()
        gap_maker.check(singlet)
        jobs: list[Job | Flow] = []

        def add(step: Job | Flow) -> Source:
            jobs.append(step)
            return step.output

        low_start, high_start = singlet, None
        if self.preoptimizer and self.preoptimizer != optimizer:
            rough = add(self.preoptimizer.make(singlet))
            low_start = add(usable_start(rough, singlet, SINGLET))
            guess = add(usable_start(rough, singlet, QUINTET))
            high_start = add(self.preoptimizer.make(guess))
        low = add(checked(add(optimizer.make(low_start)), singlet, "singlet"))
        high_start = add(quintet_start(high_start, low))
        # xTB twists a third of Fe(II) quintets towards a prism. Such a minimum can still vote.
        octahedral = optimizer.program.method is None
        high = add(checked(add(optimizer.make(high_start)), quintet, "quintet", octahedral))
        gap, r_nd = add(gap_maker.make(low)), add(r_nd_maker.make(low))
        energy = add(energy_maker.make(high))
        last = self.collect(gap, r_nd, energy, calculations(jobs), built.properties.get("isomer"))
        return Flow([*jobs, last], last.output, self.name)

    @job
    def give_up(self, reason: str) -> Evaluation:
        """Record a complex that no calculation can start on."""
        return self._evaluation(status="failed", reason=reason)

    @job(config=PASS_FAILURES_ON)
    def collect(
        self,
        gap: DeltaSCFDoc | None,
        r_nd: RNDDoc | None,
        quintet: EnergyDoc | None,
        spent: list[Source],
        isomer: str | None,
    ) -> Evaluation:
        """Gather the numbers. Without a quintet they stand, and the ground state is undecided."""
        gap, r_nd = gap or DeltaSCFDoc(), r_nd or RNDDoc()
        spin = compare_spins(gap, quintet, self._makers()[1].functional_names)
        cost = totals(spent)
        points = gap.points + (quintet.points if quintet else [])
        failure = first_failure([gap, r_nd])
        remarks = []
        if holes := [name for name, value in gap.gap_ev.items() if value is None]:
            remarks.append(f"No gap from {', '.join(holes)}.")
        if spin.low_spin is None:
            remarks += ["Spin undecided.", *([spin.failure.message] if spin.failure else [])]
        molecule = gap.molecule or r_nd.molecule
        return self._evaluation(
            status="failed" if failure or gap.mean_gap_ev is None else "ok",
            reason=failure.message if failure else " ".join(remarks),
            properties={
                "gap_ev": gap.mean_gap_ev,
                "gap_spread_ev": gap.gap_spread_ev,
                "r_nd": r_nd.r_nd,
                "low_spin": spin.low_spin,
                "splitting_kcal_mol": spin.mean_splitting_kcal_mol,
                "low_spin_votes": spin.low_spin_votes,
                "votes": spin.votes,
            },
            cpu_s=cost["cpu_s"],
            details={
                "xyz": molecule and to_xyz(molecule),
                "charge": molecule and int(molecule.charge),
                "isomer": isomer,
                "r_nd_level": r_nd.level,
                "gap_ev": gap.gap_ev,
                "splitting_kcal_mol": spin.splitting_kcal_mol,
                "remedies": cost["remedies"],
                "versions": sorted({gap.version, r_nd.version} - {""}),
                "points": [point.model_dump(exclude_none=True) for point in points],
            },
        )

    def _evaluation(self, **fields: Any) -> Evaluation:
        is_dft = self._makers()[1].program.method is None
        return Evaluation(level=self.level_of_theory, confirmed=is_dft, **fields)

    def follow_up(self, evaluation: Evaluation) -> Flow:
        """Make the Flow that runs TDDFT on a lead's singlet. The output is an `Evaluation`."""
        if not evaluation.details.get("xyz"):
            raise InputError("The evaluation has no geometry to follow up.")
        molecule = Molecule.from_str(evaluation.details["xyz"], fmt="xyz")
        molecule.set_charge_and_spin(evaluation.details["charge"], SINGLET)
        maker = self.tddft_maker or TDDFTMaker(basis="def2-tzvp", solvent="water")
        excited = maker.make(molecule)
        last = report_excitations(excited.output)
        return Flow([excited, last], last.output, f"{self.name} follow-up")


def require_d6(metal: str) -> None:
    """Raise `InputError` unless an ion such as ``Fe(II)`` has six d electrons."""
    symbol, oxidation_state = parse_metal(metal)
    if Element(symbol).group - oxidation_state != 6:
        raise InputError(f"{metal} is not a d⁶ ion, which the chromophore protocol is for.")


def _intact(relaxed: Source, start: Molecule, multiplicity: int) -> Molecule:
    """Return a relaxed geometry if it passes the checks, and otherwise the start."""
    state = State(charge=state_of(start).charge, multiplicity=multiplicity)
    found = geometry_of(relaxed)
    if isinstance(found, Failure) or check_geometry(start, found):
        return remake(start, state)
    return remake(start, state, found.cart_coords)


@job(config=PASS_FAILURES_ON)
def usable_start(rough: Source, built: Molecule, multiplicity: int) -> Molecule:
    """Start from a pre-optimised geometry, or else from the built one."""
    return _intact(rough, built, multiplicity)


@job(config=PASS_FAILURES_ON)
def quintet_start(rough: Source, singlet: Source) -> MoleculeDoc:
    """Start from a pre-optimised quintet or else from the singlet, whose failure ends it all."""
    found = geometry_of(singlet)
    return as_document(found if isinstance(found, Failure) else _intact(rough, found, QUINTET))


@job(config=PASS_FAILURES_ON)
def checked(relaxed: Source, built: Molecule, spin: str, octahedral: bool = True) -> MoleculeDoc:
    """Pass an optimisation on if it is still the complex that was built."""
    found = geometry_of(relaxed)
    if isinstance(found, Molecule):
        reason = check_geometry(built, found, octahedral)
        if reason is None:
            return relaxed
        found = Failure(kind="bad_geometry", message=reason)
    if not found.message.startswith("Optimising"):
        found = Failure(kind=found.kind, message=f"Optimising the {spin}: {found.message}")
    return as_document(found)


@job(config=PASS_FAILURES_ON)
def report_excitations(document: TDDFTDoc | None) -> Evaluation:
    """Turn a lead's excitations into an `Evaluation`."""
    document = document or TDDFTDoc()
    failure = first_failure([document])
    return Evaluation(
        status="failed" if failure else "ok",
        reason=failure.message if failure else "",
        level=document.level,
        confirmed=True,
        properties={
            "verified": document.verified,
            "true_mlct": document.true_mlct,
            "lowest_excitation_ev": min((s.energy_ev for s in document.excitations), default=None),
        },
        cpu_s=document.cpu_s,
        details=document.model_dump(include={"excitations", "spectrum", "remedies"}),
    )
