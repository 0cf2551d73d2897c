"""Geometries on their way from one job to the next."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from jobflow import job
from pydash import get
from pymatgen.core import Molecule

from jobflow_chromo.chem.states import ion_of, remake, state_of
from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.schemas.calculation import Failure
from jobflow_chromo.schemas.documents import MoleculeDoc

Source = Any
"""A molecule, a document of ours or of atomate2's that holds one, or a reference to either."""

_RATTLE_ANGSTROM = 0.02


def geometry_of(source: Source) -> Molecule | Failure:
    """Return the molecule that a job was handed, or the failure of the job before."""
    if isinstance(source, MoleculeDoc) and source.failure:
        return source.failure
    for found in (source, get(source, "output.optimized_molecule"), get(source, "molecule")):
        if isinstance(found, Molecule):
            return found
    return Failure(kind="bad_input", message="The job before gave no molecule.")


def as_document(found: Molecule | Failure) -> MoleculeDoc:
    """Wrap a molecule or a failure for the next job."""
    if isinstance(found, Failure):
        return MoleculeDoc(failure=found)
    return MoleculeDoc(molecule=found)


@job(config=PASS_FAILURES_ON)
def in_state(geometry: Source, like: Source, added_electrons: int = 0) -> MoleculeDoc:
    """Give one molecule's geometry the state of another, or of that one's cation or anion."""
    molecule, model = geometry_of(geometry), geometry_of(like)
    if isinstance(molecule, Failure):
        return as_document(molecule)
    if isinstance(model, Failure):
        return as_document(model)
    state = ion_of(state_of(model), added_electrons) if added_electrons else state_of(model)
    return as_document(remake(molecule, state))


@job(config=PASS_FAILURES_ON)
def rattled(source: Source) -> MoleculeDoc:
    """Move the atoms a little, so that a new state isn't caught on a saddle of the old symmetry."""
    found = geometry_of(source)
    if isinstance(found, Molecule):
        shifts = np.random.default_rng(0).normal(scale=_RATTLE_ANGSTROM, size=(len(found), 3))
        found = remake(found, coordinates=found.cart_coords + shifts)
    return as_document(found)


@job(config=PASS_FAILURES_ON)
def molecule_in(source: Source) -> Molecule | None:
    """Take the molecule out of a document."""
    found = geometry_of(source)
    return found if isinstance(found, Molecule) else None


def totals(documents: Sequence[Any]) -> dict[str, Any]:
    """Add up the CPU time and the remedies of some jobs."""
    ours = [document for document in documents if isinstance(document, MoleculeDoc)]
    return {
        "cpu_s": sum(document.cpu_s for document in ours),
        "remedies": [remedy for document in ours for remedy in document.remedies],
    }


def first_failure(documents: Sequence[Source]) -> Failure | None:
    """Return the first failure among some jobs' outputs; a missing output is one too."""
    return next((f for f in map(geometry_of, documents) if isinstance(f, Failure)), None)
