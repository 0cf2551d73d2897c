"""Time every command and its Python equivalent, on a small and a large input, with peak memory.

    python benchmarks/commands.py --data DIR --dir DIR [--only status export] [--sizes small]

A large input is ten times the usual one. Each case is a process of its own, so that times include
imports; its memory is that of its largest process. The cases run in order, and later ones use the
folders of earlier ones. Lookups stand in for calculations, which have their own benchmarks.
"""

import argparse
import os
import shlex
import subprocess
import sys
import time
from pathlib import Path

import pandas as pd
from testbed import BIN, Cluster, Mongo

SIZES = {
    "small": {"picks": 50, "rows": 100, "ligands": 20, "samples": 200, "carbons": 1},
    "large": {"picks": 5000, "rows": 5000, "ligands": 1967, "samples": 20_000, "carbons": 60},
}
WAYS = ["shell", "python"]
REPLAY = """
preset: hole-transport
space: {{table: molecules.csv}}
evaluator: {{lookup: molecules.csv}}
objective: {{hr: {{good: 0.2, bad: 0.4}}}}
previews: 0
initial: {0}
batch: {0}
generations: 1
"""
EMITTER = "preset: emitter\nsamples: {}\ngenerations: 0\nfollow_up: {{count: 0}}"
MAKER, CAMPAIGN = "c.read_campaign('replay.yaml')", "c.load_campaign('DIR')"
SIZED = "--setting networks=1 --setting epochs=1"

CASES = {
    "--help": None,
    "init emitter": None,
    "space ligands.csv": "len(c.HammettSpace(c.ComplexSpace(c.read_ligands('ligands.csv'))))",
    "estimate replay.yaml": f"{MAKER}.header()",
    "run replay.yaml --dir DIR": f"c.run_campaign({MAKER}, 'DIR')",
    "run emitter.yaml --dir DIR-e": "c.run_campaign(c.read_campaign('emitter.yaml'), 'DIR-e')",
    "status DIR": f"c.generation_rows({CAMPAIGN})",
    "export DIR": f"c.candidate_frame({CAMPAIGN}).to_csv()",
    "report DIR": f"c.write_report({CAMPAIGN}, 'report.html')",
    "ask replay.yaml asked.smi --dir DIR": f"{MAKER}.predict(lines('asked.smi'), {CAMPAIGN})",
    "retry DIR": "c.retry_failed('DIR')",
    "submit replay.yaml --dir DIR --launchpad PAD": f"c.submit_campaign({MAKER}, 'DIR', 'PAD')",
    "recover DIR": "c.recover_campaign('DIR')",
    "pause DIR": "c.pause_campaign('DIR')",
    "fetch DIR": "c.fetch_campaign('DIR')",
    "calc energy CHAIN --engine xtb": (
        "import jobflow; "
        "jobflow.run_locally(c.EnergyMaker(engine='xtb').make(c.read_structure('CHAIN')))"
    ),
    "predict asked.csv --solvent dcm": "c.load_model().predict(lines('asked.smi'), 'dcm')",
    f"train absorption dyes.csv --out DIR-a.zip {SIZED} --setting rounds=50": (
        "c.train_absorption('dyes.csv', 'DIR-a.zip', recipe=c.Stack(1, epochs=1, rounds=50))"
    ),
    f"train discriminator emitters.csv --out DIR-d.zip {SIZED}": (
        "c.train_discriminator('emitters.csv', 'DIR-d.zip', c.Ensemble(1, epochs=1))"
    ),
    "train generator molecules.csv --out DIR-g.zip --setting epochs=1": (
        "c.train_generator(['molecules.csv'], 'DIR-g.zip', c.Pretraining(epochs=1))"
    ),
}
PRELUDE = "import jobflow_chromo as c; lines = lambda name: open(name).read().split(); "
# A child's peak memory starts at its parent's, so a small process stands between.
TIMER = """
import os, subprocess, sys, time
start = time.monotonic()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=2).pid, 0)
figures = f"{time.monotonic() - start:.2f} s, {usage.ru_maxrss / 1024:,.0f} MB"
print("failed" if status else figures, end="")
"""


def write_inputs(data: Path, folder: Path, size: dict[str, int]) -> None:
    """Draw the inputs from the public tables."""
    for name, source, count in (
        ("molecules.csv", "ocelot.csv", 2 * size["picks"] + 100),
        ("ligands.csv", "ligands_bidentate.csv", size["ligands"]),
        ("dyes.csv", "absorption/scaffold/train.csv", size["rows"]),
        ("emitters.csv", "deep4chem.csv", max(size["rows"], 300)),
        ("asked.csv", "ocelot.csv", size["rows"]),
    ):
        table = pd.read_csv(data / source).sample(count, random_state=count)
        table.to_csv(folder / name, index=False)
    (folder / "asked.smi").write_text("\n".join(table.smiles))
    (folder / "replay.yaml").write_text(REPLAY.format(size["picks"] // 2))
    (folder / "emitter.yaml").write_text(EMITTER.format(size["samples"]))


def measured(command: list[str], folder: Path, environment: dict[str, str]) -> str:
    """Run a process, and give its time by the clock and its peak memory."""
    with (folder / "log").open("a") as log:
        timer = [sys.executable, "-S", "-c", TIMER, *command]
        return subprocess.check_output(timer, cwd=folder, env=environment, stderr=log, text=True)


def main() -> None:
    """Print a row a case."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--dir", type=Path, required=True)
    parser.add_argument("--only", nargs="+", default=[""])
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES))
    parser.add_argument("--ways", nargs="+", choices=WAYS, default=WAYS)
    options = parser.parse_args()
    for name in options.sizes:
        (folder := options.dir.resolve() / f"{name}-{time.time():.0f}").mkdir(parents=True)
        write_inputs(options.data, folder, size := SIZES[name])
        with Mongo(folder / "db").running() as mongo, Cluster(folder, mongo.port) as cluster:
            words = {"PAD": str(cluster.launchpad_file), "CHAIN": "C" * size["carbons"] + "O"}
            for arguments, program in CASES.items():
                if not arguments.startswith(tuple(options.only)):
                    continue
                cells = []
                for way, text in zip(WAYS, (arguments, program), strict=True):
                    if not text or way not in options.ways:
                        continue
                    for word, meaning in (words | {"DIR": way}).items():
                        text = text.replace(word, meaning)
                    command = [sys.executable, "-c", PRELUDE + text]
                    if way == "shell":
                        command = [str(BIN / "chromo"), *shlex.split(text)]
                    own = cluster.environment | {"XDG_CACHE_HOME": str(folder / f"cache-{way}")}
                    cells.append(measured(command, folder, os.environ | own))
                print(name, " ".join(arguments.split()[:2]), *cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
