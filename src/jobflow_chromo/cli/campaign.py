"""The commands that start, run and show a campaign."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

from jobflow_chromo.schemas.errors import InputError

File = Annotated[Path, typer.Argument(help="The campaign file.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The campaign's folder.")]


def init(
    preset: Annotated[str, typer.Argument(help="chromophore, hole-transport or emitter")],
) -> None:
    """Print a commented campaign file to start from."""
    from jobflow_chromo.presets.campaign_file import template

    print(template(preset), end="")


def estimate(campaign: File) -> None:
    """Check a campaign file, and print the size of its space and its expected CPU-hours."""
    from jobflow_chromo.presets.campaign_file import read_campaign

    maker = read_campaign(campaign)
    header, hours = maker.header(), maker.expected_cpu_hours()
    if header.space_size is None:
        print(f"space: generated\nsamples: {header.planned:,}")
    else:
        print(f"space: {header.space_size:,}\npicks: {header.planned:,}")
    if hours:
        least, most = (f"{float(f'{value:.2g}'):,g}" for value in hours)
        print(f"CPU-hours: {most}")
        if least != most:
            print(f"CPU-hours if the funnel stops every pick at its first screens: {least}")


def run(
    campaign: File,
    folder: Annotated[Path, typer.Option("--dir", help="Where its results are kept.")],
    workers: Annotated[
        int | None, typer.Option(help="Jobs at once; by default one a core.")
    ] = None,
) -> None:
    """Run a campaign here. The same command resumes it, or extends it if `generations` grew."""
    from jobflow_chromo.presets.campaign_file import read_campaign

    maker = read_campaign(campaign)
    from jobflow_chromo.runners.local import run_campaign

    run_campaign(maker, folder, workers)
    status(folder)


def status(folder: Folder) -> None:
    """Show a campaign's progress."""
    from jobflow_chromo.report.table import generation_rows
    from jobflow_chromo.runners.progress import load_progress

    campaign, fireworks = load_progress(folder)
    rows, header = generation_rows(campaign), campaign.header
    for cells in [list(rows[0]), *(["-" if v is None else v for v in r.values()] for r in rows)]:
        print(*(f"{cell:>{max(len(name), 5)}}" for name, cell in zip(rows[0], cells, strict=True)))
    done = rows[-1]["picked"] - rows[-1]["pending"]
    state = "Finished" if header.finished else "Unfinished"
    if header.stopped:
        state = f"Finished early, since {header.stopped}"
    if header.space_size is None:
        print(f"{state}: {done:,} molecules, of {header.planned:,} planned samples.")
    else:
        planned = max(header.planned, done)
        print(f"{state}: {done} of {planned}, in a space of {header.space_size:,}.")
    if previews := [record.evaluation for record in campaign.previews if record.evaluation]:
        hours = sum(preview.cpu_s for preview in previews) / 3600
        print(f"Previews: {len(previews)}, in a further {hours:.3f} CPU-hours.")
    for line in fireworks:
        print(line, file=sys.stderr)


def export(folder: Folder) -> None:
    """Print a campaign as CSV, a row a candidate."""
    from jobflow_chromo.report.table import write_csv
    from jobflow_chromo.runners.folder import load_campaign

    write_csv(load_campaign(folder), sys.stdout)


def ask(
    campaign: File,
    asked: Annotated[str, typer.Argument(metavar="INPUT", help="A SMILES, or a file of them.")],
    folder: Annotated[
        Path | None, typer.Option("--dir", help="Its results; without, only earlier_results.")
    ] = None,
) -> None:
    """Print, as CSV, what a campaign's model predicts of any candidates."""
    from jobflow_chromo.presets.campaign_file import read_campaign
    from jobflow_chromo.readers.molecules import read_molecules
    from jobflow_chromo.readers.text import names_a_file
    from jobflow_chromo.report.table import write_rows
    from jobflow_chromo.runners.folder import load_campaign

    is_table = names_a_file(asked)
    smiles = read_molecules(asked).text("smiles") if is_table else [asked]
    rows = read_campaign(campaign).predict(smiles, load_campaign(folder) if folder else None)
    if not is_table and rows[0]["reason"]:
        raise InputError(f"{asked}: {rows[0]['reason']}")
    write_rows(rows, sys.stdout, ["smiles"])


def report(folder: Folder) -> None:
    """Write DIR/report.html, and print its path."""
    from jobflow_chromo.report.page import write_report
    from jobflow_chromo.runners.folder import load_campaign

    path = folder.resolve() / "report.html"
    write_report(load_campaign(folder), path)
    print(path)


def logs(folder: Folder, candidate: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Unpack the inputs and logs of a candidate's calculations in DIR/logs, and print the path."""
    from jobflow_chromo.runners.failures import write_logs

    print(write_logs(folder, candidate))


def retry(
    folder: Folder,
    ids: Annotated[list[str] | None, typer.Argument(help="By default all that failed.")] = None,
) -> None:
    """Make failed candidates pending. FireWorks then takes them up, or the next `run` does."""
    from jobflow_chromo.runners.failures import retry_failed

    print(f"Pending again: {len(retry_failed(folder, ids or ()))}.")


def space(
    ligands: Annotated[
        Path | None, typer.Argument(help="A table or .smi file; by default the built-in set.")
    ] = None,
    max_heavy_atoms: Annotated[int, typer.Option(min=1, help="In one ligand.")] = 25,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Count the complexes that a ligand list makes, and list its rejected rows."""
    from jobflow_chromo.chem.ligands import builtin_ligands, read_ligands
    from jobflow_chromo.learn.complex_space import ComplexSpace
    from jobflow_chromo.learn.hammett_space import HammettSpace

    usable = read_ligands(ligands, max_heavy_atoms) if ligands else builtin_ligands(max_heavy_atoms)
    complexes = ComplexSpace(usable)
    counts = {
        "ligands": len(usable),
        "base_complexes": len(complexes),
        "functionalized_complexes": len(HammettSpace(complexes)) - len(complexes),
    }
    if as_json:
        rejected = [{"row": item.row, "reason": item.reason} for item in usable.rejected]
        print(json.dumps(counts | {"rejected": rejected}, indent=2))
        return
    for item in usable.rejected:
        print(f"rejected row {item.row}: {item.reason}")
    for name, count in counts.items():
        print(f"{name.replace('_', ' ')}: {count:,}")
