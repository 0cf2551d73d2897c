"""Train a model on this machine."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from rich.console import Console
from rich.progress import track

from jobflow_chromo.flows.absorption import AbsorptionTrainingMaker, stored_model
from jobflow_chromo.learn.absorption.model import AbsorptionModel, load_model
from jobflow_chromo.learn.absorption.recipe import Recipe
from jobflow_chromo.learn.absorption.stack import Stack
from jobflow_chromo.learn.absorption.tables import read_computed, read_measured
from jobflow_chromo.learn.emitter.discriminator import Discriminator, Ensemble
from jobflow_chromo.learn.emitter.generator import Generator, Pretraining
from jobflow_chromo.learn.emitter.measurements import read_measurements, read_smiles
from jobflow_chromo.readers.atomic import replacing
from jobflow_chromo.runners.folder import LOCK_FILE, STORE_FILE, locked, open_store
from jobflow_chromo.runners.local import run_flow, share_machine

_DRAFT = "model.zip"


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
    AbsorptionModel.require_replaceable(out)
    tables = read_measured(measured), read_measured(validation) if validation else ()
    computed = [read_computed(path) for path in low_fidelity]
    maker = AbsorptionTrainingMaker(recipe or Stack())
    with _workshop(out, STORE_FILE) as folder, open_store(folder) as store:
        flow = maker.make(store, *tables, computed)
        run_flow(flow, folder, workers, progress)
        stored_model(store, flow.output.resolve(store), out)
    return load_model(out)


def train_discriminator(
    measured: Path | str,
    out: Path | str,
    recipe: Ensemble | None = None,
    workers: int | None = None,
) -> Discriminator:
    """Train on a table of emitters, and write the model's file in place of any earlier one."""
    Discriminator.require_replaceable(out)
    rows = read_measurements(measured)
    with _draft(out) as save:
        save((recipe or Ensemble()).train(rows, share_machine(workers)[0]))
    return Discriminator.load(out)


def train_generator(
    molecules: Sequence[Path | str],
    out: Path | str,
    recipe: Pretraining | None = None,
    progress: bool = True,
) -> Generator:
    """Train on lists of molecules, and write the model's file in place of any earlier one.

    The same call resumes from the last whole epoch, which is kept in ``OUT.training``.
    """
    Generator.require_replaceable(out)
    recipe, smiles = recipe or Pretraining(), [s for path in molecules for s in read_smiles(path)]
    with _draft(out) as save:
        begun = Generator.load(path) if (path := Path(f"{out}.training", _DRAFT)).exists() else None
        epochs = recipe.train(smiles, begun)
        console = Console(stderr=True)
        for content in track(
            epochs, "training", recipe.epochs, console=console, disable=not progress
        ):
            save(content)
    return Generator.load(out)


@contextmanager
def _workshop(out: Path | str, *files: str) -> Iterator[Path]:
    """Lock the folder beside a model's file. If the block succeeds, clear it away."""
    with locked(f"{out}.training", create=True) as folder:
        yield folder
        for name in (*files, LOCK_FILE):
            (folder / name).unlink()
    with suppress(OSError):  # It holds files of the user's.
        folder.rmdir()


@contextmanager
def _draft(out: Path | str) -> Iterator[Callable[[bytes], None]]:
    """Give a function that saves a model's file, which takes its place if the block succeeds."""
    with _workshop(out) as folder:

        def save(content: bytes) -> None:
            with replacing(folder / _DRAFT) as file:
                file.write(content)

        yield save
        (folder / _DRAFT).replace(out)
