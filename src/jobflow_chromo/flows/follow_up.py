"""The two ends of a lead's follow-up by TDDFT."""

from typing import Any

from pymatgen.core import Molecule

from jobflow_chromo.jobs.geometry import first_failure
from jobflow_chromo.schemas.documents import TDDFTDoc
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Evaluation


def singlet_of(lead: Evaluation) -> Molecule:
    """Return the geometry that an evaluation kept."""
    if not lead.details.get("xyz"):
        raise InputError("The evaluation has no geometry to follow up.")
    molecule = Molecule.from_str(lead.details["xyz"], fmt="xyz")
    molecule.set_charge_and_spin(lead.details["charge"], 1)
    return molecule


def reported(document: TDDFTDoc, **fields: Any) -> Evaluation:
    """Return an `Evaluation` with those fields, and the calculation's outcome, level and cost."""
    failure = first_failure([document])
    return Evaluation(
        status="failed" if failure else "ok",
        reason=failure.message if failure else "",
        level=document.level,
        confirmed=True,
        cpu_s=document.cpu_s,
        **fields,
    )
