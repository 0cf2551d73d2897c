"""The gates of a funnel. Past a closed one, every job hands its verdict on without calculating."""

from collections.abc import Sequence

from jobflow import job
from pydash import get

from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.consensus import difference, verdict
from jobflow_chromo.jobs.geometry import Source, as_document, geometry_of
from jobflow_chromo.schemas.calculation import Failure
from jobflow_chromo.schemas.campaign import Bounds
from jobflow_chromo.schemas.documents import CalculationDoc, MoleculeDoc


@job(config=PASS_FAILURES_ON)
def screen(
    geometry: Source, measured: Source, field: str, name: str, limits: Bounds
) -> MoleculeDoc:
    """Pass a geometry on, unless a document's field is known to be outside the limits."""
    value, (low, high) = get(measured, field), limits
    if value is not None and low is not None and value < low:
        return _stop(f"Stopped at {name}: {value:.3f} is below {low:.3f}.")
    if value is not None and high is not None and value > high:
        return _stop(f"Stopped at {name}: {value:.3f} is above {high:.3f}.")
    return as_document(geometry_of(geometry))


@job(config=PASS_FAILURES_ON)
def screen_vote(
    geometry: Source, low: list[Source], high: list[Source], voted: Sequence[str], asked: int
) -> MoleculeDoc:
    """Pass a geometry on, unless the functionals so far have lost low spin the vote."""
    found, first, second = geometry_of(geometry), joined(low), joined(high)
    splittings = [difference(second.energy(name), first.energy(name)) for name in voted]
    noes = sum(value is not None and value <= 0 for value in splittings)
    if not isinstance(found, Failure) and verdict(0, noes, asked) is False:
        return _stop(f"Stopped at the vote: {noes} of the first {len(voted)} say high spin.")
    return as_document(found)


@job(config=PASS_FAILURES_ON)
def unless_stopped(geometry: Source, gate: Source) -> MoleculeDoc:
    """Pass one geometry on, unless another was stopped or has failed."""
    passed = geometry_of(gate)
    return as_document(passed if isinstance(passed, Failure) else geometry_of(geometry))


def joined(documents: Sequence[CalculationDoc | None]) -> CalculationDoc:
    """Put the points of several calculations on one molecule into one document."""
    known = [document for document in documents if document is not None]
    if not known:
        return CalculationDoc()
    points = [point for document in known for point in document.points]
    return known[0].model_copy(update={"points": points, "level": ""})


def _stop(message: str) -> MoleculeDoc:
    return as_document(Failure(kind="screened", message=message))
