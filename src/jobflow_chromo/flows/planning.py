"""What a campaign does next, and what its model says, from its settings and its records."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from jobflow_chromo.jobs.evaluation import requirements
from jobflow_chromo.learn.earlier import as_records
from jobflow_chromo.learn.forecast import Forecast, locate
from jobflow_chromo.learn.selection import (
    Pool,
    pick_by_score,
    pick_spread_out,
    picks_of,
    predicted_within,
)
from jobflow_chromo.learn.surrogates import GPSurrogate
from jobflow_chromo.schemas.campaign import Generation, Record
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.flows.campaign import CampaignMaker


class Planner:
    """Plans a campaign's next generation from those that it has had, and their records."""

    def __init__(
        self, maker: CampaignMaker, generations: Sequence[Generation], records: Sequence[Record]
    ) -> None:
        self._maker, self._generations, self._records = maker, generations, records
        self._stages, self._earlier = maker.all_stages, as_records(maker.earlier)

    def next_generation(self) -> Generation | str:
        """Pick in the first stage that isn't over; or say which rule ends the campaign, if any."""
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
            elif (generation := self._pick(place, count, stage.fresh and not numbers)).picks:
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

    def _pick(self, place: int, count: int, fresh: bool) -> Generation:
        maker, number = self._maker, len(self._generations)
        rng, share = np.random.default_rng([maker.seed, number]), None
        if maker.surrogate is None:
            space = self._stages[self._widest(place)].space
            taken = locate(space, [*self._earlier, *self._records])[1]
            picks = picks_of(space, Pool(self._members(place), taken).sample(count, rng))
        else:
            forecast = self._forecast(self._widest(place), self._records)
            pool = Pool(self._members(place), forecast.taken)
            if fresh or not forecast.properties:
                picks = pick_spread_out(forecast, pool, count, rng)
            else:
                picks, share = pick_by_score(forecast, pool, count, rng, maker.shortlist)
        return Generation(number=number, stage=place, picks=picks, promising_share=share)

    def _widest(self, place: int = 0) -> int:
        """Return the stage whose space holds all the records, and the members of this one."""
        return max([place, *(generation.stage for generation in self._generations)])

    def _members(self, place: int) -> Any:
        stage = self._stages[place]
        start = len(self._stages[place - 1].space) if place else 0
        if stage.parents is not None:
            numbers = {one.number for one in self._generations if one.stage < place}
            before = [record for record in self._records if record.generation in numbers]
            if (forecast := self._forecast(place - 1, before)).properties:
                parents = Pool(range(start), forecast.taken)
                return stage.space.children(predicted_within(forecast, parents, stage.parents))  # type: ignore[attr-defined]
        return range(start, len(stage.space))

    def _forecast(self, place: int, records: Sequence[Record]) -> Forecast:
        maker = self._maker
        return Forecast(
            self._stages[place].space,
            [*self._earlier, *(record for record in records if record.evaluation)],
            maker.surrogate or GPSurrogate(),
            maker.objective,
            requirements(maker.evaluator),
            maker.proxies,
            maker.device,
        )

    def forecast(self) -> Forecast:
        """Return what all the records say."""
        return self._forecast(self._widest(), self._records)

    def predict(self, smiles: Sequence[str]) -> list[dict[str, Any]]:
        """Return a row for each SMILES: see `CampaignMaker.predict`."""
        forecast = self.forecast()
        if not forecast.properties:
            raise InputError("there are too few results to fit a model to")
        rows: list[dict[str, Any]] = [{"smiles": one, "reason": ""} for one in smiles]
        known = []
        for row in rows:
            try:
                known.append((row, forecast.space.describe(row["smiles"])[1]))  # type: ignore[attr-defined]
            except InputError as error:
                row["reason"] = str(error)
        for start in range(0, len(known), 4096):
            chunk, features = zip(*known[start : start + 4096], strict=True)
            for row, columns in zip(chunk, forecast.described(np.array(features)), strict=True):
                row |= columns
        return rows
