"""Settings of the machine, as opposed to those of the chemistry."""

import os
from pathlib import Path

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from jobflow_chromo.schemas.errors import InputError


def usable_cores() -> int:
    """Count the cores that this process may run on."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


class Settings(BaseSettings):
    """What a calculation may use, from ``CHROMO_*`` variables on the machine that runs it.

    None of them changes a result.
    """

    model_config = SettingsConfigDict(env_prefix="CHROMO_", env_ignore_empty=True)

    threads: int = Field(default_factory=usable_cores, ge=1, description="For one calculation.")
    memory_gb: float = Field(4.0, gt=0, description="For one calculation.")
    scratch_dir: Path | None = Field(None, description="By default the system's temporary folder.")
    psi4_python: Path | None = Field(None, description="A Python that can import Psi4.")
    wall_time_s: float | None = Field(
        None, gt=0, description="For one run of an optimisation, which is then continued."
    )

    def __init__(self, **values: object) -> None:
        try:
            super().__init__(**values)  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            name = f"CHROMO_{first['loc'][0]}".upper()
            raise InputError(f"{name} is {first['input']!r}: {first['msg']}.") from None
