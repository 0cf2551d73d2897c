"""Train a model of the absorption maximum, and use one as a campaign's evaluator."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

from jobflow import CURRENT_JOB, Flow, Job, JobConfig, JobStore, Maker, job

from jobflow_chromo.chem.dyes import Dyes, describe_dyes
from jobflow_chromo.engines.settings import Settings
from jobflow_chromo.flows.bulk import BulkEvaluator
from jobflow_chromo.jobs.blobs import Blob, data_store
from jobflow_chromo.learn.absorption.assembly import assemble
from jobflow_chromo.learn.absorption.recipe import Recipe
from jobflow_chromo.learn.absorption.stack import Stack
from jobflow_chromo.learn.absorption.surrogate import ModelInSolvent
from jobflow_chromo.learn.absorption.tables import Peak
from jobflow_chromo.learn.absorption.training_set import TrainingSet
from jobflow_chromo.learn.archive import Part, from_bytes, to_bytes
from jobflow_chromo.learn.stored_model import FORMAT_VERSION
from jobflow_chromo.readers.atomic import replacing
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Evaluation

_WITH_STORE = JobConfig(expose_store=True)
_DYE_JOBS, _DYES_AT_ONCE = 4, 4000
_LEVEL = "absorption model"
_STEPS_VERSION = 1
"""Of what the steps store. Raise it with any change to that, so that old steps are done again."""


@dataclass
class AbsorptionTrainingMaker(Maker):
    """Makes the Flow that trains an absorption model, a job for each step of its recipe.

    Every step's result is kept in the job store's ``data`` store, under a name that comes from the
    data and the recipe. So a Flow that is made again finds what is done.

    Parameters
    ----------
    recipe
        `Stack`, or `Paper`.
    """

    recipe: Recipe = field(default_factory=Stack)
    name: str = "absorption training"

    def make(
        self,
        store: JobStore,
        measured: Sequence[Peak],
        validation: Sequence[Peak] = (),
        computed: Sequence[Sequence[Peak]] = (),
    ) -> Flow:
        """Put the tables into the store, which a job would be too small for, and make the Flow.

        Its output is the name that `stored_model` takes.
        """
        data = TrainingSet.of(measured, validation, computed)
        content = to_bytes({"data": data._asdict()})
        settings = json.dumps([FORMAT_VERSION, _STEPS_VERSION, repr(self.recipe)]).encode()
        name = f"absorption/{hashlib.sha256(settings + content).hexdigest()[:32]}"
        store.connect()
        if data_store(store) is None:
            raise InputError("training needs a job store with an additional store named data")
        Blob(store, f"{name}/data").write(content)

        steps = self._steps(len(computed))
        jobs: dict[str, Job] = {}
        for step, needs in steps.items():
            jobs[step] = self.run(name, step, [jobs[other].output for other in needs])
            jobs[step].name = step
        return Flow(list(jobs.values()), jobs["model"].output, self.name)

    def _steps(self, tables: int) -> dict[str, list[str]]:
        shares = [f"dyes {share}" for share in range(_DYE_JOBS)]
        own = self.recipe.steps(tables)
        return {share: [] for share in shares} | {"dyes": shares} | own | {"model": ["dyes", *own]}

    @job(config=_WITH_STORE)
    def run(self, name: str, step: str, parents: list[str]) -> str:
        """Do one step, unless its result is stored. `parents` only makes the job wait."""
        store = CURRENT_JOB.store
        if (result := Blob(store, f"{name}/{step}")).exists():
            return name

        def read(other: str) -> Part:
            return from_bytes(_read(store, f"{name}/{other}"))[other]

        data = TrainingSet(**read("data"))
        parts = {other: read(other) for other in self._steps(data.computed.shape[1])[step]}
        if step == "model":
            result.write(to_bytes(assemble(self.recipe, data, parts)))
        elif step == "dyes":
            whole = Dyes.joined([Dyes(**part) for part in parts.values()])
            result.write(to_bytes({step: whole._asdict()}))
        elif step.startswith("dyes"):
            share, count = int(step.split()[1]), len(data.dyes)
            own = data.dyes[count * share // _DYE_JOBS : count * (share + 1) // _DYE_JOBS]
            some = [describe_dyes(one) for one in batched(own, _DYES_AT_ONCE, strict=False)]
            result.write(to_bytes({step: Dyes.joined(some)._asdict()}))
        else:
            result.write(to_bytes({step: self.recipe.fit(step, data, parts, Settings().threads)}))
        return name


def stored_model(store: JobStore, name: str, path: Path | str) -> None:
    """Write a model that a Flow has trained to a file, atomically."""
    with replacing(Path(path)) as file:
        file.write(_read(store, f"{name}/model"))


def _read(store: JobStore, name: str) -> bytes:
    if (content := Blob(store, name).read()) is None:
        raise InputError(f"the data store has no {name}")
    return content


@dataclass
class AbsorptionEvaluator(ModelInSolvent, BulkEvaluator):
    """Gives a model's ``absorption_nm``, its interval, and whether the dye is ``familiar`` to it.

    Only a familiar dye is a hit.
    """

    requirements = ("familiar",)

    name: str = "absorption"

    def _evaluations(self, smiles: Sequence[str]) -> Iterator[Evaluation]:
        for row in self.model.predict(smiles, self.solvent):
            if row["reason"]:
                yield Evaluation(status="failed", reason=row["reason"], level=_LEVEL)
            else:
                numbers = {k: v for k, v in row.items() if k.startswith("absorption")}
                numbers["familiar"] = not row["caution"]
                yield Evaluation(level=_LEVEL, reason=row["caution"], properties=numbers)
