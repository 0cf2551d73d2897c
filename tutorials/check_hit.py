"""Check the smallest hit of an xTB campaign with B3LYP, on its xTB geometry.

    python tutorials/check_hit.py DIR

A complex of 13 atoms takes a minute, and one of 60 about half a CPU-hour.
"""

import sys
import warnings

from jobflow import run_locally
from pymatgen.core import Molecule

from jobflow_chromo import DeltaSCFMaker, RNDMaker, load_campaign, open_store
from jobflow_chromo.schemas.campaign import Record

warnings.filterwarnings("ignore", "cd is deprecated")  # jobflow's own

folder = sys.argv[1]
hits = [record for record in load_campaign(folder).records if record.hit]
if not hits:
    sys.exit(f"{folder} has no hit to check.")


def geometry(record: Record) -> Molecule:
    """Return the singlet that the campaign optimised."""
    details = record.evaluation.details
    return Molecule.from_str(details["xyz"], "xyz").set_charge_and_spin(details["charge"], 1)


hit = min(hits, key=lambda record: geometry(record).nelectrons)
singlet = geometry(hit)
print(f"Checking {hit.pick.id}, {len(singlet)} atoms, with B3LYP.", file=sys.stderr)

# Makers give jobs, and jobflow runs them. In the campaign's store they are paid for only once.
with open_store(folder) as store:
    gap, r_nd = (
        run_locally(job, store=store, log=False, raise_immediately=True)[job.uuid][1].output
        for job in (DeltaSCFMaker().make(singlet), RNDMaker().make(singlet))
    )
if failure := gap.failure or r_nd.failure:
    sys.exit(failure.message)

for level, gap_ev, share in (
    (hit.evaluation.level, hit.properties["gap_ev"], hit.properties["r_nd"]),
    (f"{gap.level}//{hit.evaluation.level}", gap.mean_gap_ev, r_nd.r_nd),
):
    print(f"{hit.pick.id} at {level}: gap {gap_ev:.2f} eV, r_ND {share:.3f}")
