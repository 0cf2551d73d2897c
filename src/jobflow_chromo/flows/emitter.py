"""The evaluator of emitters: a discriminator for all, and TDDFT for the best."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, ClassVar

from jobflow import Flow, job
from pymatgen.core import Molecule
from rdkit import Chem

from jobflow_chromo.chem.geometry_checks import changed_bonds
from jobflow_chromo.chem.organic import canonical_or_reason
from jobflow_chromo.chem.solvents import listed, solvent_smiles
from jobflow_chromo.chem.states import to_xyz
from jobflow_chromo.flows.bulk import BulkEvaluator
from jobflow_chromo.flows.follow_up import reported
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.geometry import Source, totals
from jobflow_chromo.jobs.ground_state import OptimizeMaker, XTBGeometryMaker
from jobflow_chromo.jobs.starts import built_once
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.learn.absorption.tables import EV_NM
from jobflow_chromo.learn.emitter.discriminator import Discriminator
from jobflow_chromo.learn.emitter.grades import Grades
from jobflow_chromo.schemas.campaign import Bounds
from jobflow_chromo.schemas.documents import TDDFTDoc
from jobflow_chromo.schemas.records import Evaluation

EMISSIVE_STRENGTH = 0.1
"""A molecule emits from its lowest singlet (Kasha's rule), which has to be at least this bright."""

TDDFT_LEVEL: dict[str, Any] = {"functional": "b3lyp", "basis": "6-31g", "states": 3}

_SAMPLE_CPU_S, _FOLLOW_UP_CPU_S = 0.033, 400.0


@dataclass
class EmitterMaker(BulkEvaluator):
    """Predicts emission wavelength, quantum yield, log ε and bandwidth with a `Discriminator`.

    Its follow-up confirms a hit whose lowest singlet is bright.

    Parameters
    ----------
    solvent
        Its name or SMILES.
    location, digest
        The discriminator's file, by default the packaged one; and its digest, set on creation.
    geometry_maker, tddft_maker
        The follow-up's steps: by default xTB, and TDA-B3LYP/6-31G.
    max_heavy_atoms
        The largest molecule that is followed up.
    """

    usual_follow_ups: ClassVar[int] = 2

    solvent: str = "dichloromethane"
    location: str | None = None
    digest: str = ""
    geometry_maker: OptimizeMaker = field(default_factory=lambda: OptimizeMaker(engine="xtb"))
    tddft_maker: TDDFTMaker = field(default_factory=lambda: TDDFTMaker(**TDDFT_LEVEL))
    max_heavy_atoms: int = 30
    name: str = "emitter"

    def __post_init__(self) -> None:
        self.solvent = solvent_smiles(self.solvent)
        self.location, self.digest = Discriminator.pinned(self.location, self.digest)

    @property
    def discriminator(self) -> Discriminator:
        """The model."""
        return Discriminator.shared(self.location, self.digest)

    def grades(self, required: Sequence[str] = (), **given: Mapping[str, Bounds]) -> Grades:
        """Return the objective, with any properties' own ``excellent`` and ``qualified`` ranges.

        Of the others the best quarter of the discriminator's training data is excellent, and the
        better half qualified. A narrow band is better, and more of everything else.
        """
        limits: dict[str, Mapping[str, Bounds]] = {}
        for name, (low, middle, high) in self.discriminator.card["quartiles"].items():
            limits[name] = {"excellent": (high, None), "qualified": (middle, None)}
            if name == "bandwidth_nm":
                limits[name] = {"excellent": (None, low), "qualified": (None, middle)}
        excellent, qualified = (
            {name: ranges[grade] for name, ranges in (limits | given).items()}
            for grade in ("excellent", "qualified")
        )
        return Grades(excellent, qualified, required=required)

    def _evaluations(self, smiles: Sequence[str]) -> Iterator[Evaluation]:
        read = canonical_or_reason(smiles).tolist()
        usable = [one for one in read if one[0] != "!"]
        rows = iter(self.discriminator.predict(usable, [self.solvent] * len(usable)))
        names = (row["name"] for row in listed().values() if row["smiles"] == self.solvent)
        level = f"graph ensemble in {next(names, self.solvent)}"
        for one in read:
            if one[0] == "!":
                yield Evaluation(status="failed", reason=one[1:], level=level)
            else:
                yield Evaluation(level=level, properties=next(rows), details={"smiles": one})

    def expected_campaign_cpu_s(self, samples: int, follow_ups: int) -> float:
        """Estimate a campaign at the default levels, with its generator's training."""
        return samples * _SAMPLE_CPU_S + follow_ups * _FOLLOW_UP_CPU_S

    def can_confirm(self, evaluation: Evaluation) -> bool:
        """Say whether a molecule is small enough for the follow-up."""
        atoms = Chem.MolFromSmiles(evaluation.details["smiles"]).GetNumHeavyAtoms()
        return atoms <= self.max_heavy_atoms

    def follow_up(self, evaluation: Evaluation) -> Flow:
        """Make the Flow that optimises a molecule and finds its lowest singlets."""
        smiles = evaluation.details["smiles"]
        built = built_once(smiles)
        jobs = [] if self.geometry_maker.program.method else [XTBGeometryMaker().make(built)]
        jobs.append(self.geometry_maker.make(jobs[-1].output if jobs else built))
        jobs.append(self.tddft_maker.make(jobs[-1].output))
        last = self.conclude(built, jobs[-1].output, [step.output for step in jobs])
        return Flow([*jobs, last], last.output, f"{self.name} follow-up")

    @job(config=PASS_FAILURES_ON)
    def conclude(self, built: Molecule, found: TDDFTDoc | None, spent: list[Source]) -> Evaluation:
        """Turn the excitations into an `Evaluation`, which is confirmed if the lowest is bright."""
        found = found or TDDFTDoc()
        level = f"{self.tddft_maker.level_of_theory}//{self.geometry_maker.level_of_theory}"
        fields = {"confirmed": False, "level": level, "cpu_s": totals(spent)["cpu_s"]}
        if not (found.molecule and found.excitations):
            return reported(found).model_copy(update=fields)
        if change := changed_bonds(built, found.molecule):
            return Evaluation(status="failed", reason=f"On optimising, {change}.", **fields)
        lowest = min(found.excitations, key=attrgetter("energy_ev"))
        is_bright = lowest.oscillator_strength >= EMISSIVE_STRENGTH
        return Evaluation(
            reason="" if is_bright else "Its lowest singlet is dark.",
            properties={
                "s1_ev": lowest.energy_ev,
                "s1_nm": EV_NM / lowest.energy_ev,
                "s1_oscillator_strength": lowest.oscillator_strength,
            },
            details={"xyz": to_xyz(found.molecule), "charge": int(built.charge)}
            | {"versions": [found.version]}
            | found.model_dump(include={"excitations", "spectrum"}),
            **fields | {"confirmed": is_bright},
        )
