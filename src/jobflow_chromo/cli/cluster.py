"""The commands that put a campaign on FireWorks and look after it there."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from jobflow_chromo.cli.campaign import File, Folder
from jobflow_chromo.schemas.defaults import SILENT_MINUTES


def submit(
    campaign: File,
    folder: Annotated[Path, typer.Option("--dir", help="It then points to the campaign.")],
    launchpad: Annotated[Path, typer.Option(help="The LaunchPad's file, my_launchpad.yaml.")],
) -> None:
    """Add a campaign to FireWorks. The same command resumes it, or extends it."""
    from jobflow_chromo.presets.campaign_file import read_campaign

    maker = read_campaign(campaign)
    from jobflow_chromo.runners.cluster import submit_campaign

    print(f"Submitted as {submit_campaign(maker, folder, launchpad)}.")


def recover(
    folder: Folder,
    silent_minutes: Annotated[
        float, typer.Option(help="A running job without a heartbeat for this long is lost.")
    ] = SILENT_MINUTES,
) -> None:
    """Put lost and fizzled Fireworks back. Safe in cron, and silent when all is well."""
    from jobflow_chromo.runners.cluster import recover_campaign

    for line in recover_campaign(folder, silent_minutes):
        print(f"{folder}: {line}")


def pause(folder: Folder) -> None:
    """Stop a submitted campaign, once its jobs have saved their work. `submit` resumes it."""
    from jobflow_chromo.runners.cluster import pause_campaign

    if left := pause_campaign(folder):
        print(f"{left} Fireworks haven't answered; none will start.", file=sys.stderr)
    print("Paused.")


def fetch(folder: Folder) -> None:
    """Pause a submitted campaign and move it into DIR, to keep it or to run it here."""
    from jobflow_chromo.runners.cluster import fetch_campaign

    fetch_campaign(folder)
    print(f"The campaign is now in {folder}.")
