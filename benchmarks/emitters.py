"""Run emitter campaigns, and count their distinct, novel elite by an independent judge.

    python benchmarks/emitters.py --dir DIR [--seeds 0 1 2] [--strategies default paper]

DIR is that of `emitter_models.py`, which holds the discriminator and the judge. The judge grades
every molecule, by the campaign's own limits. Campaigns resume, and finished ones are only judged.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from emitter_models import ask_trees

from jobflow_chromo import CampaignMaker, read_campaign, run_campaign
from jobflow_chromo.chem.emitters import scaffold
from jobflow_chromo.learn.emitter.measurements import GRADED
from jobflow_chromo.schemas.campaign import Campaign

FILE = """
preset: emitter
discriminator: discriminator.zip
follow_up: {{count: 0}}
strategy: {}
seed: {}
"""


def counts(maker: CampaignMaker, campaign: Campaign, folder: Path) -> dict[str, float]:
    """Count the elite by the judge and by the loop, and give their shares of the new molecules."""
    records = [record for record in campaign.records if record.pick.properties["novel"]]
    smiles = np.array([record.pick.smiles for record in records])
    values = ask_trees(folder, "judge", smiles.tolist(), [maker.evaluator.solvent] * len(smiles))
    verdicts = [maker.objective.is_hit(dict(zip(GRADED, row, strict=True))) for row in values]
    number = np.array([record.generation for record in records])
    validities = [one.statistics["validity"] for one in campaign.generations]
    found = {"valid": np.mean(validities), "least valid": min(validities), "novel": len(records)}
    for name, elite in (
        ("judge", np.array(verdicts)),
        ("loop", np.array([r.hit for r in records])),
    ):
        found[name] = elite.sum()
        found[f"{name} scaffolds"] = len(set(map(scaffold, smiles[elite].tolist())))
        found[f"{name} share"] = elite.mean()
        found[f"{name} first"] = elite[number == 0].mean()
        found[f"{name} last"] = elite[number == number.max()].mean()
    return found


def main() -> None:
    """Run and judge."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--strategies", nargs="+", default=["default", "paper"])
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    rows = {}
    for strategy in options.strategies:
        for seed in options.seeds:
            (path := options.dir / f"{strategy}-{seed}.yaml").write_text(
                FILE.format(strategy, seed)
            )
            maker = read_campaign(path)
            campaign = run_campaign(maker, path.with_suffix(""), options.workers, progress=False)
            rows[strategy, seed] = counts(maker, campaign, options.dir)
    table = pd.DataFrame(rows).T
    print(table.round(3).to_string(), table.groupby(level=0).mean().round(3).to_string(), sep="\n")


if __name__ == "__main__":
    main()
