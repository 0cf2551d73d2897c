"""The commands that train models and ask them."""

import os
import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from jobflow_chromo.schemas.errors import InputError

_FIRST = ["smiles", "solvent", "absorption_nm", "absorption_low_nm", "absorption_high_nm", "reason"]

Out = Annotated[Path, Option(metavar="MODEL", help="The model's file.")]
Setting = Annotated[list[str] | None, Option(help="A size, as in epochs=10; repeatable.")]
Workers = Annotated[int | None, Option(help="Jobs at once; by default one a core.")]

train = typer.Typer(no_args_is_help=True)


@train.callback()
def _train() -> None:
    """Train a model."""
    # Threads that spin while they wait make training several times slower on a busy machine.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@train.command()
def absorption(
    measured: Annotated[Path, Argument(metavar="TRAIN", help="smiles, solvent, absorption_nm.")],
    out: Out,
    validation: Annotated[Path | None, Option(help="Rows to calibrate on.")] = None,
    low_fidelity: Annotated[list[Path] | None, Option(help="Computed maxima; repeatable.")] = None,
    strategy: Annotated[str, Option(help="default or paper.")] = "default",
    setting: Setting = None,
    workers: Workers = None,
) -> None:
    """Train a model of the absorption maximum. The same command resumes."""
    from jobflow_chromo.learn.absorption.model import RECIPES
    from jobflow_chromo.presets.campaign_file import unknown
    from jobflow_chromo.runners.training import train_absorption

    if strategy not in RECIPES:
        raise InputError(unknown("strategy", strategy, list(RECIPES)))
    recipe = _sized(RECIPES[strategy], setting)
    model = train_absorption(measured, out, validation, low_fidelity or (), recipe, workers)
    print(f"{out}: {model.card['rows']:,} rows on {model.card['dyes']:,} dyes")
    print(
        "Mean error on {held_out_rows:,} held-out rows: {held_out_mae_nm} nm".format(**model.card)
    )
    leading = list(model.importances.items())[:5]
    print("Leading features:", "; ".join(f"{name} ({share:.0%})" for name, share in leading))


@train.command()
def generator(
    molecules: Annotated[list[Path], Argument(metavar="FILE...", help="Tables, .smi or SDF.")],
    out: Out,
    setting: Setting = None,
) -> None:
    """Train the emitter preset's generator on lists of molecules. The same command resumes."""
    from jobflow_chromo.learn.emitter.generator import Pretraining
    from jobflow_chromo.runners.training import train_generator

    model = train_generator(molecules, out, _sized(Pretraining, setting))
    print(f"{out}: {model.card['molecules']:,} molecules")


@train.command()
def discriminator(
    measured: Annotated[Path, Argument(metavar="TRAIN", help="Dyes, solvents and properties.")],
    out: Out,
    setting: Setting = None,
    workers: Workers = None,
) -> None:
    """Train the emitter preset's discriminator on measurements."""
    from jobflow_chromo.learn.emitter.discriminator import Ensemble
    from jobflow_chromo.runners.training import train_discriminator

    card = train_discriminator(measured, out, _sized(Ensemble, setting), workers).card
    print(f"{out}: {card['rows']:,} rows on {card['dyes']:,} dyes")
    errors = "; ".join(f"{name} {error:.3g}" for name, error in card["member_mae"].items())
    print(f"One network's mean error on dyes that it hasn't seen: {errors}")


def _sized(recipe: type, settings: list[str] | None) -> Any:
    from jobflow_chromo.presets.campaign_file import unknown

    known, sizes = [one.name for one in fields(recipe)], {}
    for name, _, value in (text.partition("=") for text in settings or ()):
        if name not in known:
            raise InputError(unknown("setting", name, known))
        sizes[name] = int(value) if value.isdecimal() else value
    return recipe(**sizes)


def download(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Download the public tables of dyes, to train models on."""
    from jobflow_chromo.learn.public_data import (
        CREDIT,
        download_absorption_data,
        download_emitter_data,
    )

    print(*download_absorption_data(folder), download_emitter_data(folder), sep="\n")
    print(f"Please credit {CREDIT}.", file=sys.stderr)


def predict(
    asked: Annotated[str, Argument(metavar="INPUT", help="A table of dyes, or one SMILES.")],
    solvent: Annotated[str | None, Option(help="A name or SMILES, for rows without one.")] = None,
    model: Annotated[Path | None, Option(help="By default the packaged one.")] = None,
) -> None:
    """Print, as CSV, each dye's absorption maximum with its 90% interval."""
    from jobflow_chromo.chem.solvents import solvent_smiles
    from jobflow_chromo.learn.absorption.model import load_model
    from jobflow_chromo.learn.absorption.tables import read_dyes
    from jobflow_chromo.readers.tables import MAX_ROWS
    from jobflow_chromo.readers.text import names_a_file
    from jobflow_chromo.report.table import write_rows

    if solvent is not None:
        solvent_smiles(solvent)
    if not names_a_file(asked):
        if solvent is None:
            raise InputError("one SMILES needs --solvent")
        (row,) = rows = load_model(model).predict([asked], solvent)
        if row["reason"]:
            raise InputError(f"{asked}: {row['reason']}")
    else:
        table = read_dyes(asked, solvent is None, MAX_ROWS)
        solvents = [cell or solvent or "" for cell in table.text("solvent")]
        rows = load_model(model).predict(table.text("smiles"), solvents)
        for row, read in zip(rows, table.rows, strict=True):
            row["reason"] = read.problem or row["reason"]
    write_rows(rows, sys.stdout, _FIRST)
