"""Wall time and peak memory of one acquisition, and descriptors beside molSimplify's.

    python benchmarks/acquisition_speed.py --data DIR [--hammett] [--molsimplify PYTHON]

The space is that of the most frequent usable ligands of ``ligands_bidentate.csv``. The records'
labels are synthetic. PYTHON is an interpreter that has molSimplify.
"""

import argparse
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from jobflow_chromo import (
    CampaignMaker,
    ChromophoreMaker,
    ComplexSpace,
    Evaluation,
    HammettSpace,
    TargetWindow,
    build_complex,
    read_ligands,
)
from jobflow_chromo.flows.planning import Planner
from jobflow_chromo.presets.chromophore import PAPER, WINDOWS
from jobflow_chromo.schemas.campaign import Campaign, Generation, Pick, Record
from jobflow_chromo.schemas.protocols import Space

MOLSIMPLIFY = """
import sys, time
from molSimplify.Classes.mol3D import mol3D
from molSimplify.Informatics.RACassemble import get_descriptor_vector
molecules = [mol3D() for _ in sys.argv[1:]]
for molecule, path in zip(molecules, sys.argv[1:]):
    molecule.readfromxyz(path)
start = time.process_time()
for molecule in molecules:
    get_descriptor_vector(molecule)
print((time.process_time() - start) / len(molecules))
"""


def synthetic_records(space: Space, count: int) -> list[Record]:
    """Label random members by smooth, noisy functions of their features. A tenth of them fail."""
    rng = np.random.default_rng(0)
    indices = rng.choice(len(space), count, replace=False)
    rows = space.features(indices)
    mixed = (rows - rows.mean(0)) / rows.std(0).clip(1e-6) @ rng.normal(size=(rows.shape[1], 4))
    mixed /= mixed.std(0)
    mixed += 0.3 * np.sin(2 * mixed[:, ::-1]) + 0.2 * rng.normal(size=mixed.shape)
    records = []
    for index, (gap, r_nd, spin, trouble) in zip(indices, mixed.tolist(), strict=True):
        values = {"gap_ev": 4.5 + 0.8 * gap, "r_nd": 0.33 + 0.05 * r_nd, "low_spin": spin > 0}
        label = Evaluation(status="failed") if trouble > 1.4 else Evaluation(properties=values)
        pick = Pick(index=index, id=str(index), smiles="")
        records.append(Record(pick=pick, generation=0, evaluation=label))
    return records


def compare_descriptors(space: ComplexSpace, python: str) -> None:
    """Time ours, tables included, on the whole space, and molSimplify's on 20 members."""
    start = time.process_time()
    for chunk in np.array_split(np.arange(len(space)), len(space) // 4096 + 1):
        space.features(chunk)
    ours_s = (time.process_time() - start) / len(space)
    with tempfile.TemporaryDirectory() as folder:
        paths = []
        for index in np.random.default_rng(0).choice(len(space), 20):
            paths.append(f"{folder}/{index}.xyz")
            build_complex(space.complex(index)).to(paths[-1])
        output = subprocess.check_output([python, "-c", MOLSIMPLIFY, *paths], cwd=folder)
    theirs_s = float(output.split()[-1])
    print(f"Ours {1e6 * ours_s:.2f} µs, molSimplify {theirs_s:.3f} s: {theirs_s / ours_s:,.0f}x")


def main() -> None:
    """Print the time of a fit, of scoring every member, and of clustering a batch of 200."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--ligands", type=int, default=812)
    parser.add_argument("--hammett", action="store_true")
    parser.add_argument("--records", type=int, default=2000)
    parser.add_argument("--paper", action="store_true")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--molsimplify")
    options = parser.parse_args()
    with tempfile.NamedTemporaryFile(suffix=".csv") as ranked:
        table = pd.read_csv(options.data / "ligands_bidentate.csv")
        table.sort_values("frequency", ascending=False, kind="stable").to_csv(ranked.name)
        ligands = read_ligands(ranked.name)[: options.ligands]
    if options.molsimplify:
        compare_descriptors(ComplexSpace(ligands), options.molsimplify)

    def new_space() -> Space:
        return HammettSpace(ComplexSpace(ligands)) if options.hammett else ComplexSpace(ligands)

    records = synthetic_records(new_space(), options.records)
    start, cpu_start = time.monotonic(), time.process_time()
    window, strategy = TargetWindow(**WINDOWS["dft"]), PAPER if options.paper else {}
    maker = CampaignMaker(
        new_space(), ChromophoreMaker(), window, batch=200, device=options.device, **strategy
    )
    new = Planner(
        maker,
        Campaign(
            id="timed",
            header=maker.header(),
            generations=[Generation(number=0, picks=[])],
            records=records,
        ),
    ).next_generation()
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(
        f"{len(new.picks)} of {len(maker.space):,} from {len(records):,} records: "
        f"{time.monotonic() - start:.1f} s, {time.process_time() - cpu_start:.1f} CPU s, "
        f"{peak_gb:.2f} GB; {new.promising_share:.2%} promising"
    )


if __name__ == "__main__":
    main()
