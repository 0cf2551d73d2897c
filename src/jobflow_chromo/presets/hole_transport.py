"""Hole-transport materials, after Abroshan et al., doi:10.3389/fchem.2021.800371."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from jobflow_chromo.learn.surrogates import ForestSurrogate, MoleculeSurrogate
from jobflow_chromo.presets.campaign_file import CANDIDATE_HOURS, CampaignFile, Section, unknown
from jobflow_chromo.presets.evaluator_section import AbsorptionSection, EvaluatorSection
from jobflow_chromo.presets.molecules_section import MoleculesSection
from jobflow_chromo.schemas.errors import InputError

_NEAR_NPB = {"target": 0.88, "good": 0.15, "bad": 0.3}

CURVES: dict[str, dict[str, dict[str, float]]] = {
    "dft": {"hole_reorganization_ev": {"good": 0.1, "bad": 0.3}, "oxidation_v": _NEAR_NPB},
    "xtb": {"hole_reorganization_ev": {"good": 0.07, "bad": 0.2}, "oxidation_v": _NEAR_NPB},
}
"""The paper's objective, and one on xTB's own scale (docs/benchmarks.md has its calibration)."""

_PREVIEWS = 1000


class _Curve(Section):
    good: float
    bad: float
    target: float | None = None
    weight: float = 1.0


class _Oxidation(Section):
    slope: float = 1.0
    intercept_v: float | None = None


class File(CampaignFile):
    """The campaign file of this preset."""

    space: MoleculesSection = MoleculesSection()
    evaluator: EvaluatorSection | None = None
    first_guess: AbsorptionSection | None = None
    level: Literal["dft", "xtb"] = "dft"
    engine: Literal["pyscf", "psi4"] = "pyscf"
    functional: str | None = None
    basis: str | None = None
    oxidation: _Oxidation = _Oxidation()
    objective: dict[str, _Curve] | None = None
    hit_score: float = 0.8
    previews: int | None = Field(None, ge=0)
    earlier_results: Path | None = None
    initial: int = 50
    batch: int = 50
    generations: int = 10

    @model_validator(mode="after")
    def _one_evaluator(self) -> Self:
        own = {"level", "engine", "functional", "basis", "oxidation"} & self.model_fields_set
        if self.evaluator and own:
            raise ValueError(f"{min(own)} is for the built-in evaluator, and can't go with another")
        if self.evaluator and not self.objective:
            raise ValueError("an evaluator needs an objective that names its properties")
        if self.first_guess and (self.strategy != "default" or self.previews):
            raise ValueError("first_guess goes with the default strategy, and without previews")
        if self.first_guess and "absorption_nm" not in (self.objective or {}):
            raise ValueError("first_guess is of absorption_nm, which the objective doesn't name")
        if "hit_score" in (self.objective or {}):
            raise ValueError("hit_score belongs outside the objective")
        return self

    def parts(self, folder: Path) -> dict[str, Any]:
        """Return the space of molecules, their evaluator, the desirability and its surrogate."""
        from jobflow_chromo.chem.organic import canonical
        from jobflow_chromo.learn.desirability import Desirability, OverallDesirability
        from jobflow_chromo.learn.earlier import read_results
        from jobflow_chromo.learn.preview import Preview

        paper = self.strategy == "paper"
        curves: Any = self.model_dump()["objective"] or CURVES[self.level]
        parts: dict[str, Any] = {
            "objective": (OverallDesirability if paper else Desirability)(self.hit_score, **curves),
            "surrogate": ForestSurrogate() if paper else MoleculeSurrogate(),
            "shortlist": 1,
            "candidate_hours": CANDIDATE_HOURS[self.level],
        }
        if self.evaluator:
            parts["evaluator"] = self.evaluator.build(folder, list(curves))
            parts["pack"] = self.evaluator.pack
        else:
            parts["evaluator"] = self._built_in(list(curves))
        parts["space"] = self.space.build(folder, "paper" if paper else "orbitals")
        is_cheap = self.evaluator and (self.evaluator.function or self.evaluator.absorption)
        usual = self.strategy == "default" and not (is_cheap or self.first_guess)
        if self.first_guess:
            from jobflow_chromo.learn.absorption.surrogate import AbsorptionSurrogate

            parts["surrogate"] = AbsorptionSurrogate(*self.first_guess.arguments(folder))
        if most := _PREVIEWS * usual if self.previews is None else self.previews:
            if self.strategy == "random":
                raise InputError("previews can't guide random picks")
            from jobflow_chromo.flows.vertical import VerticalXTBMaker

            parts["preview"] = Preview(VerticalXTBMaker(), most)
        if self.earlier_results:
            parts["earlier"] = read_results(
                folder / self.earlier_results, list(curves), (), canonical
            )
        return parts

    def _built_in(self, wanted: list[str]) -> Any:
        from jobflow_chromo.flows.hole_transport import HoleTransportMaker

        settings = self.oxidation.model_dump()
        if self.level == "dft":
            settings |= self.model_dump(include={"engine", "functional", "basis"})
        maker = HoleTransportMaker(level=self.level, **settings)
        for name in set(wanted) - set(maker.property_names):
            if name == "oxidation_v":
                raise InputError(
                    f"NPB's HOMO isn't known at {maker.level_of_theory}: set oxidation.intercept_v "
                    "to 0.88 + slope × that HOMO in eV"
                )
            raise InputError(f"objective: {unknown('property', name, maker.property_names)}")
        return maker
