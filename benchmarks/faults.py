"""Run small xTB campaigns through seeded faults, and check each against an undisturbed run.

    python benchmarks/faults.py --dir DIR [--rounds 5] [--seed 0] [--small-disk FOLDER]

A round has each fault once. ``--small-disk`` names a folder on a file system of at most 100 MB,
which is then really filled.
"""

import argparse
import itertools
import os
import random
import shutil
import signal
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import faulty
from testbed import BIN, Cluster, Mongo, kill, wait_for

import jobflow_chromo as chromo
from jobflow_chromo.schemas.campaign import Campaign

CAMPAIGN = """
preset: hole-transport
space: {{table: molecules.smi}}
evaluator: {{maker: "faulty:Journalled"}}
objective: {{homo_ev: {{target: -10.6, good: 0.1, bad: 0.8}}}}
previews: 0
initial: 4
batch: 3
generations: {}
"""
_LEFT = ["C", "CC", "C=C", "N#C", "O=C", "FC", "NC", "OC", "CO", "CN", "CS", "C#C"]
_RIGHT = ["C", "CO", "CN", "CF", "C=O", "C=C", "C#N", "CS", "CCl", "C(C)=O", "CCO", "C1CC1"]
_SILENCE_S = 5
_PATIENCE_S = 400

TRAPS = (*faulty.STEPS, "engine", "engine's disk full")
ON_FIREWORKS = (
    *TRAPS,
    "worker, at any time",
    "worker terminated",
    "mongod killed",
    "mongod restarted",
    "fizzled job, rerun late",
    "generation fizzles",
    "paused",
)
LOCAL = ("local runner", "local runner with its workers", "engine")


class Trial:
    """One campaign, under FireWorks or the local runner, and the faults that it suffers."""

    def __init__(self, cluster: Cluster, mongo: Mongo, generations: int, local: bool) -> None:
        self.cluster, self.mongo, self.local = cluster, mongo, local
        self.traps, self.file = cluster.folder / "traps", cluster.folder / "campaign.yaml"
        self.disk = Path(cluster.environment["CHROMO_SCRATCH_DIR"]).parent
        self.folder = self.disk / cluster.folder.name
        self.traps.mkdir()
        (self.traps / "journal").touch()
        os.environ["FAULTS"] = str(self.traps)
        os.environ["JOBFLOW_CONFIG_FILE"] = cluster.environment["JOBFLOW_CONFIG_FILE"]
        molecules = (left + right for left, right in itertools.product(_LEFT, _RIGHT))
        (cluster.folder / "molecules.smi").write_text("\n".join(molecules))
        self.file.write_text(CAMPAIGN.format(generations))
        self.seen: dict[str, object] = {}
        self.workers: list = []
        if not local:
            self.submit()

    def submit(self) -> None:
        """Submit or resume."""
        chromo.submit_campaign(
            chromo.read_campaign(self.file), self.folder, self.cluster.launchpad_file
        )

    def look(self) -> Campaign | None:
        """Read the campaign, and check that all that was stored still is."""
        try:
            campaign = chromo.load_campaign(self.folder)
        except chromo.InputError:
            assert not self.seen
            return None
        now = {r.pick.smiles: r.evaluation for r in campaign.records if r.evaluation}
        assert self.seen.items() <= now.items(), "a stored result was lost or changed"
        for smiles in now.keys() - self.seen.keys():
            faulty.note("seen", smiles)
        self.seen = now
        return campaign

    def tend(self) -> bool:
        """Do what the queue and cron would. Say whether the campaign has finished."""
        if (campaign := self.look()) and campaign.header.finished:
            return True
        self.workers = [worker for worker in self.workers if worker.poll() is None]
        if self.local and not self.workers:
            command = [BIN / "chromo", "run", self.file, "--dir", self.folder, "--workers", 2]
            self.workers = [self.cluster.start(*command)]
        if not self.local:
            self.workers += [self.cluster.lasting_worker() for _ in range(2 - len(self.workers))]
            chromo.recover_campaign(self.folder, _SILENCE_S / 60)
        time.sleep(0.3)
        return False

    def until(self, condition: Callable[[], bool]) -> bool:
        """Tend the campaign until a condition holds; False if it finishes first."""
        wait_for(lambda: condition() or self.tend(), _PATIENCE_S)
        return not ((campaign := self.look()) and campaign.header.finished)

    def spring(self, trap: str) -> bool:
        """Set a trap, and wait until it has sprung."""
        (path := self.traps / trap).touch()
        self.until(lambda: not path.exists())
        has_sprung = not path.exists()
        path.unlink(missing_ok=True)
        return has_sprung

    def at_work(self, rng: random.Random) -> bool:
        """Wait until a moment after an evaluation begins."""
        begun = self.journal().count("evaluating")
        if not self.until(lambda: self.journal().count("evaluating") > begun):
            return False
        time.sleep(rng.uniform(0, 0.8))
        return any(worker.poll() is None for worker in self.workers)

    def suffer(self, fault: str, rng: random.Random) -> bool:
        """Make a fault happen; False if the campaign finished first."""
        if fault in TRAPS:
            return self.spring(fault)
        if fault == "fizzled job, rerun late":
            return self._rerun_late()
        if fault == "generation fizzles":
            return self._fizzle_all()
        if not self.at_work(rng):
            return False
        worker = rng.choice([worker for worker in self.workers if worker.poll() is None])
        match fault:
            case "worker, at any time" | "local runner with its workers":
                kill(worker)
            case "local runner":
                worker.kill()
            case "worker terminated":
                os.killpg(worker.pid, signal.SIGTERM)
            case "mongod killed" | "mongod restarted":
                self.mongo.stop(signal.SIGKILL if "killed" in fault else signal.SIGTERM)
                self.mongo.start()
            case "paused":
                chromo.pause_campaign(self.folder)
                self.submit()
            case "disk filled":
                with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as file:
                    while file.write(bytes(4096)):
                        pass
                time.sleep(4)
                (self.disk / "filler").unlink()
        return True

    def _rerun_late(self) -> bool:
        fireworks = self.cluster.launchpad.fireworks
        before, fizzled = len(self.look().generations), {"state": "FIZZLED"}
        old = set(fireworks.distinct("fw_id", fizzled))
        has_sprung = self.spring("fizzle")
        # Nobody recovers it, so that the acquisition finds its candidate pending.
        with suppress(TimeoutError):
            wait_for(lambda: len(self.look().generations) > before + 1, 15)
        late = set(fireworks.distinct("fw_id", fizzled)) - old
        for fw_id in late:
            self.cluster.launchpad.rerun_fw(fw_id)
        return has_sprung and bool(late)

    def _fizzle_all(self) -> bool:
        (flag := self.traps / "machines down").touch()
        begun = self.journal().count("evaluating")
        has_failed = self.until(lambda: self.journal().count("evaluating") >= begun + 7)
        flag.unlink()
        return has_failed

    def journal(self) -> str:
        """Return the journal."""
        return (self.traps / "journal").read_text()

    def finish(self) -> Campaign:
        """Let the campaign end, and check that nothing stored was computed again."""
        self.until(lambda: False)
        stored = set()
        for event, smiles in map(str.split, self.journal().splitlines()):
            made = {"evaluating": "seen", "calculating": "calculated"}.get(event)
            assert (made, smiles) not in stored, f"{event} {smiles} again"
            stored.add((event, smiles))
        return self.look()


def outcome(campaign: Campaign) -> list[tuple]:
    """List each pick with its generation and its numbers."""
    return [(r.generation, r.pick.smiles, r.status, r.properties) for r in campaign.records]


def trials(
    folder: Path, mongo: Mongo, disk: Path, generations: int, local: bool
) -> Iterator[Trial]:
    """Yield one new campaign after another."""
    while True:
        home = folder / f"{'local' if local else 'fireworks'}{time.time_ns()}"
        home.mkdir(parents=True)
        settings = {
            "FAULTS": str(home / "traps"),
            "TRAPPED": "1",
            "PYTHONPATH": f"{Path(__file__).parent}{os.pathsep}{os.environ.get('PYTHONPATH', '')}",
            "CHROMO_HEARTBEAT_S": "0.5",
            "CHROMO_SCRATCH_DIR": str(disk / "scratch"),
            "CHROMO_THREADS": "1",
            "OMP_NUM_THREADS": "1",
        }
        with Cluster(home, mongo.port, **settings) as cluster:
            yield (trial := Trial(cluster, mongo, generations, local))
        shutil.rmtree(trial.folder)


def endure(
    faults: list[str], source: Iterator[Trial], expected: list[tuple], rng: random.Random
) -> int:
    """Make each fault, in as many campaigns as that takes; return their number."""
    left, count = list(faults), 0
    while left:
        trial, count = next(source), count + 1
        while left and not trial.tend():
            if trial.suffer(left[0], rng):
                print(time.strftime("%X"), left.pop(0), flush=True)
        assert outcome(trial.finish()) == expected, "the picks or the numbers differ"
    source.close()
    return count


def fail_a_generation(trial: Trial) -> None:
    """Let the chemistry fail for all of generation 0, and then retry it."""
    (flag := trial.traps / "chemistry fails").touch()
    trial.until(lambda: len(trial.seen) >= 4)
    flag.unlink()
    failed = [record.pick.id for record in trial.finish().records if record.status == "failed"]
    assert len(failed) >= 4
    assert chromo.retry_failed(trial.folder) == failed
    trial.seen = {}
    (trial.traps / "journal").write_text("")
    assert {record.status for record in trial.finish().records} == {"ok"}


def undisturbed(source: Iterator[Trial]) -> list[tuple]:
    """Run a campaign without faults."""
    expected = outcome(next(source).finish())
    source.close()
    assert {status for _, _, status, _ in expected} == {"ok"}
    return expected


def main() -> None:
    """Make the faults, and print how many there were."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--small-disk", type=Path)
    options = parser.parse_args()
    folder, rng, generations = options.dir.resolve(), random.Random(options.seed), 12
    disk = options.small_disk.resolve() if options.small_disk else folder
    if options.small_disk and shutil.disk_usage(disk).total > 105e6:
        parser.error("the small disk is larger than 100 MB")
    os.environ["CHROMO_HEARTBEAT_S"] = "0.5"
    made, campaigns = Counter(), 1
    with Mongo(folder / "db").running() as mongo:
        expected = undisturbed(trials(folder, mongo, disk, generations, local=True))
        for local, kinds in ((False, ON_FIREWORKS), (True, LOCAL)):
            faults = [*kinds, *(["disk filled"] if options.small_disk else [])] * options.rounds
            rng.shuffle(faults)
            source = trials(folder, mongo, disk, generations, local)
            campaigns += endure(faults, source, expected, rng)
            made.update(faults)
        fail_a_generation(next(source := trials(folder, mongo, disk, 2, local=False)))
        source.close()
    made["generation fails"] += 1
    print(*(f"{count:3} {fault}" for fault, count in sorted(made.items())), sep="\n")
    print(f"{made.total()} faults in {campaigns} campaigns; all ended as they should")


if __name__ == "__main__":
    main()
