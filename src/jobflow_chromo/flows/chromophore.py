"""Everything that a campaign wants to know about one d⁶ complex."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from jobflow import Flow, Job, Maker, job
from pydash import get
from pymatgen.core import Element, Molecule

from jobflow_chromo.chem.builder import BuildError, build_complex
from jobflow_chromo.chem.complexes import Complex
from jobflow_chromo.chem.elements import parse_metal
from jobflow_chromo.chem.states import remake, state_of, to_xyz
from jobflow_chromo.engines.base import Engine
from jobflow_chromo.engines.choice import get_engine
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.flows.chromophore_cost import atoms_of, dft_cpu_s, xtb_cpu_s
from jobflow_chromo.flows.follow_up import reported, singlet_of
from jobflow_chromo.flows.protocol import calculations
from jobflow_chromo.flows.spin_splitting import compare_spins
from jobflow_chromo.jobs.base import CalculationMaker
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.consensus import early_rounds
from jobflow_chromo.jobs.geometry import Source, first_failure, molecule_in, totals
from jobflow_chromo.jobs.ground_state import (
    DeltaSCFMaker,
    EnergyMaker,
    OptimizeMaker,
    RNDMaker,
    XTBGeometryMaker,
)
from jobflow_chromo.jobs.intact import checked, usable_start
from jobflow_chromo.jobs.screens import joined, screen, screen_vote, unless_stopped
from jobflow_chromo.jobs.starts import built_once
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.jobs.theory import ConsensusMaker
from jobflow_chromo.learn.proxies import Proxy
from jobflow_chromo.schemas.calculation import Failure, State
from jobflow_chromo.schemas.campaign import Bounds
from jobflow_chromo.schemas.documents import (
    DeltaSCFDoc,
    EnergyDoc,
    OptimizationDoc,
    RNDDoc,
    SpinSplittingDoc,
    TDDFTDoc,
)
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import CONSENSUS_23
from jobflow_chromo.schemas.records import Evaluation

SINGLET, QUINTET = 1, 5

_FINAL = ("gap_ev", "r_nd")
_PROXIES = (
    Proxy("rough_r_nd", "r_nd", first_margin=0.05),
    Proxy("rough_gap_ev", "gap_ev", first_margin=1.5),
    Proxy("first_gap_ev", "gap_ev", first_margin=1.0),
)
_STEPS: dict[type, str] = {
    OptimizationDoc: "optimisation",
    DeltaSCFDoc: "Δ-SCF gap",
    RNDDoc: "r_ND",
    EnergyDoc: "spin vote",
}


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
    limits
        Makes the Flow a funnel: it stops at the first property outside its range here, and at a
        lost vote. A campaign sets them from its objective.
    """

    requirements: ClassVar = ("low_spin",)

    name: str = "chromophore"
    functionals: Sequence[str] | None = CONSENSUS_23
    level: Literal["dft", "xtb"] = "dft"
    geometry: Literal["dft", "xtb"] = "dft"
    preoptimizer: Maker | None = field(default_factory=XTBGeometryMaker)
    tddft_maker: TDDFTMaker | None = None
    limits: dict[str, Bounds] | None = None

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

    def _proxy_functionals(self) -> list[str]:
        _, gap, r_nd, _ = self._makers()
        return (gap if len(gap.functional_names) == 1 else r_nd).functional_names

    def _proxy_makers(self) -> dict[str, CalculationMaker]:
        """Return the steps that are only there to save later ones."""
        optimizer, gap, r_nd, _ = self._makers()
        first = replace(gap, functionals=self._proxy_functionals())
        makers: dict[str, CalculationMaker] = {}
        if optimizer.program.method is None and isinstance(self.preoptimizer, XTBGeometryMaker):
            makers |= {"rough_r_nd": r_nd, "rough_gap_ev": first}
        return makers | ({"first_gap_ev": first} if len(gap.functional_names) > 1 else {})

    @property
    def proxies(self) -> list[Proxy]:
        """The numbers that a funnel has early, cheapest first."""
        names = self._makers()[1].functional_names
        # The mean of a user's own few functionals may lie much further from B3LYP.
        scale = 1 if len(names) == 1 or set(names) == set(CONSENSUS_23) else 2
        return [
            replace(proxy, first_margin=scale * proxy.first_margin)
            for proxy in _PROXIES
            if proxy.name in self._proxy_makers()
        ]

    def with_limits(self, limits: dict[str, Bounds]) -> Self:
        """Return a copy that is a funnel; at the xTB level there is nothing worth saving."""
        return self if self._makers()[1].program.method else replace(self, limits=limits)

    def expected_cpu_s(self, smiles: str) -> tuple[float, float]:
        """Return the cost of a complex that a funnel stops early, and that of its whole label."""
        optimizer, gap, *_ = self._makers()
        symbols = atoms_of(smiles)
        if gap.basis_name is None:
            return (xtb_cpu_s(symbols),) * 2
        count, optimized = len(gap.functional_names), optimizer.program.method is None
        return dft_cpu_s(symbols, gap.basis_name, count, optimized, gap.program.name)

    def make(self, complex_: str | Complex | Molecule) -> Flow:
        """Make the Flow for a complex, its SMILES or its geometry. It outputs an `Evaluation`."""
        if isinstance(complex_, Molecule):
            return self._flow(complex_)
        if isinstance(complex_, str):
            complex_ = Complex.from_smiles(complex_)
        require_d6(complex_.metal)
        try:
            return self._flow(built_once(complex_.smiles, lambda _: build_complex(complex_)))
        except (BuildError, InputError) as error:
            last = self.give_up(f"Building the complex: {error}")
            return Flow([last], last.output, self.name)

    def _flow(self, built: Molecule) -> Flow:
        singlet = remake(built, State(charge=state_of(built).charge, multiplicity=SINGLET))
        optimizer, gap_maker, r_nd_maker, energy_maker = self._makers()
        gap_maker.check(singlet)
        names, limits = gap_maker.functional_names, self.limits or {}
        makers = {"gap_ev": gap_maker, "r_nd": r_nd_maker} | self._proxy_makers()
        jobs: list[Job | Flow] = []
        measured: dict[str, Source] = {}

        def add(step: Job | Flow) -> Source:
            jobs.append(step)
            return step.output

        def measure(name: str, geometry: Source) -> Source:
            """Add a property's step and, if it has limits, its gate. Return what goes on."""
            if name in measured or name not in makers or name not in (*_FINAL, *limits):
                return geometry
            measured[name] = add(makers[name].make(geometry))
            if name not in limits:
                return geometry
            return add(screen(geometry, measured[name], _field(name), name, limits[name]))

        low, high = singlet, None
        if self.preoptimizer and self.preoptimizer != optimizer:
            low = add(usable_start(add(self.preoptimizer.make(singlet)), singlet, SINGLET))
            guess = add(usable_start(None, low, QUINTET))
            high = add(self.preoptimizer.make(add(molecule_in(guess))))
        low = measure("rough_gap_ev", measure("rough_r_nd", low))
        low = relaxed = add(checked(add(optimizer.make(low)), singlet, "singlet"))
        low = measure("first_gap_ev" if len(names) > 1 else "gap_ev", measure("r_nd", low))

        high = add(optimizer.make(add(usable_start(high, low, QUINTET))))
        # xTB twists a third of Fe(II) quintets towards a prism. Such a minimum can still vote.
        high = add(checked(high, singlet, "quintet", octahedral=optimizer.program.method is None))
        singlets, quintets, voted = [], [], []
        if self.limits is None:
            measure("gap_ev", low)
        else:
            low = add(unless_stopped(low, high))
            for group in early_rounds(names):
                voter = replace(energy_maker, functionals=group)
                singlets.append(add(voter.make(low)))
                quintets.append(add(voter.make(add(unless_stopped(high, low)))))
                voted += group
                low = add(screen_vote(low, [*singlets], [*quintets], [*voted], len(names)))
            low = measure("gap_ev", low)
            high = add(unless_stopped(high, low))
            energy_maker = replace(energy_maker, functionals=[n for n in names if n not in voted])
        quintets.append(add(energy_maker.make(high)))
        isomer = built.properties.get("isomer")
        last = self.collect(low, relaxed, measured, singlets, quintets, calculations(jobs), isomer)
        return Flow([*jobs, last], last.output, self.name)

    @job
    def give_up(self, reason: str) -> Evaluation:
        """Record a complex that no calculation can start on."""
        return self._evaluation(status="failed", reason=reason)

    @job(config=PASS_FAILURES_ON)
    def collect(
        self,
        gate: Source,
        singlet: Source,
        measured: dict[str, Source],
        singlets: list[EnergyDoc | None],
        quintets: list[EnergyDoc | None],
        spent: list[Source],
        isomer: str | None,
    ) -> Evaluation:
        """Gather the numbers. Without a quintet they stand, and the ground state is undecided."""
        gap, r_nd = measured["gap_ev"] or DeltaSCFDoc(), measured["r_nd"] or RNDDoc()
        low, high = joined([gap] if gap.points else singlets), joined(quintets)
        spin = compare_spins(low, high, self._makers()[1].functional_names)
        numbers = {name: get(document, _field(name)) for name, document in measured.items()}
        cost, molecule = totals(spent), get(singlet, "molecule")
        outcome = self._outcome(first_failure([gate, gap, r_nd]), gap, spin, numbers)
        votes = len(high.points) if outcome["status"] == "screened" else spin.votes
        return self._evaluation(
            **outcome,
            properties={
                "gap_ev": numbers.pop("gap_ev"),
                "gap_spread_ev": gap.gap_spread_ev,
                "r_nd": numbers.pop("r_nd"),
                "low_spin": spin.low_spin,
                "splitting_kcal_mol": spin.mean_splitting_kcal_mol,
                "low_spin_votes": spin.low_spin_votes if votes else None,
                "votes": votes or None,
                **numbers,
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
                "cpu_s_by_step": _cpu_s_by_step(spent),
                "versions": sorted({get(document, "version") or "" for document in spent} - {""}),
                "points": [p.model_dump(exclude_none=True) for p in low.points + high.points],
            },
        )

    def _outcome(
        self,
        failure: Failure | None,
        gap: DeltaSCFDoc,
        spin: SpinSplittingDoc,
        numbers: dict[str, float | None],
    ) -> dict[str, str]:
        """Return the status and its reason; without all functionals' gaps, the lower level too."""
        if failure and failure.kind == "screened":
            stopped = {"status": "screened", "reason": failure.message}
            if gap.points:
                return stopped
            first = replace(self, functionals=self._proxy_functionals())
            is_rough = numbers["r_nd"] is None and numbers.get("first_gap_ev") is None
            level = replace(first, geometry="xtb") if is_rough else first
            return stopped | {"level": level.level_of_theory}
        if failure:
            return {"status": "failed", "reason": failure.message}
        remarks = []
        if holes := [name for name, value in gap.gap_ev.items() if value is None]:
            remarks.append(f"No gap from {', '.join(holes)}.")
        if spin.low_spin is None:
            remarks += ["Spin undecided.", *([spin.failure.message] if spin.failure else [])]
        status = "failed" if gap.mean_gap_ev is None else "ok"
        return {"status": status, "reason": " ".join(remarks)}

    def _evaluation(self, **fields: Any) -> Evaluation:
        is_dft = self._makers()[1].program.method is None
        return Evaluation(**{"level": self.level_of_theory, "confirmed": is_dft} | fields)

    def follow_up(self, evaluation: Evaluation) -> Flow:
        """Make the Flow that runs TDDFT on a lead's singlet. The output is an `Evaluation`."""
        maker = self.tddft_maker or TDDFTMaker(basis="def2-tzvp", solvent="water")
        excited = maker.make(singlet_of(evaluation))
        last = report_excitations(excited.output)
        return Flow([excited, last], last.output, f"{self.name} follow-up")


def _field(name: str) -> str:
    """Name the field of a step's document that holds its property."""
    return "r_nd" if name.endswith("r_nd") else "mean_gap_ev"


def _cpu_s_by_step(documents: list[Source]) -> dict[str, float]:
    """Add up the CPU time of each kind of calculation at each level."""
    seconds: Counter[str] = Counter()
    for document in documents:
        if (step := _STEPS.get(type(document))) and document.cpu_s:
            seconds[f"{step} ({document.level})"] += document.cpu_s
    return dict(seconds)


def require_d6(metal: str) -> None:
    """Raise `InputError` unless an ion such as ``Fe(II)`` has six d electrons."""
    symbol, oxidation_state = parse_metal(metal)
    if Element(symbol).group - oxidation_state != 6:
        raise InputError(f"{metal} is not a d⁶ ion, which the chromophore protocol is for.")


@job(config=PASS_FAILURES_ON)
def report_excitations(document: TDDFTDoc | None) -> Evaluation:
    """Turn a lead's excitations into an `Evaluation`."""
    document = document or TDDFTDoc()
    return reported(
        document,
        properties={
            "verified": document.verified,
            "true_mlct": document.true_mlct,
            "brightest_ev": document.brightest_ev,
            "lowest_excitation_ev": min((s.energy_ev for s in document.excitations), default=None),
        },
        details=document.model_dump(include={"excitations", "spectrum", "remedies"})
        | {"versions": [document.version] if document.version else []},
    )
