"""Label ten small Co(III) complexes in full, and replay the funnel on their stored calculations.

    python benchmarks/funnel.py --dir DIR [--data DIR]

The replay runs the real funnel on the campaign's store. A stored step costs what it cost then, and
a step that only a funnel takes is computed. Running it again resumes. ``--stored`` starts from
the calculations in ``baselines/``, and adds the new ones to them.
"""

import argparse
import csv
import json
from pathlib import Path

import pandas as pd
from jobflow import JobStore, run_locally

from jobflow_chromo import (
    CONSENSUS_23,
    CampaignMaker,
    ChromophoreMaker,
    ComplexSpace,
    Evaluation,
    TargetWindow,
    open_store,
    read_ligands,
    run_campaign,
)
from jobflow_chromo.jobs.consensus import early_rounds, verdict
from jobflow_chromo.learn.proxies import limits
from jobflow_chromo.presets.chromophore import WINDOWS
from jobflow_chromo.schemas.campaign import Record

LIGANDS = Path(__file__).with_name("small_ligands.smi")
STORED = Path(__file__).with_name("baselines") / "funnel_calculations.jsonl"
DFT = ChromophoreMaker(basis="lanl2dz")
"""Without polarisation functions, which makes the labels cheaper."""
GAPS_EV, R_ND = (7.0, 7.25), 0.35
"""The windows' ends: just past the two lowest gaps, and midway from them to the other eight."""


def label(maker: ChromophoreMaker, smiles: str, store: JobStore) -> Evaluation:
    """Run one complex's Flow."""
    flow = maker.make(smiles)
    run_locally(flow, store=store, log=False, raise_immediately=True)
    return flow.output.resolve(store)


def replay(records: list[Record], window: TargetWindow, store: JobStore) -> None:
    """Funnel each pick, with margins from what the funnel itself had of the earlier ones."""
    print(f"\n{window}")
    found: list[Evaluation] = []
    for record in records:
        earlier = [done.properties for done in found]
        funnel = DFT.with_limits(limits(window.zone, DFT.proxies, earlier))
        found.append(new := label(funnel, record.pick.smiles, store))
        print(f"  {record.pick.id}: {new.cpu_s:.0f} s, {new.status}. {new.reason}", flush=True)
    totals = []
    for name, labels in (
        ("full", [r.evaluation for r in records]),
        ("funnel", found),
    ):
        leads = [
            record.pick.id
            for record, done in zip(records, labels, strict=True)
            if done.properties.get("low_spin") and window.is_hit(done.properties)
        ]
        totals.append(sum(done.cpu_s for done in labels))
        print(f"{name}: {totals[-1]:.0f} CPU s, leads {leads}")
    print(f"saving: {totals[0] / totals[1]:.1f}x")
    pairs = zip(records, found, strict=True)
    whole = [
        (r.evaluation.cpu_s, new.cpu_s) for r, new in pairs if r.properties["low_spin"] is not None
    ]
    full, funnelled = map(sum, zip(*whole, strict=True))
    print(f"on the {len(whole)} whose quintet held together: {full / funnelled:.1f}x")


def compare(records: list[Record], store: JobStore) -> None:
    """Print each label beside its estimated cost and its xTB numbers."""
    rows = {}
    for record in records:
        cheap = label(ChromophoreMaker(level="xtb"), record.pick.smiles, store).properties
        rows[record.pick.id] = {
            "status": record.status,
            "cpu_s": record.evaluation.cpu_s,
            "estimate_s": DFT.expected_cpu_s(record.pick.smiles)[1],
            **{name: record.properties.get(name) for name in ("low_spin_votes", "gap_ev", "r_nd")},
            **{f"xtb_{name}": cheap.get(name) for name in ("gap_ev", "r_nd")},
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    print(table.round(3).to_string())
    for name in ("gap_ev", "r_nd"):
        print(
            f"xTB's rank correlation on {name}:", table[name].corr(table[f"xtb_{name}"], "spearman")
        )


def replay_votes(path: Path) -> None:
    """Stop each row's vote at the first round that loses it, and compare with the whole vote."""
    with path.open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    same = cast = 0
    for row in rows:
        ayes = {name for name in CONSENSUS_23 if row[name] and float(row[name]) > 0}
        noes = {name for name in CONSENSUS_23 if row[name]} - ayes
        voted: set[str] = set()
        for group in (*early_rounds(CONSENSUS_23), CONSENSUS_23):
            voted |= set(group)
            if (early := verdict(len(ayes & voted), len(noes & voted), len(CONSENSUS_23))) is False:
                break
        same += early == verdict(len(ayes), len(noes), len(CONSENSUS_23))
        cast += len(voted)
    print(f"{same} of {len(rows)} votes agree, on {cast / len(rows):.1f} functionals a row")


def keep_calculations(store: JobStore) -> None:
    """Write every engine's result in the store to `STORED`."""
    found = store.query({"uuid": {"$regex": "^calculation/"}}, ["uuid", "index", "output"])
    rows = ({key: row[key] for key in ("uuid", "index", "output")} for row in found)
    STORED.write_text("".join(sorted(json.dumps(row) + "\n" for row in rows)))


def main() -> None:
    """Run what is missing, and print the figures."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--data", type=Path, help="holds spin_splitting_23_functionals.csv")
    parser.add_argument("--workers", type=int)
    parser.add_argument("--gaps", type=float, nargs="*", default=GAPS_EV)
    parser.add_argument("--stored", action="store_true")
    options = parser.parse_args()
    if options.stored:
        options.dir.mkdir(parents=True, exist_ok=True)
        with open_store(options.dir) as store:
            store.update([json.loads(line) for line in STORED.read_text().splitlines()])
    if options.data:
        replay_votes(options.data / "spin_splitting_23_functionals.csv")
    space, window = ComplexSpace(read_ligands(LIGANDS), ["Co(III)"]), TargetWindow(**WINDOWS["dft"])
    maker = CampaignMaker(space, DFT, window, None, funnel=False, initial=10, generations=0)
    try:
        records = run_campaign(maker, options.dir, options.workers).records
        with open_store(options.dir) as store:
            compare(records, store)
            for top in options.gaps:
                replay(records, TargetWindow(gap_ev=(1.5, top), r_nd=(0, R_ND)), store)
    finally:
        if options.stored:
            with open_store(options.dir) as store:
                keep_calculations(store)


if __name__ == "__main__":
    main()
