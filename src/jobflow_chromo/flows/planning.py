"""What a campaign does next, and what its model says, from its settings and its records."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import batched
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from jobflow_chromo.jobs.evaluation import derived, judged, requirements
from jobflow_chromo.learn.descriptions import descriptions
from jobflow_chromo.learn.earlier import as_records
from jobflow_chromo.learn.forecast import Forecast, locate
from jobflow_chromo.learn.labels import require_offered
from jobflow_chromo.learn.preview import PreviewedSpace
from jobflow_chromo.learn.selection import (
    Pool,
    pick_by_score,
    pick_spread_out,
    picks_of,
    predicted_within,
)
from jobflow_chromo.learn.surrogates import GPSurrogate
from jobflow_chromo.schemas.campaign import Campaign, Generation, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.protocols import LearningSpace, Space

if TYPE_CHECKING:
    from jobflow_chromo.flows.campaign import CampaignMaker
    from jobflow_chromo.jobs.ledger import Ledger

_ASKED_AT_ONCE = 4096


class Planner:
    """Plans a campaign's next generation from those that it has had, and their records."""

    def __init__(
        self, maker: CampaignMaker, campaign: Campaign | None = None, ledger: Ledger | None = None
    ) -> None:
        self._maker, self._stages, self._ledger = maker, maker.all_stages, ledger
        self._generations = campaign.generations if campaign else []
        self._records = campaign.records if campaign else []
        self._previews = campaign.previews if campaign else []
        wanted = getattr(maker.objective, "needs", maker.objective.zone)
        require_offered(self._records, [*wanted, *requirements(maker.evaluator)])
        self._earlier = as_records([row | derived(maker.objective, row) for row in maker.earlier])

    def next_generation(self) -> Generation | str:
        """Pick in the first stage that isn't over; or say which rule ends the campaign, if any."""
        return self._next(self._invent if self._maker.invents else self._pick)

    def shortlist(self) -> Generation | None:
        """Choose the candidates to preview for the next generation, if any are."""
        assert self._maker.preview
        left, per_pick = (
            self._maker.preview.most - len(self._previews),
            self._maker.preview.per_pick,
        )
        seen = [record.pick.index for record in self._previews]

        def choose(place: int, count: int, fresh: bool) -> Generation:
            guided = bool(self._records or self._earlier) and not fresh
            return self._choose(place, min(count * per_pick**guided, left), fresh, seen)

        found = self._next(choose) if left > 0 else ""
        return found if isinstance(found, Generation) else None

    def _next(self, pick: Callable[[int, int, bool], Generation]) -> Generation | str:
        maker, records, reason = self._maker, self._records, ""
        for place, stage in enumerate(self._stages):
            numbers = [one.number for one in self._generations if one.stage == place]
            if len(numbers) >= stage.generations:
                continue
            if maker.stop.has_enough(records):
                return "enough were found"
            if not (count := self._affordable()):
                return "the CPU-hours are spent"
            if maker.stop.is_plateau(numbers, records):
                reason = "no more hits were found"
            elif (generation := pick(place, count, stage.fresh and not numbers)).picks:
                return generation
            else:
                reason = "no candidate is left"
        return reason

    def _affordable(self) -> int:
        maker, expected_s = self._maker, 0.0
        if maker.stop.cpu_hours and not self._records and (hours := maker.expected_cpu_hours()):
            expected_s = 3600 * hours[1] / maker.header().planned
        count = maker.batch if self._generations else maker.initial
        return maker.stop.affordable(count, self._records, expected_s)

    def _invent(self, place: int, count: int, fresh: bool) -> Generation:
        """Teach the space all generations since its stored state, and sample it."""
        maker, number = self._maker, len(self._generations)
        space = cast("LearningSpace", maker.space)

        def seed(*step: int) -> int:
            return int(np.random.SeedSequence([maker.seed, *step]).generate_state(1)[0])

        stored, state = self._ledger.checkpoint() if self._ledger else (0, None)
        if stored > number:  # Another acquisition has overtaken this one.
            return Generation(number=number, picks=[])
        for lesson in range(stored + 1, number + 1) if maker.surrogate else ():
            before = [record for record in self._records if record.generation < lesson]
            state = space.update(state, before, seed(lesson, 1))
            if self._ledger:
                self._ledger.set_checkpoint(lesson, state)
        picks, statistics = space.draw(state, count, self._records, seed(number))
        return Generation(number=number, picks=picks, statistics=statistics)

    def _pick(self, place: int, count: int, fresh: bool) -> Generation:
        """Pick among the previewed candidates, if this generation has some and they are enough."""
        number, taken = len(self._generations), {record.pick.index for record in self._records}
        waiting = [r for r in self._previews if r.pick.index not in taken]
        if len(waiting) < count or waiting[-1].generation < number:
            return self._choose(place, count, fresh)
        space = PreviewedSpace(self._stages[self._widest(place)].space, self._previews)
        forecast = self._forecast(space, self._records)
        pool = Pool(np.array([record.pick.index for record in waiting]), forecast.taken)
        rng = np.random.default_rng([self._maker.seed, number])
        if fresh or not forecast.properties:
            picks = pick_spread_out(forecast, pool, count, rng)
        else:
            picks, _ = pick_by_score(forecast, pool, count, rng, 1)
        return Generation(number=number, stage=place, picks=picks)

    def _choose(self, place: int, count: int, fresh: bool, seen: Sequence[int] = ()) -> Generation:
        maker, number = self._maker, len(self._generations)
        space = self._stages[self._widest(place)].space
        rng, share = np.random.default_rng([maker.seed, number]), None
        if maker.surrogate is None:
            picked = np.int64([record.pick.index for record in self._records])
            taken = np.union1d(locate(space, self._earlier)[1], picked)
            picks = picks_of(space, Pool(self._members(place, rng), taken).sample(count, rng))
        else:
            forecast = self._forecast(space, self._records)
            pool = Pool(self._members(place, rng), np.union1d(forecast.taken, np.int64(seen)))
            if fresh or not forecast.properties:
                picks = pick_spread_out(forecast, pool, count, rng)
            else:
                picks, share = pick_by_score(forecast, pool, count, rng, maker.shortlist)
        if not getattr(maker.objective, "gives_probability", False):
            share = None
        return Generation(number=number, stage=place, picks=picks, promising_share=share)

    def _widest(self, place: int = 0) -> int:
        """Return the stage whose space holds all the records, and the members of this one."""
        return max([place, *(generation.stage for generation in self._generations)])

    def _members(self, place: int, rng: np.random.Generator) -> Any:
        stage = self._stages[place]
        start = len(self._stages[place - 1].space) if place else 0
        if stage.parents is not None:
            numbers = {one.number for one in self._generations if one.stage < place}
            before = [record for record in self._records if record.generation in numbers]
            if (forecast := self._forecast(self._stages[place - 1].space, before)).properties:
                parents = Pool(range(start), forecast.taken)
                return stage.space.children(predicted_within(forecast, parents, stage.parents))  # type: ignore[attr-defined]
        if hasattr(stage.space, "propose"):
            known = [r.pick.smiles for r in (*self._earlier, *self._records, *self._previews)]
            if (offered := stage.space.propose(known, self._parents(), rng)) is not None:
                return offered
        return range(start, len(stage.space))

    def _parents(self) -> list[int]:
        """Return the indices of the best records so far; none if picks are random."""
        objective = self._maker.objective
        whole = [r for r in self._records if None not in map(r.properties.get, objective.zone)]
        best = objective.best([r.properties for r in whole]) if self._maker.surrogate else []
        return [whole[place].pick.index for place in best]

    def _forecast(self, space: Space, records: Sequence[Record]) -> Forecast:
        maker = self._maker
        return Forecast(
            space,
            [*self._earlier, *(record for record in records if record.evaluation)],
            maker.surrogate or GPSurrogate(),
            maker.objective,
            requirements(maker.evaluator),
            maker.proxies,
            maker.device,
        )

    def forecast(self) -> Forecast:
        """Return what all the records say."""
        return self._forecast(self._stages[self._widest()].space, self._records)

    def predict(self, smiles: Sequence[str]) -> list[dict[str, Any]]:
        """Return a row for each SMILES: see `CampaignMaker.predict`."""
        if self._maker.invents:
            return self._measure(smiles)
        forecast = self.forecast()
        if not forecast.properties:
            raise InputError("there are too few results to fit a model to")
        rows: list[dict[str, Any]] = [{"smiles": one, "reason": ""} for one in smiles]
        for some in batched(rows, _ASKED_AT_ONCE, strict=False):
            known, found = [], descriptions(forecast.space, [row["smiles"] for row in some])
            for row, one in zip(some, found, strict=True):
                if isinstance(one, InputError):
                    row["reason"] = str(one)
                else:
                    known.append((row, one[1]))
            guesses = forecast.described(np.array([one for _, one in known])) if known else []
            for (row, _), columns in zip(known, guesses, strict=True):
                row |= derived(self._maker.objective, columns) | columns
        return rows

    def _measure(self, smiles: Sequence[str]) -> list[dict[str, Any]]:
        """Ask the evaluator, since no surrogate is fitted to a space that invents."""
        evaluator, objective = self._maker.evaluator, self._maker.objective
        if not hasattr(evaluator, "measure"):
            raise InputError("this campaign has no model to ask")
        rows = []
        for one, outcome in zip(smiles, evaluator.measure(smiles), strict=True):
            outcome, hit = judged(outcome, evaluator, objective)
            rows.append({"smiles": one, "reason": outcome.reason, "hit": hit} | outcome.properties)
        return rows
