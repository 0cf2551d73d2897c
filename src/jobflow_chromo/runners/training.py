"""Train a model on this machine's cores."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from jobflow_chromo.flows.absorption import AbsorptionTrainingMaker, stored_model
from jobflow_chromo.learn.absorption.model import AbsorptionModel, load_model
from jobflow_chromo.learn.absorption.recipe import Recipe
from jobflow_chromo.learn.absorption.stack import Stack
from jobflow_chromo.learn.absorption.tables import read_computed, read_measured
from jobflow_chromo.runners.folder import LOCK_FILE, STORE_FILE, locked, open_store
from jobflow_chromo.runners.local import run_flow
from jobflow_chromo.schemas.errors import InputError


def train_absorption(
    measured: Path | str,
    out: Path | str,
    validation: Path | str | None = None,
    low_fidelity: Sequence[Path | str] = (),
    recipe: Recipe | None = None,
    workers: int | None = None,
    progress: bool = True,
) -> AbsorptionModel:
    """Train on tables, and write the model's file. The same call resumes one that was cut short.

    Parameters
    ----------
    measured, validation
        Tables of dyes, solvents and maxima. The second is learnt from too, by all but one network.
    out
        The file. An earlier model there is replaced. Work is kept beside it, in ``OUT.training``.
    low_fidelity
        Tables of computed maxima, one for each level of theory.
    recipe
        By default `Stack`.
    workers, progress
        As for `run_campaign`.
    """
    if Path(out).exists():
        try:
            load_model(out)
        except InputError as error:
            raise InputError(f"{error}; it is not overwritten") from None
    tables = read_measured(measured), read_measured(validation) if validation else ()
    computed = [read_computed(path) for path in low_fidelity]
    maker = AbsorptionTrainingMaker(recipe or Stack())
    with locked(f"{out}.training", create=True) as folder:
        with open_store(folder) as store:
            flow = maker.make(store, *tables, computed)
            run_flow(flow, folder, workers, progress)
            stored_model(store, flow.output.resolve(store), out)
        for name in (STORE_FILE, LOCK_FILE):
            (folder / name).unlink()
    with suppress(OSError):  # It holds files of the user's.
        folder.rmdir()
    return load_model(out)
