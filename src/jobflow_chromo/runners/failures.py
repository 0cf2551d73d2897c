"""What can be done about a campaign's failed candidates: read their logs, and try them again."""

import re
from collections.abc import Sequence
from pathlib import Path

from jobflow_chromo.engines.scratch import unzip
from jobflow_chromo.jobs.cache import forget_failure
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.runners.folder import about, locked, open_ledger
from jobflow_chromo.runners.mongo import Pointer
from jobflow_chromo.schemas.campaign import Campaign, Record
from jobflow_chromo.schemas.errors import InputError


def retry_failed(folder: Path | str, ids: Sequence[str] = ()) -> list[str]:
    """Make failed evaluations and follow-ups pending again, by default all; return their ids.

    A submitted campaign takes them up by itself, unless it is paused; one that runs in its folder
    does when it is run again. Calculations that succeeded are not repeated.
    """
    with locked(folder):
        if Pointer.read(folder) is None:
            with open_ledger(folder) as ledger, about(folder):
                return _clear(ledger, ids)

        from jobflow_chromo.runners.cluster import queue_of

        with queue_of(folder) as (queue, ledger), about(folder):
            cleared, turn = _clear(ledger, ids), ledger.turn()
            if cleared and not (queue.is_paused(turn) or queue.is_evaluating(turn)):
                queue.restart()
            return cleared


def write_logs(folder: Path | str, candidate_id: str) -> Path:
    """Unpack the inputs and logs of a candidate's calculations in the folder; return where."""
    with open_ledger(folder) as ledger, about(folder):
        if not (logs := [log for log in ledger.logs(candidate_id) if log.archive]):
            _records(ledger.campaign(), [candidate_id])
            raise InputError(f"no engine has run for {candidate_id}")
    target = Path(folder, "logs", re.sub(r"^\.|[^\w.~+-]", "_", candidate_id)[:100]).resolve()
    for log in logs:
        unzip(log.archive, target / f"{log.task}-{log.calculation[:8]}")
    return target


def _clear(ledger: Ledger, ids: Sequence[str]) -> list[str]:
    campaign, cleared = ledger.campaign(), []
    records = _records(campaign, ids) if ids else campaign.records
    failed = [record for record in records if _has_failed(record)]
    if ids and len(failed) < len(records):
        sound = next(record for record in records if not _has_failed(record))
        raise InputError(f"{sound.pick.id} hasn't failed: its status is {sound.status}")
    for record in failed:
        for log in ledger.logs(record.pick.id):
            forget_failure(ledger.store, log.calculation)
        ledger.clear_outcome(record.pick.id, follow_up=record.status != "failed")
        cleared.append(record.pick.id)
    if cleared:
        ledger.open(campaign.header)
    return cleared


def _has_failed(record: Record) -> bool:
    return any(step and step.status == "failed" for step in (record.evaluation, record.follow_up))


def _records(campaign: Campaign, ids: Sequence[str]) -> list[Record]:
    known = {record.pick.id: record for record in campaign.records}
    if unknown := [name for name in ids if name not in known]:
        raise InputError(f"the campaign has picked no candidate {unknown[0]!r}")
    return [known[name] for name in dict.fromkeys(ids)]
