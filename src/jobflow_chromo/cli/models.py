"""The commands that train models and ask them."""

import sys
from dataclasses import fields
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from jobflow_chromo.schemas.errors import InputError

_FIRST = ["smiles", "solvent", "absorption_nm", "absorption_low_nm", "absorption_high_nm", "reason"]

train = typer.Typer(help="Train a model.", no_args_is_help=True)


@train.command()
def absorption(
    measured: Annotated[Path, Argument(metavar="TRAIN", help="smiles, solvent, absorption_nm.")],
    out: Annotated[Path, Option(metavar="MODEL", help="The model's file.")],
    validation: Annotated[Path | None, Option(help="Rows to calibrate on.")] = None,
    low_fidelity: Annotated[list[Path] | None, Option(help="Computed maxima; repeatable.")] = None,
    strategy: Annotated[str, Option(help="default or paper.")] = "default",
    setting: Annotated[
        list[str] | None, Option(help="A size, as in epochs=10; repeatable.")
    ] = None,
    workers: Annotated[int | None, Option(help="Jobs at once; by default one a core.")] = None,
) -> None:
    """Train a model of the absorption maximum. The same command resumes."""
    from jobflow_chromo.learn.absorption.model import RECIPES
    from jobflow_chromo.presets.campaign_file import unknown
    from jobflow_chromo.runners.training import train_absorption

    if strategy not in RECIPES:
        raise InputError(unknown("strategy", strategy, list(RECIPES)))
    known, sizes = [one.name for one in fields(RECIPES[strategy])], {}
    for name, _, value in (text.partition("=") for text in setting or ()):
        if name not in known:
            raise InputError(unknown("setting", name, known))
        sizes[name] = int(value) if value.isdecimal() else value
    recipe = RECIPES[strategy](**sizes)
    model = train_absorption(measured, out, validation, low_fidelity or (), recipe, workers)
    print(f"{out}: {model.card['rows']:,} rows on {model.card['dyes']:,} dyes")
    print(
        "Mean error on {held_out_rows:,} held-out rows: {held_out_mae_nm} nm".format(**model.card)
    )
    leading = list(model.importances.items())[:5]
    print("Leading features:", "; ".join(f"{name} ({share:.0%})" for name, share in leading))


def download(folder: Annotated[Path, Argument(metavar="DIR")]) -> None:
    """Download the public tables of absorption maxima, to train a model on."""
    from jobflow_chromo.learn.absorption.public_data import CREDIT, download_absorption_data

    print(*download_absorption_data(folder), sep="\n")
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
        table = read_dyes(asked, with_solvent=solvent is None)
        solvents = [cell or solvent or "" for cell in table.text("solvent")]
        rows = load_model(model).predict(table.text("smiles"), solvents)
        for row, read in zip(rows, table.rows, strict=True):
            row["reason"] = read.problem or row["reason"]
    write_rows(rows, sys.stdout, _FIRST)
