"""A campaign's documents in a jobflow store."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

from jobflow import JobStore

from jobflow_chromo.schemas.campaign import (
    FORMAT_VERSION,
    Campaign,
    CampaignHeader,
    Generation,
    Record,
)
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Evaluation


@dataclass
class Ledger:
    """Reads and writes one campaign, as documents whose ``uuid`` starts ``campaign/ID/``.

    Every document has a fixed name and is written whole, so repeating a step changes nothing.
    """

    store: JobStore
    campaign_id: str

    @property
    def previews(self) -> Ledger:
        """The ledger of the campaign's previews, whose generations are its shortlists."""
        return Ledger(self.store, f"{self.campaign_id}/previews")

    def open(self, header: CampaignHeader) -> None:
        """Start the campaign, or reopen it if its recipe is unchanged."""
        if stored := self.header():
            require_same_recipe(stored.recipe, header.recipe)
        self.store.ensure_index("uuid")
        self._write("header", header.model_dump(mode="json"))

    def finish(self, stopped: str = "") -> None:
        """Mark the campaign as finished, with the reason if that is early."""
        end = {"finished": True, "stopped": stopped}
        self._write("header", self._read(["header"])["header"] | end)

    def header(self) -> CampaignHeader | None:
        """Return the header, or None if the campaign hasn't started."""
        if (found := self._read(["header"]).get("header")) is None:
            return None
        require_known_format(found["format_version"], f"campaign {self.campaign_id}")
        return CampaignHeader(**found)

    def generation(self, number: int) -> Generation | None:
        """Return a generation's picks, or None if they haven't been made."""
        found = self._read([f"generation/{number}"])
        return next((Generation(**document) for document in found.values()), None)

    def add_generation(self, generation: Generation) -> None:
        """Store a generation's picks."""
        self._write(f"generation/{generation.number}", generation.model_dump(mode="json"))

    def add_evaluation(self, candidate_id: str, evaluation: Evaluation, hit: bool) -> None:
        """Store what a candidate's evaluation gave."""
        self._write(f"evaluation/{candidate_id}", {"evaluation": _plain(evaluation), "hit": hit})

    def add_follow_up(self, candidate_id: str, evaluation: Evaluation) -> None:
        """Store what a lead's follow-up gave."""
        self._write(f"follow-up/{candidate_id}", {"follow_up": _plain(evaluation)})

    def records(self, generations: Sequence[Generation] | None = None) -> list[Record]:
        """Return a record for each pick of these generations (by default all), in order."""
        picks = [
            (generation.number, pick)
            for generation in (self.generations() if generations is None else generations)
            for pick in generation.picks
        ]
        steps = ("evaluation", "follow-up")
        found = self._read([f"{step}/{pick.id}" for _, pick in picks for step in steps])
        return [
            Record(
                pick=pick,
                generation=number,
                **found.get(f"evaluation/{pick.id}", {}),
                **found.get(f"follow-up/{pick.id}", {}),
            )
            for number, pick in picks
        ]

    def campaign(self) -> Campaign:
        """Return everything."""
        if (header := self.header()) is None:
            raise InputError(f"the store holds no campaign {self.campaign_id!r}")
        generations = list(self.generations())
        return Campaign(
            id=self.campaign_id,
            header=header,
            generations=generations,
            records=self.records(generations),
            previews=self.previews.records(),
        )

    def generations(self) -> Iterator[Generation]:
        """Yield the generations so far."""
        for number in count():
            if (generation := self.generation(number)) is None:
                return
            yield generation

    def _read(self, names: list[str]) -> dict[str, dict[str, Any]]:
        uuids = {f"campaign/{self.campaign_id}/{name}": name for name in names}
        documents = self.store.query({"uuid": {"$in": list(uuids)}}, load=True)
        return {uuids[document["uuid"]]: document["output"] for document in documents}

    def _write(self, name: str, output: dict[str, Any]) -> None:
        uuid = f"campaign/{self.campaign_id}/{name}"
        self.store.update({"uuid": uuid, "index": 1, "output": output})


def require_same_recipe(stored: dict[str, Any], new: dict[str, Any]) -> None:
    """Refuse settings that differ from a stored campaign's."""
    if change := _difference(stored, new):
        raise InputError(
            f"the stored campaign has other settings ({change}); restore them, "
            "or start a new campaign"
        )


def require_known_format(version: int, what: str) -> None:
    """Refuse what a later release stored."""
    if version > FORMAT_VERSION:
        raise InputError(
            f"{what} has format version {version}, and this release reads up to "
            f"{FORMAT_VERSION}: upgrade jobflow-chromo"
        )


def _plain(evaluation: Evaluation) -> dict[str, Any]:
    """Drop a subclass's own fields, so that reading a campaign needs none of its classes."""
    return evaluation.model_dump(mode="json", include=set(Evaluation.model_fields))


def _difference(stored: Any, new: Any, path: str = "") -> str | None:
    """Name the stored settings that have changed. One that a later release adds hasn't."""
    if isinstance(stored, dict) and isinstance(new, dict):
        if path == "objective" and stored.keys() != new.keys():
            return "the objective names other properties"
        changes = (_difference(v, new.get(k), f"{path}.{k}".lstrip(".")) for k, v in stored.items())
        return "; ".join(filter(None, changes)) or None
    if stored == new:
        return None
    values = f"was {stored!r} and is now {new!r}"
    return f"{path} {values if len(values) < 100 else 'has changed'}"
