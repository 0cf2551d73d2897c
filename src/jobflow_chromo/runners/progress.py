"""How far a campaign has got, wherever it runs."""

from pathlib import Path

from jobflow_chromo.runners.folder import load_campaign
from jobflow_chromo.runners.mongo import Pointer
from jobflow_chromo.schemas.campaign import Campaign


def load_progress(folder: Path | str) -> tuple[Campaign, list[str]]:
    """Read a campaign and, while it is unfinished on FireWorks, what its Fireworks are doing."""
    if Pointer.read(folder) is None:
        return load_campaign(folder), []

    from jobflow_chromo.runners.cluster import queue_of

    with queue_of(folder) as (queue, ledger):
        campaign = ledger.campaign()
        return campaign, [] if campaign.header.finished else queue.summary()
