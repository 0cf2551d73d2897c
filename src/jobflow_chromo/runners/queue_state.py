"""A submitted campaign's Fireworks: what state they are in, and how they are put right."""

import time
from collections import Counter
from datetime import UTC, datetime, timedelta
from typing import Any

from jobflow_chromo.jobs.configs import ACQUISITION
from jobflow_chromo.runners.firetask import Submission
from jobflow_chromo.schemas.campaign import Turn

_LOCK_WATCH_S = 10.0
_LONGEST_RESERVATION = timedelta(days=1)


class Queue:
    """The Fireworks of one campaign."""

    def __init__(self, submission: Submission) -> None:
        self._submission, self._ledger = submission, submission.ledger
        self._pad = submission.launchpad

    def prepare(self) -> None:
        """Set up an empty LaunchPad, as ``lpad reset`` does, and the indices."""
        if not (self._pad.fw_id_assigner.find_one() or self._pad.fireworks.find_one()):
            self._pad.reset("", require_password=False)
        self._pad.fireworks.create_index([("spec.campaign", 1), ("state", 1)])

    def summary(self) -> list[str]:
        """Say what the current turn's Fireworks are doing, and what is wrong."""
        if self.is_paused(turn := self._ledger.turn()):
            return ["Paused: chromo submit resumes it."]
        states = Counter(one["state"].lower() for one in self._find(_of(turn)))
        lines = [f"Fireworks: {', '.join(f'{n} {s}' for s, n in sorted(states.items())) or 0}."]
        if error := self._last_error(turn):
            lines.append(f"Last error: {error}")
        return lines if self.is_under_way(turn) else [*lines, "None can run: use chromo recover."]

    def _last_error(self, turn: Turn) -> str:
        """Return the last line of the latest error of a Firework of this turn, or of the last."""
        fizzled = self._find({"state": "FIZZLED", "spec.turn": {"$in": [turn.token, turn.parent]}})
        launches = sorted(launch for one in fizzled for launch in one["launches"])
        if not launches or not (action := self._pad.get_launch_by_id(launches[-1]).action):
            return ""
        trace = action.stored_data.get("_exception", {}).get("_stacktrace", "")
        return trace.strip().rpartition("\n")[2]

    def is_paused(self, turn: Turn) -> bool:
        """Say whether the campaign is paused, by us or by ``lpad``."""
        return turn.paused or bool(self._find(_of(turn, "PAUSED", "DEFUSED")))

    def is_under_way(self, turn: Turn) -> bool:
        """Say whether the turn has a Firework that runs or can, or its acquisition is adding it."""
        adding = {"spec.turn": turn.parent, "state": "RUNNING", "spec._category": ACQUISITION}
        return bool(self._find({"$or": [_of(turn, "READY", "RESERVED", "RUNNING"), adding]}))

    def is_evaluating(self, turn: Turn) -> bool:
        """Say whether the turn is under way, and its acquisition yet to start."""
        later = _of(turn, "WAITING", "READY") | {"spec._category": ACQUISITION}
        return bool(self._find(later)) and self.is_under_way(turn)

    def restart(self) -> None:
        """End the turn, and add an acquisition, which finds in the store what is left to do."""
        self._begin(turn := Turn())
        self._submission.start(turn.token)

    def pause(self, patience_s: float) -> int:
        """End the turn, and wait for running jobs to save their work. Count those that haven't."""
        running = {"state": "RUNNING", "spec._category": {"$ne": ACQUISITION}}
        end = time.monotonic() + patience_s
        while True:
            self._begin(Turn(paused=True))
            time.sleep(0.5)  # An acquisition may be just about to store its turn.
            left = len(self._find(running))
            if self._ledger.turn().paused and (not left or time.monotonic() > end):
                return left

    def mend(self, silence_s: float) -> list[str]:
        """Put back what has fizzled or been silent for that long, and say what was done."""
        since = datetime.now(UTC) - timedelta(seconds=silence_s)
        done = ["released a lock that a killed worker held"] if self._unlock(since) else []
        lost, turn = self._lost(silence_s, since), self._ledger.turn()
        again = [one["fw_id"] for one in lost if one["spec"]["turn"] == turn.token]
        self._archive({"fw_id": {"$in": [one["fw_id"] for one in lost], "$nin": again}})
        again += [
            one["fw_id"]
            for one in self._find(_of(turn, "FIZZLED"))
            if not self._has_gone_on(one["fw_id"])
        ]
        for fw_id in again:
            if self._pad.workflows.count_documents({"nodes": fw_id}):
                self._pad.rerun_fw(fw_id)
            else:  # A worker was killed as it added this one.
                self._archive({"fw_id": fw_id})
        done += [f"put {len(again)} lost or fizzled Fireworks back"] if again else []
        return done

    def _lost(self, silence_s: float, since: datetime) -> list[dict[str, Any]]:
        running = self._own({"state": "RUNNING"})
        _, silent, ended = self._pad.detect_lostruns(silence_s, query=running)
        # A Firework is RESERVED without a launch for an instant, unless its worker is killed then.
        taken = {"state": "RESERVED", "launches": [], "updated_on": {"$lt": since}}
        queued = {"state": "RESERVED", "updated_on": {"$lt": since - _LONGEST_RESERVATION}}
        # FireWorks lists those too whose earlier, archived launches have ended.
        ended = self._find({"fw_id": {"$in": ended, "$nin": silent}})
        unrecorded = [one for one in ended if self._ended_before(one, since)]
        return self._find({"$or": [{"fw_id": {"$in": silent}}, taken, queued]}) + unrecorded

    def _ended_before(self, firework: dict[str, Any], since: datetime) -> bool:
        old = {"launch_id": {"$in": firework["launches"]}, "time_end": {"$lt": since.isoformat()}}
        return self._pad.launches.count_documents(old) > 0

    def _has_gone_on(self, fw_id: int) -> bool:
        workflow = self._pad.workflows.find_one({"nodes": fw_id}, [f"links.{fw_id}"])
        children = workflow["links"][str(fw_id)] if workflow else []
        return bool(self._find({"fw_id": {"$in": children}, "state": {"$ne": "WAITING"}}))

    def _unlock(self, since: datetime) -> int:
        """Release the locks of workflows that stay locked and unchanged while they are watched."""
        held = {"name": self._ledger.campaign_id, "locked": True}
        if not (found := list(self._pad.workflows.find(held, ["updated_on"]))):
            return 0
        time.sleep(min(_LOCK_WATCH_S, (datetime.now(UTC) - since).total_seconds()))
        return self._pad.workflows.update_many(
            {"$or": found, "locked": True}, {"$unset": {"locked": True}}
        ).modified_count

    def _begin(self, turn: Turn) -> None:
        self._ledger.set_turn(turn)
        self._archive({"state": {"$in": ["WAITING", "READY", "PAUSED", "DEFUSED"]}})

    def _archive(self, query: dict[str, Any]) -> None:
        self._pad.fireworks.update_many(self._own(query), {"$set": {"state": "ARCHIVED"}})

    def _own(self, query: dict[str, Any]) -> dict[str, Any]:
        return {"spec.campaign": self._ledger.campaign_id} | query

    def _find(self, query: dict[str, Any]) -> list[dict[str, Any]]:
        fields = ["fw_id", "state", "launches", "spec.turn"]
        return list(self._pad.fireworks.find(self._own(query), fields))


def _of(turn: Turn, *states: str) -> dict[str, Any]:
    """Ask for a turn's Fireworks: all, or those in some states."""
    return {"spec.turn": turn.token} | ({"state": {"$in": list(states)}} if states else {})
