"""Time lookup campaigns on OCELOT under FireWorks, where all but the model is overhead.

    python benchmarks/fireworks_overhead.py --data DIR --dir DIR [CASE ...]

Four ``rlaunch`` processes and a mongod share this machine. A case with ``local`` in its name runs
under ``chromo run``'s runner.
"""

import argparse
import os
import time
from datetime import datetime
from pathlib import Path

import psutil
from one_by_one import OneByOne
from testbed import Cluster, Mongo, wait_for

import jobflow_chromo as chromo
from jobflow_chromo.runners.folder import open_ledger

CAMPAIGN = """
preset: hole-transport
space: {{table: {table}}}
evaluator: {{lookup: {table}}}
objective: {{hr: {{good: 0.1, bad: 0.3}}, homo: {{target: -6.5, good: 0.15, bad: 0.3}}}}
previews: 0
strategy: {}
initial: {}
batch: {}
generations: {}
pack: {}
"""
CASES = {
    "paper": ("default", 2000, 200, 6, 1),
    "packed": ("random", 1500, 150, 6, 100),
    "packed-x10": ("random", 5000, 1900, 10, 100),
    "60-generations": ("random", 10, 10, 60, 100),
    "600-generations": ("random", 10, 10, 600, 100),
    "local-packed": ("random", 1500, 150, 6, 100),
    "local-packed-x10": ("random", 5000, 1900, 10, 100),
    "local-60-generations": ("random", 10, 10, 60, 100),
    "local-600-generations": ("random", 10, 10, 600, 100),
}


def cpu_s() -> float:
    """Return the CPU time of this process's children so far."""
    living = psutil.Process().children(recursive=True)
    return sum(os.times()[2:4]) + sum(sum(child.cpu_times()[:4]) for child in living)


def on_fireworks(cluster: Cluster, maker: chromo.CampaignMaker, out: Path) -> None:
    """Run a campaign with four workers, and print what its launches took."""
    os.environ |= cluster.environment
    chromo.submit_campaign(maker, out, cluster.launchpad_file)
    # One cache for all, as on a node with several workers.
    workers = [cluster.lasting_worker(XDG_CACHE_HOME=os.environ["XDG_CACHE_HOME"]) for _ in "1234"]
    with open_ledger(out) as ledger:
        wait_for(lambda: time.sleep(0.4) or ledger.header().finished, 7200)
    assert all(worker.poll() is None for worker in workers)
    database = cluster.launchpad.db
    assert not database.fireworks.count_documents({"state": "FIZZLED"})
    assert "locked" not in cluster.logs().lower()
    size = [{"$group": {"_id": None, "most": {"$max": {"$bsonSize": "$$ROOT"}}}}]
    sizes = {
        name: max((row["most"] for row in database[name].aggregate(size)), default=0)
        for name in database.list_collection_names()
    }
    largest = max(sizes, key=sizes.get)
    print(f"  {database.fireworks.count_documents({})} Fireworks; the largest document is", end=" ")
    print(f"{sizes[largest] / 1e6:.2f} MB, in {largest}")
    ids = database.fireworks.distinct("fw_id", {"name": "acquire", "state": "COMPLETED"})
    launches = list(database.launches.find({"fw_id": {"$in": ids}}, sort=[("fw_id", 1)]))
    print(f"  acquisitions: {sum(launch['runtime_secs'] for launch in launches):.0f} s in all")
    if len(launches) > 100:
        starts = [datetime.fromisoformat(launch["time_start"]).timestamp() for launch in launches]
        each = [(starts[end] - starts[end - 50]) / 50 for end in range(99, len(starts), 100)]
        print("  s a generation, along the campaign:", *(f"{seconds:.3f}" for seconds in each))


def main() -> None:
    """Run the cases."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("cases", nargs="*", choices=list(CASES))
    options = parser.parse_args()
    folder = options.dir.resolve()
    os.environ |= {"XDG_CACHE_HOME": str(folder / "cache"), "OMP_NUM_THREADS": "1"}
    os.environ["PYTHONPATH"] = f"{Path(__file__).parent}{os.pathsep}{os.getenv('PYTHONPATH', '')}"
    with Mongo(folder / "db").running() as mongo:
        for name in options.cases or CASES:
            (home := folder / f"{name}-{time.time_ns()}").mkdir()
            table = (options.data / "ocelot.csv").resolve()
            (file := home / "campaign.yaml").write_text(CAMPAIGN.format(*CASES[name], table=table))
            maker = chromo.read_campaign(file)
            maker.evaluator = OneByOne(maker.evaluator)
            print(name, flush=True)
            with Cluster(home, mongo.port) as cluster:
                start, spent = time.monotonic(), cpu_s() + time.process_time()
                if "local" in name:
                    chromo.run_campaign(maker, home / "out", progress=False)
                else:
                    on_fireworks(cluster, maker, home / "out")
                wall, cpu = time.monotonic() - start, cpu_s() + time.process_time() - spent
            records = chromo.load_campaign(home / "out").records
            assert [record.status for record in records] == ["ok"] * maker.header().planned
            print(f"  {len(records)} candidates in {wall:.0f} s:", end=" ")
            print(f"each {wall / len(records):.4f} s, and {cpu / len(records):.4f} CPU s")


if __name__ == "__main__":
    main()
