"""New emitters, after LumiGen (Niu et al., doi:10.20517/jmi.2025.22)."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from jobflow_chromo.presets.campaign_file import CampaignFile, Section, unknown
from jobflow_chromo.schemas.campaign import Bounds
from jobflow_chromo.schemas.errors import InputError

COLOURS_NM = {
    "violet": (380, 430),
    "blue": (430, 495),
    "green": (495, 560),
    "yellow": (560, 590),
    "orange": (590, 620),
    "red": (620, 700),
    "near-infrared": (700, 1100),
}

_REACH_NM = 20
"""How far from a named wavelength is excellent, and how much further than that is qualified."""
_MOLECULES_A_JOB = 500


class _Grade(Section):
    excellent: Bounds
    qualified: Bounds


class _Objective(Section):
    emission_nm: _Grade | None = None
    quantum_yield: _Grade | None = None
    log_epsilon: _Grade | None = None
    bandwidth_nm: _Grade | None = None


class _FollowUp(Section):
    count: int | None = Field(None, ge=0, le=1000)
    max_heavy_atoms: int | None = Field(None, ge=1)
    geometry: Literal["xtb", "dft"] = "xtb"
    engine: Literal["pyscf", "psi4"] = "pyscf"
    functional: str | None = None
    basis: str | None = None
    states: int | None = None
    solvent: str | None = None

    def arguments(self) -> dict[str, Any]:
        from jobflow_chromo.flows.emitter import TDDFT_LEVEL
        from jobflow_chromo.jobs.ground_state import OptimizeMaker
        from jobflow_chromo.jobs.tddft import TDDFTMaker

        own = self.given("engine", "functional", "basis", "states", "solvent")
        tddft = TDDFTMaker(**TDDFT_LEVEL | own)
        makers = {"tddft_maker": tddft} | self.given("max_heavy_atoms")
        if self.geometry == "dft":
            makers["geometry_maker"] = tddft.derive(OptimizeMaker, solvent=None)
        return makers


class File(CampaignFile):
    """The campaign file of this preset. Its ``batch`` is the augmentor's picks."""

    samples: int = Field(2000, ge=1, le=20_000)
    batch: int = 300
    generations: int = 5
    solvent: str | None = None
    colour: float | str | None = None
    objective: _Objective = _Objective()
    generator: Path | None = None
    discriminator: Path | None = None
    follow_up: _FollowUp = _FollowUp()

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.colour is not None and self.objective.emission_nm:
            raise ValueError("give either colour or objective.emission_nm")
        if self.device != "cpu":
            raise ValueError("this preset runs on the cpu alone")
        return self

    def loop(self) -> dict[str, Any]:
        """Make every generation one of `samples`, unless the first has a size of its own."""
        first = self.initial if "initial" in self.model_fields_set else self.samples
        return super().loop() | {"initial": first, "batch": self.samples}

    def parts(self, folder: Path) -> dict[str, Any]:
        """Return the generator with its augmentor, the discriminator, and the grades."""
        from jobflow_chromo.flows.emitter import EmitterMaker
        from jobflow_chromo.learn.emitter.augmentor import GuidedAugmentor, PaperAugmentor
        from jobflow_chromo.learn.emitter.generator_space import GeneratorSpace

        generator, discriminator = (
            str(folder / path) if path else None for path in (self.generator, self.discriminator)
        )
        settings = self.given("solvent") | self.follow_up.arguments()
        evaluator = EmitterMaker(location=discriminator, **settings)
        given = self.objective.model_dump(exclude_none=True)
        if self.colour is not None:
            low, high = self._colour_nm()
            wider = low - _REACH_NM, high + _REACH_NM
            given["emission_nm"] = {"excellent": (low, high), "qualified": wider}
        augmentor = GuidedAugmentor if self.strategy == "default" else PaperAugmentor
        return {
            "space": GeneratorSpace(augmentor(self.batch), generator),
            "evaluator": evaluator,
            "objective": evaluator.grades(["emission_nm"] * (self.colour is not None), **given),
            "follow_ups": self.follow_up.count,
            "pack": _MOLECULES_A_JOB,
        }

    def _colour_nm(self) -> tuple[float, float]:
        if isinstance(self.colour, str):
            if (name := self.colour.strip().lower()) not in COLOURS_NM:
                raise InputError(unknown("colour", self.colour, list(COLOURS_NM)))
            return COLOURS_NM[name]
        if not (self.colour and 250 <= self.colour <= 1100):
            raise InputError(f"colour is {self.colour:g} nm, but must be between 250 and 1100")
        return self.colour - _REACH_NM, self.colour + _REACH_NM
