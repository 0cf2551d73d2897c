"""Compute NPB's reference values for the hole-transport evaluator, and print them beside its own.

    CHROMO_MEMORY_GB=10 python benchmarks/npb.py [--optimize]

The B3LYP/MIDI! geometry is that in ``baselines/`` unless it is optimised anew, which takes hours.
"""

import argparse
from pathlib import Path

from jobflow import Flow, run_locally

from jobflow_chromo import OptimizeMaker, TDDFTMaker, embed_smiles, read_structure
from jobflow_chromo.flows.hole_transport import NPB, NPB_EV
from jobflow_chromo.schemas.levels import MIDI


def main() -> None:
    """Run xTB, and then one B3LYP/MIDI! calculation for the orbitals and the triplet."""
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--optimize", action="store_true")
    jobs = [xtb := OptimizeMaker(engine="xtb").make(embed_smiles(NPB))]
    geometry = read_structure(Path(__file__).with_name("baselines") / "npb.xyz")
    if parser.parse_args().optimize:
        jobs.append(OptimizeMaker(basis=MIDI).make(xtb.output))
        geometry = jobs[-1].output
    jobs.append(TDDFTMaker(functional="b3lyp", basis=MIDI, states=1, triplets=True).make(geometry))
    responses = run_locally(Flow(jobs), log=False, raise_immediately=True)
    cheap, costly = (responses[job.uuid][1].output for job in (xtb, jobs[-1]))
    print(f"stored: {NPB_EV}\nxTB HOMO: {cheap.homo_ev:.3f}")
    [ground], [triplet] = costly.points, costly.excitations
    print(f"HOMO {ground.homo_ev:.3f}, LUMO {ground.lumo_ev:.3f}, T1 {triplet.energy_ev:.3f}")
    print(f"{costly.cpu_s:.0f} CPU s")


if __name__ == "__main__":
    main()
