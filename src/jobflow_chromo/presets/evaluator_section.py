"""The ``evaluator`` of a campaign file: a table, a function, a Maker or a trained model."""

from pathlib import Path
from typing import Any, Self

from pydantic import Field, model_validator

from jobflow_chromo.presets.campaign_file import Section
from jobflow_chromo.schemas.errors import InputError

_LOOKUPS_A_JOB = 100


class AbsorptionSection(Section):
    """An absorption model, by default the packaged one, and a solvent."""

    solvent: str
    model: Path | None = None

    def arguments(self, folder: Path) -> tuple[str, str | None]:
        """Return the solvent and the model's location."""
        return self.solvent, str(folder / self.model) if self.model else None


class EvaluatorSection(Section):
    """An evaluator in place of a preset's own."""

    absorption: AbsorptionSection | None = None
    lookup: Path | None = None
    function: str | None = Field(None, pattern=r".:\w+$")
    maker: str | None = Field(None, pattern=r".:\w+$")
    settings: dict[str, Any] = {}  # noqa: RUF012 (pydantic copies it)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if len(self.model_fields_set - {"settings"}) != 1:
            raise ValueError("give one of lookup, function, maker and absorption")
        if self.settings and not self.maker:
            raise ValueError("settings are for a maker")
        return self

    @property
    def pack(self) -> int:
        """How many candidates share a job."""
        return _LOOKUPS_A_JOB if self.lookup or self.absorption else 1

    def build(self, folder: Path, properties: list[str]) -> Any:
        """Return the evaluator of those properties. Paths are relative to `folder`."""
        from jobflow import Maker

        from jobflow_chromo.flows import evaluators

        if self.absorption:
            from jobflow_chromo.flows.absorption import AbsorptionEvaluator

            return AbsorptionEvaluator(*self.absorption.arguments(folder))
        if self.lookup:
            return evaluators.LookupEvaluator(str(folder / self.lookup), properties)
        if self.function:
            file, _, name = self.function.rpartition(":")
            location = str((folder / file).resolve()) if file.endswith(".py") else None
            evaluator = evaluators.FunctionEvaluator(f"{Path(file).name}:{name}", location)
            evaluator.resolve()
            return evaluator
        if ".py:" in str(self.maker):
            raise InputError("evaluator.maker: name an installed module, as in my_package:MyMaker")
        kind = evaluators.load(str(self.maker))
        if not (isinstance(kind, type) and issubclass(kind, Maker)):
            raise InputError(f"evaluator.maker: {self.maker} is no jobflow Maker")
        try:
            return evaluators.MakerEvaluator(kind(**self.settings))
        except Exception as error:
            raise InputError(f"evaluator.settings: {error}") from None
