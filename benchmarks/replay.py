"""Run a campaign's plan on known labels, without jobs or a store."""

from collections.abc import Callable

from jobflow_chromo import CampaignMaker, Evaluation
from jobflow_chromo.flows.planning import Planner
from jobflow_chromo.jobs.evaluation import judged
from jobflow_chromo.schemas.campaign import Campaign, Generation, Pick, Record

Label = Callable[[Pick], Evaluation]


def replay(maker: CampaignMaker, label: Label, preview: Label | None = None) -> Campaign:
    """Return the campaign that `run_campaign` would, if its evaluators gave these labels."""
    campaign = Campaign(id="replay", header=maker.header(), records=[])

    def records(generation: Generation, label: Label) -> list[Record]:
        outcomes = (judged(label(p), maker.evaluator, maker.objective) for p in generation.picks)
        return [
            Record(pick=pick, generation=generation.number, evaluation=outcome, hit=hit)
            for pick, (outcome, hit) in zip(generation.picks, outcomes, strict=True)
        ]

    while True:
        if preview and (shortlist := Planner(maker, campaign).shortlist()):
            campaign.previews += records(shortlist, preview)
        if not isinstance(new := Planner(maker, campaign).next_generation(), Generation):
            return campaign
        campaign.generations.append(new)
        campaign.records += records(new, label)
