"""What a program must provide to be an engine."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

from monty.json import MSONable

from jobflow_chromo.schemas.calculation import Request


@dataclass
class Engine(MSONable, ABC):
    """A program that answers a `Request` in a subprocess.

    The subprocess follows the file protocol of `jobflow_chromo.schemas.calculation`.
    """

    name: ClassVar[str]
    method: ClassVar[str | None] = None
    """For a program with a single method: its name, which stands in for functional and basis."""

    @abstractmethod
    def command(self) -> list[str]:
        """Return the command that starts the worker; raise `InputError` if it isn't installed."""

    @abstractmethod
    def unsupported(self, request: Request) -> str | None:
        """Say what in the request this program can't do, or return None if it can do it all."""

    def engine_data(self, request: Request) -> dict[str, Any]:
        """Return JSON that the worker needs beside the request."""
        return {}

    def environment(self, threads: int) -> dict[str, str]:
        """Return the environment variables to set for the worker."""
        names = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
        return dict.fromkeys(names, str(threads))
