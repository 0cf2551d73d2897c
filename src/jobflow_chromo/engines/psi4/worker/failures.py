"""Failures, classed by their remedy."""

import re
import traceback

from psi4 import core

from .shapes import Json


class CalculationError(Exception):
    """A failure of a known kind."""

    def __init__(self, kind: str, message: str) -> None:
        super().__init__(message)
        self.kind = kind


def classify(error: Exception) -> Json:
    """Return the failure document for an exception."""
    if isinstance(error, CalculationError):
        return {"kind": error.kind, "message": str(error)}
    traceback.print_exception(error)
    core.clean_timers()  # One left running would fail every later point.
    text = " ".join(str(error).split())[:300]
    memory = isinstance(error, MemoryError) or re.search("memory|on core", text, re.I)
    kind = "out_of_memory" if memory else "engine_error"
    return {"kind": kind, "message": f"{type(error).__name__}: {text}"}
