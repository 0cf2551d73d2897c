"""Settings of the machine, as opposed to those of the chemistry."""

from pathlib import Path

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from jobflow_chromo.engines import allocation
from jobflow_chromo.schemas.errors import InputError


class Settings(BaseSettings):
    """What a calculation may use, from ``CHROMO_*`` variables on the machine that runs it.

    In a SLURM job the defaults are those of its allocation. None of them changes a result.
    """

    model_config = SettingsConfigDict(env_prefix="CHROMO_", env_ignore_empty=True)

    threads: int = Field(default_factory=allocation.usable_cores, ge=1)
    memory_gb: float = Field(default_factory=lambda: allocation.engine_memory_gb() or 4.0, gt=0)
    scratch_dir: Path | None = Field(None, description="By default the system's temporary folder.")
    psi4_python: Path | None = Field(None, description="A Python that can import Psi4.")
    wall_time_s: float | None = Field(
        None, gt=0, description="For one run of an optimisation, which is then continued."
    )
    end_time: float | None = Field(
        default_factory=allocation.end_time,
        allow_inf_nan=False,
        description="When this process will be killed, in seconds since 1970.",
    )
    checkpoint_s: float = Field(300.0, gt=0, description="Between saves of a running calculation.")
    heartbeat_s: float = Field(30.0, gt=0, description="Between a Firework's signs of life.")

    def __init__(self, **values: object) -> None:
        try:
            super().__init__(**values)  # type: ignore[arg-type]
        except ValidationError as error:
            first = error.errors()[0]
            name = f"CHROMO_{first['loc'][0]}".upper()
            raise InputError(f"{name} is {first['input']!r}: {first['msg']}.") from None
