"""The records at the top of the report, with all that is shown of each."""

from base64 import b64encode
from dataclasses import dataclass

from jobflow_chromo.report.drawing import drawing
from jobflow_chromo.report.quantities import Quantity, quantities
from jobflow_chromo.report.ranking import ranked
from jobflow_chromo.report.structures import (
    Structure,
    built_structure,
    stored_structure,
    xyz_file_name,
)
from jobflow_chromo.schemas.campaign import Campaign, Record

_MOST_HITS = 100
_NEAR_MISSES = 8
_MOST_BUILT = 10


@dataclass(frozen=True)
class Entry:
    """A record, its place in the ranking from 1, its numbers at each level, and its geometry."""

    rank: int
    record: Record
    numbers: dict[str, Quantity]
    follow_up_numbers: dict[str, Quantity]
    structure: Structure | None

    @property
    def picture(self) -> str:
        """Its drawing as a data address, or nothing."""
        svg = drawing(self.record.pick.smiles)
        return svg and f"data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}"

    @property
    def file_name(self) -> str:
        """The name of its xyz file."""
        return xyz_file_name(self.rank, self.record)


def best_entries(campaign: Campaign) -> list[Entry]:
    """Return the best hits or, while there is none, the nearest misses.

    The first few get a geometry from their SMILES if they have none stored.
    """
    records = ranked(campaign)
    entries = []
    best = [record for record in records if record.hit][:_MOST_HITS] or records[:_NEAR_MISSES]
    for rank, record in enumerate(best, 1):
        structure = stored_structure(record)
        if structure is None and rank <= _MOST_BUILT:
            structure = built_structure(record)
        steps = (record.evaluation, record.follow_up)
        numbers, further = (quantities(step) if step else {} for step in steps)
        entries.append(Entry(rank, record, numbers, further, structure))
    return entries
