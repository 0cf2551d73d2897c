"""Hits that the demo's campaign finds, against random picks on the same budget.

    python benchmarks/discovery.py --dir DIR

Every pick is computed with xTB. Running it again resumes.
"""

import argparse
from dataclasses import replace
from pathlib import Path

from jobflow_chromo import read_campaign, run_campaign

DEMO = Path(__file__).parents[1] / "tutorials" / "demo.yaml"


def main() -> None:
    """Print each run's hits."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    demo = read_campaign(DEMO)
    print("strategy seed picks failed hits cpu_s")
    for strategy, surrogate in (("default", demo.surrogate), ("random", None)):
        for seed in options.seeds:
            maker = replace(demo, surrogate=surrogate, seed=seed)
            records = run_campaign(
                maker, options.dir / f"{strategy}-{seed}", options.workers
            ).records
            failed = sum(record.status == "failed" for record in records)
            hits = sum(record.hit for record in records)
            cpu_s = sum(record.evaluation.cpu_s for record in records)
            print(strategy, seed, len(records), failed, hits, round(cpu_s), flush=True)


if __name__ == "__main__":
    main()
