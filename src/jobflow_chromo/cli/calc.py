"""``chromo calc``: one calculation."""

import json
import os
import warnings
from dataclasses import fields
from enum import StrEnum
from importlib import import_module
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.schemas.documents import MoleculeDoc

_MAKERS = {
    "energy": "jobs.ground_state.EnergyMaker",
    "optimize": "jobs.ground_state.OptimizeMaker",
    "delta-scf": "jobs.ground_state.DeltaSCFMaker",
    "spin-splitting": "flows.spin_splitting.SpinSplittingMaker",
    "r-nd": "jobs.ground_state.RNDMaker",
    "reorganization": "flows.charge_transfer.ReorganizationMaker",
    "redox": "flows.charge_transfer.RedoxMaker",
    "tddft": "jobs.tddft.TDDFTMaker",
    "s1-t1": "flows.singlet_triplet.SingletTripletMaker",
}
Kind = StrEnum("Kind", {name: name for name in _MAKERS})  # type: ignore[misc]


def calc(
    kind: Annotated[Kind, Argument(metavar="KIND", help=", ".join(_MAKERS))],
    structure: Annotated[str, Argument(metavar="INPUT", help="An xyz file or a SMILES.")],
    as_json: Annotated[bool, Option("--json", help="Print the whole document as JSON.")] = False,
    charge: Annotated[int | None, Option(help="By default the input's own, or 0.")] = None,
    multiplicity: Annotated[
        int | None, Option(help="By default the input's own, or the lowest.")
    ] = None,
    engine: Annotated[str, Option(help="pyscf, psi4 or xtb.")] = "pyscf",
    functional: Annotated[
        list[str] | None,
        Option(help="Repeatable; 'consensus' means the 23. By default b3lyp; for TDDFT, wb97x-d."),
    ] = None,
    basis: Annotated[str | None, Option(help="By default lacvp*.")] = None,
    solvent: Annotated[str | None, Option(help="A solvent's name, such as water.")] = None,
    tight: Annotated[bool, Option("--tight", help="Converge further, on finer grids.")] = False,
    state_control: Annotated[bool, Option(help="Search for the lowest open-shell state.")] = True,
    threads: Annotated[int | None, Option(min=1, help="By default all cores.")] = None,
    orbitals: Annotated[
        list[str] | None, Option(help="Save them in this folder: molden or cube. Repeatable.")
    ] = None,
    high_spin: Annotated[
        str | None, Option(help="spin-splitting: the second geometry. Neither is then optimised.")
    ] = None,
    high_spin_multiplicity: Annotated[
        int | None, Option(help="spin-splitting: by default the usual one for the metal.")
    ] = None,
    electron: Annotated[
        bool, Option("--electron", help="reorganization: the electron's too.")
    ] = False,
    coupling_ev: Annotated[
        float | None, Option(help="reorganization: the coupling for a Marcus rate.")
    ] = None,
    electrode: Annotated[
        str | None, Option(help="redox: SHE (the default), SCE, Ag/AgCl or Fc+/Fc.")
    ] = None,
    states: Annotated[int | None, Option(help="tddft: how many; by default 30.")] = None,
    triplets: Annotated[bool, Option("--triplets", help="tddft: in place of singlets.")] = False,
    full: Annotated[bool, Option("--full", help="tddft, s1-t1: not Tamm–Dancoff.")] = False,
) -> None:
    """Run one calculation on a molecule."""
    from jobflow_chromo.chem.structures import read_structure

    molecules = [read_structure(structure, charge, multiplicity)]
    if high_spin is not None:
        if kind != "spin-splitting":
            raise InputError(f"--high-spin has no meaning for {kind}.")
        molecules.append(read_structure(high_spin, int(molecules[0].charge), None))
    if threads:
        os.environ["CHROMO_THREADS"] = str(threads)

    module, _, name = _MAKERS[kind].rpartition(".")
    maker = getattr(import_module(f"jobflow_chromo.{module}"), name)
    known = {field.name for field in fields(maker)}
    settings: dict[str, Any] = {"engine": engine, "state_control": state_control}
    if functional and "functionals" in known:
        settings["functionals"] = functional
    elif functional:
        if len(functional) > 1:
            raise InputError(f"{kind} takes one --functional, not {len(functional)}.")
        settings["functional"] = functional[0]
    if kind == "spin-splitting" and multiplicity in (1, 2):
        settings["low_spin_multiplicity"] = multiplicity
    for option, field, value in (
        ("--basis", "basis", basis),
        ("--solvent", "solvent", solvent),
        ("--tight", "accuracy", "tight" if tight else None),
        ("--orbitals", "orbital_files", orbitals or None),
        ("--high-spin-multiplicity", "high_spin_multiplicity", high_spin_multiplicity),
        ("--electron", "electron", electron or None),
        ("--coupling-ev", "coupling_ev", coupling_ev),
        ("--electrode", "reference_electrode", electrode),
        ("--states", "states", states),
        ("--triplets", "triplets", triplets or None),
        ("--full", "tamm_dancoff", False if full else None),
    ):
        if value is not None:
            if field not in known:
                raise InputError(f"{option} has no meaning for {kind}.")
            settings[field] = value
    _show(_run(maker(**settings).make(*molecules)), as_json)


def _run(flow: Any) -> MoleculeDoc:
    from jobflow import JobStore, run_locally
    from maggma.stores import MemoryStore

    store = JobStore(MemoryStore())
    with warnings.catch_warnings(action="ignore", category=FutureWarning):  # jobflow's own
        run_locally(flow, log=False, store=store, raise_immediately=True)
    return flow.output.resolve(store)


def _show(document: MoleculeDoc, as_json: bool) -> None:
    from emmet.core.structure import MoleculeMetadata

    failure = document.failure
    if failure and failure.kind == "bad_input":
        raise InputError(failure.message)
    hidden = {*MoleculeMetadata.model_fields, "molecule", "high_spin_molecule"}
    hidden -= {"formula_alphabetical", "charge", "spin_multiplicity"}
    values = document.model_dump(mode="json", exclude=hidden)
    if as_json:
        typer.echo(json.dumps(values, indent=2))
    elif not failure:
        typer.echo("\n".join(_as_text(values)))
    if failure:
        typer.echo(f"The calculation failed: {failure.message}", err=True)
        raise typer.Exit(1)
    for point in getattr(document, "points", ()):
        if point.failure:
            typer.echo(f"{point.functional} ({point.state}): {point.failure.message}", err=True)


def _as_text(values: dict[str, Any]) -> list[str]:
    lines = []
    for key, value in values.items():
        if key == "points" and "energy_hartree" in values and len(value) > 1:
            lines.append("energy_hartree by functional")
            lines += [f"  {p['functional']:<30}{_cell(p['energy_hartree'], 8)}" for p in value]
        elif key in ("low_spin", "verified", "true_mlct") and value is None:
            lines.append(f"{key:<32}undecided")
        elif key in ("points", "spectrum") or value in (None, "", []):
            continue
        elif key == "excitations":
            columns = [column for column in value[0] if column != "nto_weights"]
            lines.append("  ".join(columns))
            lines += ["  ".join(_cell(row[c]).rjust(len(c)) for c in columns) for row in value]
        elif isinstance(value, dict):
            lines += [key, *(f"  {name:<30}{_cell(item)}" for name, item in value.items())]
        elif isinstance(value, list) or key == "xyz":
            lines += [key, *([value] if key == "xyz" else [f"  {item}" for item in value])]
        else:
            lines.append(f"{key:<32}{_cell(value, 8 if key == 'energy_hartree' else 4)}")
    return lines


def _cell(value: object, decimals: int = 4) -> str:
    if isinstance(value, float):
        return f"{value:.{decimals}f}" if abs(value) < 1e6 else f"{value:.3e}"
    return "failed" if value is None else str(value)
