"""Replay campaigns of 20 + 6 × 10 picks on the xTB labels of small_space.csv.

    python benchmarks/discovery.py [--windows report] [--strategies default paper random]

Each window takes about 2% of the space. The default was developed on all of them but ``report``.
"""

import argparse
from dataclasses import replace

import numpy as np
import pandas as pd
from replay import replay
from small_space import LABELS, PROPERTIES, small_space

from jobflow_chromo import CampaignMaker, ChromophoreMaker, Evaluation, TargetWindow
from jobflow_chromo.flows.planning import Planner
from jobflow_chromo.presets.chromophore import PAPER

SHARE = 0.02
WINDOWS = {
    "report": ("gap_ev", 1, {"r_nd": (0, 0.45)}),
    "wide gap": ("gap_ev", -1, {"r_nd": (0.25, 0.45)}),
    "low r_nd": ("r_nd", 1, {"gap_ev": (6.6, 7.4)}),
    "high r_nd": ("r_nd", -1, {"gap_ev": (5.5, 7.0)}),
}
"""A property, whether its low (1) or high (−1) values are wanted, and the other's fixed range."""

STRATEGIES = {"default": {}, "paper": PAPER, "random": {"surrogate": None}}


def read_labels() -> list[Evaluation]:
    """Return each member's label, in the space's order."""
    table = pd.read_csv(LABELS).astype(object)
    rows = table.where(table.notna(), None).to_dict("records")
    return [
        Evaluation(status=row["status"], properties={name: row[name] for name in PROPERTIES})
        for row in rows
    ]


def is_hit(label: Evaluation, window: TargetWindow) -> bool:
    """Judge a label as a campaign does."""
    low_spin = label.status == "ok" and bool(label.properties["low_spin"])
    return low_spin and window.is_hit(label.properties)


def window_of(name: str, labels: list[Evaluation]) -> TargetWindow:
    """Set the free bound midway between the last hit and the first miss."""
    free, sign, fixed = WINDOWS[name]
    inside = [label for label in labels if is_hit(label, TargetWindow(**fixed))]
    values = sorted(sign * label.properties[free] for label in inside)
    bound = round(sign * np.mean(values[round(SHARE * len(labels)) - 1 :][:2]).item(), 4)
    return TargetWindow(**fixed, **{free: (None, bound)[::sign]})


def measure(maker: CampaignMaker, labels: list[Evaluation]) -> dict[str, float]:
    """Return the hits, and the last model's error and coverage on all that wasn't picked.

    Random picks are fitted with the default surrogate.
    """
    campaign = replay(maker, lambda pick: labels[pick.index])
    figures = {"hits": sum(record.hit for record in campaign.records)}
    forecast = Planner(maker, campaign).forecast()
    unseen = np.setdiff1d(np.arange(len(labels)), forecast.taken)
    rows = pd.DataFrame(forecast.described(maker.space.features(unseen)))
    truth = pd.DataFrame([labels[index].properties for index in unseen])
    for name in maker.objective.zone:
        known = truth[name].dropna()
        own = rows.loc[known.index]
        figures[f"{name} error"] = (own[name] - known).abs().mean()
        figures[f"{name} covered"] = known.between(own[f"{name}_low"], own[f"{name}_high"]).mean()
    return figures


def main() -> None:
    """Print each strategy's hits by seed, and its mean figures."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--windows", nargs="+", choices=WINDOWS, default=["report"])
    parser.add_argument("--strategies", nargs="+", choices=STRATEGIES, default=list(STRATEGIES))
    parser.add_argument("--seeds", type=int, default=10)
    options = parser.parse_args()
    space, labels = small_space(), read_labels()
    for name in options.windows:
        window = window_of(name, labels)
        print(f"{name}: {sum(is_hit(label, window) for label in labels)} hits in {window}")
        xtb = ChromophoreMaker(level="xtb")
        maker = CampaignMaker(space, xtb, window, initial=20, batch=10, generations=6)
        for strategy in options.strategies:
            runs = pd.DataFrame(
                measure(replace(maker, seed=seed, **STRATEGIES[strategy]), labels)
                for seed in range(options.seeds)
            )
            print(f"  {strategy}: {runs.hits.tolist()}", runs.mean().round(3).to_dict(), flush=True)


if __name__ == "__main__":
    main()
