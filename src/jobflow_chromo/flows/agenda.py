"""The work that a campaign needs next, which follows from its store alone."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from itertools import groupby
from typing import TYPE_CHECKING

from jobflow import Flow, Job

from jobflow_chromo.jobs.evaluation import EvaluationMaker
from jobflow_chromo.jobs.ledger import Ledger
from jobflow_chromo.learn.earlier import as_records
from jobflow_chromo.learn.proxies import limits
from jobflow_chromo.schemas.campaign import Campaign, Generation, Record, Turn

if TYPE_CHECKING:
    from jobflow_chromo.flows.campaign import CampaignMaker

_PREVIEW_HOURS = 1.0
_MOST_REPEATS = 2

Work = list[tuple[EvaluationMaker, list[Record]]]


class TurnIsOver(Exception):
    """Another acquisition has taken over, or the campaign is paused."""


class Agenda:
    """Closes one turn of a campaign, and opens the next."""

    def __init__(self, maker: CampaignMaker, ledger: Ledger, token: str) -> None:
        self._maker, self._ledger, self._token = maker, ledger, token
        self._evaluation = EvaluationMaker(
            ledger.campaign_id, maker.evaluator, maker.objective, maker.pack, maker.candidate_hours
        )

    def advance(self) -> tuple[Turn, list[Flow | Job]]:
        """Store the next turn and return it with its jobs; there are none once all is finished."""
        self._own_turn()
        work = self._work()
        last = self._own_turn()
        names = [(maker.name, record.pick.id) for maker, records in work for record in records]
        turn = Turn(parent=self._token, work=hashlib.sha256(repr(names).encode()).hexdigest())
        if work and (last.token, last.work) == (self._token, turn.work):
            turn.repeats = last.repeats + 1
        if turn.repeats > _MOST_REPEATS:
            self._ledger.set_turn(last.model_copy(update={"work": ""}))
            raise OSError(
                f"the jobs of {len(names)} candidates have failed {turn.repeats} times through a "
                "fault of their machines; they stay pending"
            )
        jobs = [job for one, records in work for job in replace(one, turn=turn.token).make(records)]
        self._own_turn()
        self._ledger.set_turn(turn)
        return turn, jobs

    def _own_turn(self) -> Turn:
        # It may have stored the next turn and been killed before that one's jobs were added.
        if self._token not in ((turn := self._ledger.turn()).token, turn.parent):
            raise TurnIsOver
        return turn

    def _work(self) -> Work:
        campaign = self._ledger.campaign(remember=True)
        if work := self._pending(campaign):
            return work

        from jobflow_chromo.flows.planning import Planner

        planner, ledger = Planner(self._maker, campaign, self._ledger), self._ledger
        has_shortlist = ledger.previews.generation(len(campaign.generations)) is not None
        wants_previews = self._maker.preview and self._maker.surrogate and not has_shortlist
        shortlist = planner.shortlist() if wants_previews else None
        planned = shortlist or planner.next_generation()
        self._own_turn()
        if isinstance(planned, Generation):
            (ledger.previews if shortlist else ledger).add_generation(planned)
            return self._work()
        if leads := self._to_follow_up(campaign.records):
            return [
                (replace(self._evaluation, name="follow up", pack=min(self._maker.pack, 1)), leads)
            ]
        ledger.finish(planned)
        return []

    def _pending(self, campaign: Campaign) -> Work:
        """Return the picks that lack a result, whatever their generation; or else the previews."""
        pending = [record for record in campaign.records if record.evaluation is None]
        if pending:
            groups = groupby(pending, lambda record: record.generation)
            return [(self._evaluation_of(number, campaign), list(some)) for number, some in groups]
        pending = [record for record in campaign.previews if record.evaluation is None]
        if not (pending and (preview := self._maker.preview)):
            return []
        previews = replace(
            self._evaluation,
            campaign_id=self._ledger.previews.campaign_id,
            evaluator=preview.evaluator,
            pack=preview.pack,
            candidate_hours=_PREVIEW_HOURS,
            name="preview",
        )
        return [(previews, pending)]

    def _evaluation_of(self, number: int, campaign: Campaign) -> EvaluationMaker:
        """Return a generation's Maker: a funnel's margins come from earlier ones alone."""
        maker = self._maker
        if not (maker.funnel and hasattr(maker.evaluator, "with_limits")):
            return self._evaluation
        records = [*as_records(maker.earlier), *campaign.records]
        earlier = [record.properties for record in records if record.generation < number]
        funnel = maker.evaluator.with_limits(limits(maker.objective.zone, maker.proxies, earlier))
        return replace(self._evaluation, evaluator=funnel)

    def _to_follow_up(self, records: list[Record]) -> list[Record]:
        maker = self._maker
        can_confirm = getattr(maker.evaluator, "can_confirm", lambda _: False)
        leads = [r for r in records if r.lead or (r.hit and can_confirm(r.evaluation))]
        if not leads or not hasattr(maker.evaluator, "follow_up"):
            return []
        best = maker.objective.best([lead.properties for lead in leads])[: maker.follow_ups]
        return [leads[place] for place in best if leads[place].follow_up is None]
