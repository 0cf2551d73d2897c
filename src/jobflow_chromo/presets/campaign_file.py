"""What every preset's campaign file has in common, and how one is read."""

from __future__ import annotations

from abc import abstractmethod
from difflib import get_close_matches
from importlib import import_module
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from jobflow_chromo.readers.yaml import read_yaml
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.flows.campaign import CampaignMaker

PRESETS = ("chromophore", "hole-transport", "emitter")
"""Each has a module here with a ``File`` class, and a commented file to start from."""

CANDIDATE_HOURS = {"dft": 120.0, "xtb": 1.0}
"""The default of ``candidate_hours``, by a preset's ``level``."""


class Section(BaseModel):
    """A mapping in a campaign file. A key with no value keeps its default."""

    model_config = ConfigDict(allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if not isinstance(values, dict):
            raise ValueError("expected lines of the form 'key: value'")
        for key, value in values.items():
            if key not in cls.model_fields:
                raise ValueError(unknown("key", key, list(cls.model_fields)))
            if isinstance(value, bool) and cls.model_fields[key].annotation is not bool:
                raise ValueError(f"{key} can't be true or false")
        return {key: value for key, value in values.items() if value is not None}

    def given(self, *names: str) -> dict[str, Any]:
        """Return those of some keys that have a value, so that a part's own defaults hold."""
        return self.model_dump(include=set(names), exclude_none=True)


class _Stop(Section):
    cpu_hours: float | None = None
    leads: int | None = None
    plateau: int | None = None


class CampaignFile(Section):
    """The keys of the loop. `CampaignMaker` describes them."""

    preset: str
    strategy: Literal["default", "paper", "random"] = "default"
    initial: int = 24
    batch: int = 8
    generations: int = 3
    seed: int = 0
    stop: _Stop = _Stop()
    device: str = "cpu"
    pack: int | None = None
    candidate_hours: float | None = None

    def loop(self) -> dict[str, Any]:
        """Return those of the keys that `CampaignMaker` takes as they are."""
        return self.given(*set(CampaignFile.model_fields) - {"preset", "strategy", "stop"})

    @abstractmethod
    def parts(self, folder: Path) -> dict[str, Any]:
        """Return the preset's arguments to `CampaignMaker`. Paths are relative to `folder`."""


def read_campaign(path: Path | str) -> CampaignMaker:
    """Check a campaign file and all that it names, and return its campaign."""
    path = Path(path)
    values = read_yaml(path)
    try:
        if "preset" not in values:
            raise InputError(f"the key 'preset' is missing; it is one of {', '.join(PRESETS)}")
        file = import_module(f"{__package__}.{_module(values['preset'])}").File.model_validate(
            values
        )
        from jobflow_chromo.flows.campaign import CampaignMaker
        from jobflow_chromo.learn.course import Stop

        arguments = file.parts(path.parent) | file.loop()
        if file.strategy == "random":
            arguments["surrogate"] = None
        return CampaignMaker(**arguments, stop=Stop(**file.stop.model_dump()))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        key = ".".join(part for part in first["loc"] if isinstance(part, str))
        cause = first["msg"].removeprefix("Value error, ")
        raise InputError(": ".join(filter(None, [str(path), key, cause]))) from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def template(preset: str) -> str:
    """Return a commented campaign file to start from."""
    return (files(__package__) / f"{_module(preset)}.yaml").read_text("utf-8")


def unknown(kind: str, name: Any, known: list[str]) -> str:
    """Say that a name is unknown, and suggest the nearest known one."""
    name = str(name)[:80] if isinstance(name, str | int | float) else "…"
    nearest = get_close_matches(name.lower(), known, n=1, cutoff=0.5)
    advice = f"did you mean {nearest[0]!r}?" if nearest else f"known are {', '.join(known)}"
    return f"unknown {kind} {name!r}; {advice}"


def _module(preset: Any) -> str:
    if preset not in PRESETS:
        raise InputError(unknown("preset", preset, list(PRESETS)))
    return preset.replace("-", "_")
