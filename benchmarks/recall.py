"""Replay hole-transport campaigns of 50 + 10 × 50 picks on OCELOT, and count its top 1% found.

    python benchmarks/recall.py --data DIR [--objectives report] [--strategies default paper]

The default was developed on all the objectives but ``report``.
"""

import argparse
import json
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from replay import replay

from jobflow_chromo import CampaignMaker, Evaluation, read_campaign
from jobflow_chromo.learn.table_space import listing

SHARE = 0.01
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
        "strategy": strategy,
    }
    with tempfile.NamedTemporaryFile("w", suffix=".yaml") as file:
        print(json.dumps(keys), file=file, flush=True)
        return read_campaign(file.name)


def recall(maker: CampaignMaker) -> float:
    """Return the share of the true top that a campaign picks."""
    columns = listing(maker.evaluator.location, tuple(maker.evaluator.columns)).numbers
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    top = np.argsort([-maker.objective.score(row) for row in rows])[: round(SHARE * len(rows))]
    campaign = replay(maker, lambda pick: Evaluation(properties=rows[pick.index]))
    return float(np.isin(top, [record.pick.index for record in campaign.records]).mean())


def main() -> None:
    """Print each strategy's recall by seed, and its mean."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds ocelot.csv")
    parser.add_argument("--objectives", nargs="+", choices=OBJECTIVES, default=["report"])
    parser.add_argument("--strategies", nargs="+", default=["default", "paper", "random"])
    parser.add_argument("--seeds", type=int, nargs="+", default=range(10))
    options = parser.parse_args()
    for objective in options.objectives:
        for strategy in options.strategies:
            maker, found = campaign_on(options.data / "ocelot.csv", objective, strategy), []
            for seed in options.seeds:
                start = time.process_time()
                found.append(recall(replace(maker, seed=seed)))
                spent = time.process_time() - start
                print(f"  seed {seed}: {found[-1]:.3f} in {spent:.0f} CPU s", flush=True)
            print(f"{objective}, {strategy}: {np.mean(found):.3f}", flush=True)


if __name__ == "__main__":
    main()
