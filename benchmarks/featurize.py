"""Time a table's first acquisition, which computes its features, and a later one with 500 records.

    python benchmarks/featurize.py --table FILE      # or --count 1000000, for made-up molecules

The cache starts empty. Memory is the peak sum over this process and its workers.
"""

import argparse
import os
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import islice, product
from pathlib import Path

import psutil

from jobflow_chromo import (
    CampaignMaker,
    Desirability,
    Evaluation,
    HoleTransportMaker,
    MoleculeSurrogate,
    TableSpace,
)
from jobflow_chromo.flows.planning import Planner
from jobflow_chromo.learn.table_space import _read
from jobflow_chromo.schemas.campaign import Campaign, Record

CORE = "c1({})c({})cc2sc({})c({})c2c1"
GROUPS = """F Cl Br C CC CCC C(C)C O OC OCC N NC N(C)C S SC C#N C=O C(C)=O C=C C#C C(F)(F)F C(N)=O
C(=O)O N=O [Si](C)(C)C CO CN c3ccccc3 c3cccs3 c3ccco3 n3cccc3 c3ccncc3""".split()  # noqa: SIM905


@contextmanager
def measured(name: str) -> Iterator[None]:
    """Print a block's wall time, and the CPU time and peak memory of all its processes."""
    me, done, peak, cpu = psutil.Process(), threading.Event(), 0, {}

    def sample() -> None:
        nonlocal peak
        total = 0
        for process in [me, *me.children(recursive=True)]:
            with suppress(psutil.Error):
                total += process.memory_info().rss
                cpu[process.pid] = sum(process.cpu_times()[:2])
        peak = max(peak, total)

    def watch() -> None:
        while not done.wait(0.5):
            sample()

    sample()
    start, cpu_start = time.monotonic(), sum(cpu.values())
    threading.Thread(target=watch, daemon=True).start()
    yield
    done.set()
    sample()
    seconds, cpu_s = time.monotonic() - start, sum(cpu.values()) - cpu_start
    print(f"{name}: {seconds:.0f} s, {cpu_s:.0f} CPU s, {peak / 1e9:.2f} GB", flush=True)


def maker_on(table: Path) -> CampaignMaker:
    """Read the table anew, as a fresh worker would."""
    _read.cache_clear()
    objective = Desirability(a={"good": 30, "bad": 60}, b={"target": 8, "good": 1, "bad": 3})
    parts = TableSpace(str(table)), HoleTransportMaker(), objective, MoleculeSurrogate()
    return CampaignMaker(*parts, initial=500, batch=50, shortlist=1)


def main() -> None:
    """Print both acquisitions' costs, and the size of the cache."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--table", type=Path)
    parser.add_argument("--count", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["XDG_CACHE_HOME"] = folder
        if (table := options.table) is None:
            lines = (CORE.format(*four) for four in product(GROUPS, repeat=4))
            table = Path(folder, "made_up.csv")
            table.write_text("\n".join(["smiles", *islice(lines, options.count)]))
        with measured("first acquisition"):
            first = Planner(maker := maker_on(table)).next_generation()
        size = sum(file.stat().st_size for file in Path(folder).rglob("*.npz"))
        print(f"{len(maker.space):,} molecules, cached in {size / 1e6:.0f} MB")
        records = [
            Record(
                pick=pick,
                generation=0,
                evaluation=Evaluation(
                    properties={"a": len(pick.smiles), "b": pick.smiles.count("c")}
                ),
            )
            for pick in first.picks
        ]
        campaign = Campaign(id="timed", header=maker.header(), generations=[first], records=records)
        del maker
        with measured("later acquisition"):
            Planner(maker_on(table), campaign).next_generation()


if __name__ == "__main__":
    main()
