"""Evaluators for any properties: a table of known results, a function, or any Maker."""

import importlib
import inspect
import math
import os
import runpy
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any

from jobflow import Flow, Job, Maker, job
from pydantic import BaseModel

from jobflow_chromo.chem.organic import canonical_or_reason
from jobflow_chromo.flows.bulk import BulkEvaluator
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.learn.table_space import listing
from jobflow_chromo.schemas.errors import InputError, NotInstalled
from jobflow_chromo.schemas.records import Evaluation


@dataclass
class LookupEvaluator(BulkEvaluator):
    """Reveals a molecule's numbers in a table, so that a search can be replayed at no cost.

    Parameters
    ----------
    location
        A table or an SDF file. Of the rows that hold one molecule, however spelt, the first counts.
    columns
        The properties to reveal.
    digest
        Of the molecules and those columns; set on creation, so that a change is noticed.
    """

    location: str
    columns: Sequence[str]
    digest: str = ""
    name: str = "lookup"

    def __post_init__(self) -> None:
        self.location, self.columns = str(Path(self.location).resolve()), sorted(self.columns)
        self.digest = self.digest or listing(self.location, tuple(self.columns)).digest

    def measure(self, smiles: Sequence[str]) -> list[Evaluation]:
        """Look molecules up, which counts as free."""
        return [one.model_copy(update={"cpu_s": 0.0}) for one in super().measure(smiles)]

    def _evaluations(self, smiles: Sequence[str]) -> Iterator[Evaluation]:
        table = listing(self.location, tuple(self.columns), self.digest)
        for one in canonical_or_reason(smiles).tolist():
            if (index := table.indices.get(one)) is None:
                reason = one[1:] if one[0] == "!" else "it isn't in the table"
                yield Evaluation(status="failed", level="lookup", reason=reason)
            else:
                found = {name: column[index] for name, column in table.numbers.items()}
                yield Evaluation(level="lookup", properties=found)


@dataclass
class FunctionEvaluator(Maker):
    """Calls a function on each SMILES. It returns a mapping of numbers, or an `Evaluation`.

    Parameters
    ----------
    function
        The function, or ``"module:name"``, or ``"file.py:name"`` with its `location`.
    location
        That file. Each worker runs it once, with its folder on the path of imports; but a
        submitted campaign takes this file alone to its workers.
    """

    function: Callable[[str], Any] | str
    location: str | None = None
    name: str = "function"

    def resolve(self) -> Callable[[str], Any]:
        """Find the function; raise `InputError` if there is none."""
        function = self.function
        return load(function, self.location) if isinstance(function, str) else function

    @job
    def make(self, smiles: str) -> Evaluation:
        """Make the job that calls it."""
        function, start = self.resolve(), sum(os.times()[:4])
        try:
            output = function(smiles)
        except ImportError:
            raise
        except Exception as error:  # An OSError too: the function may lack one molecule's file.
            output = {"failure": f"{type(error).__name__}: {error}"}
        return _evaluation(output, getattr(function, "__name__", ""), sum(os.times()[:4]) - start)


@dataclass
class MakerEvaluator(Maker):
    """Runs any Maker on each molecule. The numbers at the top of its output are the properties.

    Parameters
    ----------
    maker
        Its ``make`` gets the SMILES if its first parameter is named ``smiles``, and otherwise a
        pymatgen ``Molecule`` from `embed_smiles`.
    """

    maker: Maker
    name: str = "maker"

    def make(self, smiles: str) -> Flow:
        """Make the Flow."""
        from jobflow_chromo.jobs.starts import built_once

        takes = next(iter(inspect.signature(self.maker.make).parameters), None)
        given = smiles if takes == "smiles" else built_once(smiles)
        work: Flow | Job = self.maker.make(given)
        last = self.collect(work.output)
        return Flow([work, last], last.output, self.name)

    @job(config=PASS_FAILURES_ON)
    def collect(self, output: Any) -> Evaluation:
        """Take the numbers out of the Maker's output."""
        return _evaluation(output, self.maker.name, 0.0)


def _evaluation(output: Any, level: str, cpu_s: float) -> Evaluation:
    if isinstance(output, Evaluation):
        return output
    if not isinstance(output, Mapping | BaseModel):
        reason = f"it gave {type(output).__name__}, not a mapping of names to numbers"
        return Evaluation(status="failed", reason=reason, level=level, cpu_s=cpu_s)
    fields = dict(output)
    level, cpu_s = str(fields.pop("level", "") or level), fields.pop("cpu_s", cpu_s)
    if failure := fields.pop("failure", None):
        reason = str(getattr(failure, "message", failure))
        return Evaluation(status="failed", reason=reason, level=level, cpu_s=cpu_s)
    plain = {str(k): v.item() if getattr(v, "shape", None) == () else v for k, v in fields.items()}
    numbers = {
        name: value if value is not None and math.isfinite(value) else None
        for name, value in plain.items()
        if isinstance(value, Real) or (value is None and isinstance(output, Mapping))
    }
    return Evaluation(level=level, properties=numbers, cpu_s=cpu_s)


@cache
def load(name: str, location: str | None = None) -> Callable[..., Any]:
    """Find the callable ``module:name``, or the one of that name in a Python file."""
    module, _, attribute = name.rpartition(":")
    try:
        if location:
            sys.path.append(str(Path(location).parent))
            found = runpy.run_path(location).get(attribute)
        else:
            found = getattr(importlib.import_module(module), attribute, None)
    except Exception as error:
        raise NotInstalled(f"{location or name}: {type(error).__name__}: {error}") from None
    if not callable(found):
        raise InputError(f"{location or module} defines no {attribute!r} to call")
    return found
