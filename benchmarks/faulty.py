"""An xTB evaluator that keeps a journal, and the traps that ``faults.py`` sets in its process.

``FAULTS`` names a folder. A trap is a file there, and whoever removes it suffers the fault.
"""

import errno
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

from fireworks import LaunchPad
from jobflow import Flow, Maker, job
from pymongo.collection import Collection

from jobflow_chromo import Ledger, OptimizeMaker, embed_smiles
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.runners.firetask import Submission
from jobflow_chromo.schemas.calculation import Request

STEPS = {
    "worker, with the result in hand": (Ledger, "add_evaluation", "before"),
    "worker, once the result is stored": (Ledger, "add_evaluation", "after"),
    "worker, as it takes a Firework": (LaunchPad, "get_new_launch_id", "before"),
    "worker, holding the lock": (LaunchPad, "_update_wf", "before"),
    "worker, halfway through an update": (
        Collection,
        "find_one_and_replace",
        "workflows",
    ),
    "acquisition, before it stores the picks": (Ledger, "add_generation", "before"),
    "acquisition, once they are stored": (Ledger, "add_generation", "after"),
    "acquisition, once the turn is stored": (Ledger, "set_turn", "after"),
    "acquisition, halfway through adding the jobs": (Collection, "insert_many", "fireworks"),
    "acquisition, once the jobs are added": (Submission, "add_turn", "after"),
}
"""Where a process can be killed: before or after a method, or before it on a collection."""

_KILLED_ENGINE = """
import os, signal, jobflow_chromo.engines.xtb.worker as worker
solve, calls = worker.Calculation.solve, []
def fatal(*arguments):
    calls.append(1)
    return os.kill(os.getpid(), signal.SIGKILL) if len(calls) == 3 else solve(*arguments)
worker.Calculation.solve = fatal
worker.load_openblas()
worker.serve(worker.calculate)
"""
_FULL_DISK = """
import os, runpy
save = os.replace
def full(*_):
    os.replace = save
    with open("/dev/full", "w") as file:
        file.write("more")
os.replace = full
runpy.run_module("jobflow_chromo.engines.xtb.worker", run_name="__main__")
"""


def note(*words: str) -> None:
    """Add a line to the journal."""
    with Path(os.environ["FAULTS"], "journal").open("a") as file:
        file.write(" ".join(words) + "\n")


def _springs(trap: str) -> bool:
    try:
        Path(os.environ["FAULTS"], trap).unlink()
    except FileNotFoundError:
        return False
    return True


@dataclass
class Watched(XTB):
    """The real engine."""

    smiles: str = ""

    def engine_data(self, request: Request) -> dict[str, Any]:
        """Note that a calculation begins."""
        note("calculating", self.smiles)
        return super().engine_data(request)

    def command(self) -> list[str]:
        """Start the worker, perhaps doomed."""
        for trap, code in {"engine": _KILLED_ENGINE, "engine's disk full": _FULL_DISK}.items():
            if _springs(trap):
                return [super().command()[0], "-c", code]
        return super().command()


@dataclass
class Journalled(Maker):
    """Optimises a molecule with xTB."""

    name: str = "journalled"

    def make(self, smiles: str) -> Flow:
        """Make the Flow, unless the machine or the chemistry is set to fail."""
        note("evaluating", smiles)
        if _springs("fizzle") or Path(os.environ["FAULTS"], "machines down").exists():
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        if Path(os.environ["FAULTS"], "chemistry fails").exists():
            raise RuntimeError("no result")
        relax = OptimizeMaker(engine=Watched(smiles=smiles)).make(
            embed_smiles(smiles, conformers=1)
        )
        last = numbers(smiles, relax.output)
        return Flow([relax, last], last.output)


@job
def numbers(smiles: str, document: Any) -> dict[str, Any]:
    """Note that the calculation is stored."""
    note("calculated", smiles)
    return {"failure": document.failure, "homo_ev": document.homo_ev, "lumo_ev": document.lumo_ev}


def _trapped(method: Callable, trap: str, when: str) -> Callable:
    @wraps(method)
    def run(self: Any, *arguments: Any, **keywords: Any) -> Any:
        is_here = self.name == when if isinstance(self, Collection) else when == "before"
        if is_here and _springs(trap):
            os.killpg(0, signal.SIGKILL)
        result = method(self, *arguments, **keywords)
        if when == "after" and _springs(trap):
            os.killpg(0, signal.SIGKILL)
        return result

    return run


if "TRAPPED" in os.environ:
    for _trap, (_owner, _name, _when) in STEPS.items():
        setattr(_owner, _name, _trapped(getattr(_owner, _name), _trap, _when))
