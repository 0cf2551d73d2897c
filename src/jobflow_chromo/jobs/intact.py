"""Jobs that keep an optimised complex only if it is still the one that was built."""

from jobflow import job
from pymatgen.core import Molecule

from jobflow_chromo.chem.geometry_checks import check_geometry
from jobflow_chromo.chem.states import remake, state_of
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.geometry import Source, as_document, geometry_of
from jobflow_chromo.schemas.calculation import Failure, State
from jobflow_chromo.schemas.documents import MoleculeDoc


@job(config=PASS_FAILURES_ON)
def usable_start(rough: Source, fallback: Source, multiplicity: int) -> MoleculeDoc:
    """Start from a pre-optimised geometry if it passes the checks, or else from the fallback."""
    start, found = geometry_of(fallback), geometry_of(rough)
    if isinstance(start, Failure):
        return as_document(start)
    state = State(charge=state_of(start).charge, multiplicity=multiplicity)
    if isinstance(found, Failure) or check_geometry(start, found):
        return as_document(remake(start, state))
    return as_document(remake(start, state, found.cart_coords))


@job(config=PASS_FAILURES_ON)
def checked(relaxed: Source, built: Molecule, spin: str, octahedral: bool = True) -> MoleculeDoc:
    """Pass an optimisation on if it passes the checks."""
    found = geometry_of(relaxed)
    if isinstance(found, Molecule):
        reason = check_geometry(built, found, octahedral)
        if reason is None:
            return relaxed
        found = Failure(kind="bad_geometry", message=reason)
    if found.kind != "screened" and not found.message.startswith("Optimising"):
        found = Failure(kind=found.kind, message=f"Optimising the {spin}: {found.message}")
    return as_document(found)
