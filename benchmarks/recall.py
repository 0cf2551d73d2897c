"""Replay hole-transport campaigns of 50 + 10 × 50 picks on OCELOT, and count its top 1% found.

    python benchmarks/recall.py --data DIR --previews FILE [--objectives …] [--strategies …]

The default was developed on all the objectives but ``report``.
"""

import argparse
import dbm
import json
import tempfile
from collections.abc import MutableMapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from replay import replay

from jobflow_chromo import CampaignMaker, Evaluation, read_campaign
from jobflow_chromo.learn.table_space import listing
from jobflow_chromo.schemas.campaign import Pick

SHARE = 0.01
STRATEGIES = {
    "default": {},
    "no-previews": {"previews": 0},
    "paper": {"strategy": "paper"},
    "random": {"strategy": "random"},
}
OBJECTIVES = {
    "report": {"hr": {"good": 0.1, "bad": 0.3}, "homo": {"target": -6.5, "good": 0.15, "bad": 0.3}},
    "triplet": {"s0t1": {"good": 1, "bad": 2}, "vea": {"target": -1, "good": 0.15, "bad": 0.3}},
    "electron": {
        "er": {"good": 0.15, "bad": 0.35},
        "vea": {"target": -0.9, "good": 0.15, "bad": 0.3},
    },
    "lumo": {"er": {"good": 0.15, "bad": 0.35}, "lumo": {"target": -1.3, "good": 0.15, "bad": 0.3}},
}


def campaign_on(table: Path, objective: str, strategy: str) -> CampaignMaker:
    """Read the campaign as a user would write it."""
    keys = {
        "preset": "hole-transport",
        "space": {"table": str(table.resolve())},
        "evaluator": {"lookup": str(table.resolve())},
        "objective": OBJECTIVES[objective],
        **STRATEGIES[strategy],
    }
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(json.dumps(keys), file=file, flush=True)
        return read_campaign(file.name)


def recall(maker: CampaignMaker, previews: MutableMapping[str, bytes]) -> tuple[float, float]:
    """Return the share of the true top that a campaign picks, and its previews' CPU time."""
    columns = listing(maker.evaluator.location, tuple(maker.evaluator.columns)).numbers
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    top = np.argsort([-maker.objective.score(row) for row in rows])[: round(SHARE * len(rows))]

    def preview(pick: Pick) -> Evaluation:
        if pick.smiles not in previews:
            cheap = maker.preview.evaluator
            previews[pick.smiles] = (
                cheap.make.original(cheap, pick.smiles).model_dump_json().encode()
            )
        return Evaluation.model_validate_json(previews[pick.smiles])

    campaign = replay(
        maker, lambda p: Evaluation(properties=rows[p.index]), maker.preview and preview
    )
    found = np.isin(top, [record.pick.index for record in campaign.records])
    return float(found.mean()), sum(record.evaluation.cpu_s for record in campaign.previews)


def main() -> None:
    """Print each strategy's recall by seed, and its mean."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds ocelot.csv")
    parser.add_argument("--objectives", nargs="+", choices=OBJECTIVES, default=["report"])
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    parser.add_argument("--previews", type=Path, required=True, help="keeps them between runs")
    options = parser.parse_args()
    previews = dbm.open(options.previews, "c")  # noqa: SIM115
    for objective in options.objectives:
        for strategy in options.strategies:
            maker, found = campaign_on(options.data / "ocelot.csv", objective, strategy), []
            for seed in options.seeds:
                share, xtb_s = recall(replace(maker, seed=seed), previews)
                found.append(share)
                print(f"  seed {seed}: {share:.3f}; previews {xtb_s:.0f} CPU s", flush=True)
            print(f"{objective}, {strategy}: {np.mean(found):.3f}", flush=True)


if __name__ == "__main__":
    main()
