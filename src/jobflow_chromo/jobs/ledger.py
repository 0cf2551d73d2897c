"""A campaign's documents in a jobflow store."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import batched
from typing import Any
from uuid import uuid4

from jobflow import JobStore

from jobflow_chromo.jobs.blobs import Blob
from jobflow_chromo.schemas.campaign import (
    FORMAT_VERSION,
    Campaign,
    CampaignHeader,
    Effort,
    Generation,
    Log,
    Record,
    Turn,
)
from jobflow_chromo.schemas.errors import InputError, require_known_format
from jobflow_chromo.schemas.records import Evaluation

_PREVIEWS, _STATE = "/previews", "space"
_NAMES_A_QUERY = 10_000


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
        return Ledger(self.store, self.campaign_id + _PREVIEWS)

    @property
    def prefix(self) -> str:
        """How the ``uuid`` of each of its documents starts."""
        return f"campaign/{self.campaign_id}/"

    def open(self, header: CampaignHeader) -> None:
        """Start the campaign, or reopen it if its recipe is unchanged."""
        if stored := self.header():
            require_same_recipe(stored.recipe, header.recipe)
        self.store.ensure_index("uuid")
        fresh = {"finished": False, "stopped": "", "edition": uuid4().hex}
        self._write("header", header.model_dump(mode="json") | fresh)

    def finish(self, stopped: str = "") -> None:
        """Mark the campaign as finished, with the reason if that is early."""
        self._write("header", self._one("header") | {"finished": True, "stopped": stopped})

    def header(self) -> CampaignHeader | None:
        """Return the header, or None if the campaign hasn't started."""
        if not (found := self._one("header")):
            return None
        require_known_format(found["format_version"], FORMAT_VERSION, "the campaign")
        return CampaignHeader(**found)

    def turn(self) -> Turn:
        """Return the turn that is on. The previews share the campaign's."""
        if found := Ledger(self.store, self.campaign_id.removesuffix(_PREVIEWS))._one("turn"):
            return Turn(**found)
        raise InputError(
            "this worker's store doesn't hold the campaign: every worker needs the same "
            "JOB_STORE in its jobflow.yaml"
        )

    def set_turn(self, turn: Turn) -> None:
        """Begin a turn, and so end the one before."""
        self._write("turn", turn.model_dump())

    def generation(self, number: int) -> Generation | None:
        """Return a generation's picks, or None if they haven't been made."""
        found = self._one(f"generation/{number}")
        return Generation(**found) if found else None

    def add_generation(self, generation: Generation) -> None:
        """Store a generation's picks, unless it has some."""
        if not self._one(name := f"generation/{generation.number}"):
            self._write(name, generation.model_dump(mode="json"))

    def has_outcome(self, candidate_id: str, follow_up: bool) -> bool:
        """Say whether a candidate's evaluation, or its follow-up, is stored."""
        return bool(self._one(_step(candidate_id, follow_up)))

    def add_evaluation(self, candidate_id: str, evaluation: Evaluation, hit: bool) -> None:
        """Store what a candidate's evaluation gave."""
        self._write(_step(candidate_id, False), {"evaluation": _plain(evaluation), "hit": hit})

    def add_follow_up(self, candidate_id: str, evaluation: Evaluation) -> None:
        """Store what a lead's follow-up gave."""
        self._write(_step(candidate_id, True), {"follow_up": _plain(evaluation)})

    def clear_outcome(self, candidate_id: str, follow_up: bool) -> None:
        """Make a step pending again, with a new budget. `open` then tells the workers."""
        self.set_effort(candidate_id, follow_up, Effort())
        self._write(_step(candidate_id, follow_up), {})

    def effort(self, candidate_id: str, follow_up: bool) -> Effort:
        """Return what has been spent on a step."""
        return Effort(**self._one(f"effort/{_step(candidate_id, follow_up)}"))

    def set_effort(self, candidate_id: str, follow_up: bool, effort: Effort) -> None:
        """Store what has been spent on a step."""
        self._write(f"effort/{_step(candidate_id, follow_up)}", effort.model_dump())

    def add_log(self, candidate_id: str, log: Log) -> None:
        """Store the log of one of a candidate's calculations."""
        self._write(f"log/{candidate_id}", log.model_dump(), index=_index(log.calculation))

    def logs(self, candidate_id: str, calculation: str = "") -> list[Log]:
        """Return the logs of a candidate's calculations, or of one of them, oldest first."""
        which = {"index": _index(calculation)} if calculation else {}
        found = self.store.docs_store.query({"uuid": f"{self.prefix}log/{candidate_id}", **which})
        return sorted((Log(**document["output"]) for document in found), key=lambda log: log.time)

    def geometry(self, smiles: str) -> dict[str, Any]:
        """Return the serialised geometry that a SMILES was started from; empty if there is none."""
        return self._one(f"geometry/{smiles}")

    def add_geometry(self, smiles: str, molecule: dict[str, Any]) -> None:
        """Store it."""
        self._write(f"geometry/{smiles}", molecule)

    def checkpoint(self) -> tuple[int, bytes | None]:
        """Return the last generation for which a learning space's state is stored, and that."""
        number, _, state = (Blob(self.store, self.prefix + _STATE).read() or b"0").partition(b" ")
        return int(number), state or None

    def set_checkpoint(self, number: int, state: bytes) -> None:
        """Store them, in place of the earlier ones."""
        Blob(self.store, self.prefix + _STATE).write(b"%d %b" % (number, state))

    def campaign(self, remember: bool = False) -> Campaign:
        """Return everything.

        With `remember`, this process reads a generation only until all of it is evaluated, and
        the records returned are not to be changed.
        """
        if (header := self.header()) is None:
            raise InputError(f"the store holds no campaign {self.campaign_id!r}")
        edition = header.edition if remember else None
        generations, records = self._history(edition)
        return Campaign(
            id=self.campaign_id,
            header=header,
            generations=generations,
            records=self._followed_up(records),
            previews=self.previews._history(edition)[1],
        )

    def _history(self, edition: str | None) -> tuple[list[Generation], list[Record]]:
        known = _closed(self.campaign_id, edition) if edition else []
        later = self._generations(len(known))
        found = self._read([_step(pick.id, False) for one in later for pick in one.picks])
        history = list(known)
        for one in later:
            records = [
                Record(pick=pick, generation=one.number, **found.get(_step(pick.id, False), {}))
                for pick in one.picks
            ]
            history.append((one, records))
            if one.number == len(known) and all(record.evaluation for record in records):
                known.append((one, records))
        return [one for one, _ in history], [record for _, some in history for record in some]

    def _generations(self, first: int) -> list[Generation]:
        found: list[Generation] = []
        while True:
            numbers = range(first + len(found), first + 2 * len(found) + 8)
            documents = self._read([f"generation/{number}" for number in numbers])
            for number in numbers:
                if (document := documents.get(f"generation/{number}")) is None:
                    return found
                found.append(Generation(**document))

    def _followed_up(self, records: list[Record]) -> list[Record]:
        places = {_step(r.pick.id, True): place for place, r in enumerate(records) if r.hit}
        for name, document in self._read(list(places)).items():
            records[places[name]] = Record(**dict(records[places[name]]) | document)
        return records

    def _one(self, name: str) -> dict[str, Any]:
        return self._read([name]).get(name, {})

    def _read(self, names: list[str]) -> dict[str, dict[str, Any]]:
        found: dict[str, dict[str, Any]] = {}
        for some in batched(names, _NAMES_A_QUERY, strict=False):
            uuids = {self.prefix + name: name for name in some}
            documents = self.store.docs_store.query({"uuid": {"$in": list(uuids)}})
            found |= {uuids[document["uuid"]]: document["output"] for document in documents}
        return found

    def _write(self, name: str, output: dict[str, Any], index: int = 1) -> None:
        document = {"uuid": self.prefix + name, "index": index, "output": output}
        self.store.docs_store.update(document, ["uuid", "index"])


@lru_cache(maxsize=2)
def _closed(campaign_id: str, edition: str) -> list[tuple[Generation, list[Record]]]:
    """Return the list in which this process keeps the generations that can no longer change."""
    return []


def _index(digest: str) -> int:
    return int(digest[:15], 16)


def _step(candidate_id: str, follow_up: bool) -> str:
    return f"{'follow-up' if follow_up else 'evaluation'}/{candidate_id}"


def require_same_recipe(stored: dict[str, Any], new: dict[str, Any]) -> None:
    """Refuse settings that differ from a stored campaign's."""
    if change := _difference(stored, new):
        raise InputError(
            f"the stored campaign has other settings ({change}); restore them, "
            "or start a new campaign"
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
