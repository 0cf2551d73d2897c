"""The lowest singlet and triplet excitations."""

from dataclasses import dataclass
from typing import ClassVar

from jobflow import Flow, job

from jobflow_chromo.jobs.configs import PASS_FAILURES_ON
from jobflow_chromo.jobs.consensus import difference
from jobflow_chromo.jobs.geometry import Source, first_failure, totals
from jobflow_chromo.jobs.tddft import TDDFTMaker
from jobflow_chromo.jobs.theory import TheoryMaker
from jobflow_chromo.schemas.documents import SingletTripletDoc, TDDFTDoc


@dataclass
class SingletTripletMaker(TheoryMaker):
    """Vertical S1 and T1 of a closed shell, by TDDFT at the geometry given.

    Parameters
    ----------
    tamm_dancoff
        False gives full TDDFT, whose triplets tend to come out too low.
    """

    default_functional: ClassVar[str] = TDDFTMaker.default_functional

    name: str = "S1 and T1"
    tamm_dancoff: bool = True

    def _makers(self) -> list[TDDFTMaker]:
        return [
            self.derive(TDDFTMaker, states=1, tamm_dancoff=self.tamm_dancoff, triplets=triplets)
            for triplets in (False, True)
        ]

    def check(self) -> None:
        """Raise `InputError` if one of the steps can't be done: their Makers check themselves."""
        self._makers()

    def make(self, molecule: Source) -> Flow:
        """Make the Flow."""
        jobs = [maker.make(molecule) for maker in self._makers()]
        last = self.collect([step.output for step in jobs])
        return Flow([*jobs, last], last.output, self.name)

    @job(config=PASS_FAILURES_ON)
    def collect(self, outputs: list[TDDFTDoc | None]) -> SingletTripletDoc:
        """Take the lowest state of each spin."""
        documents = [output or TDDFTDoc() for output in outputs]
        singlet, triplet = (next(iter(document.excitations), None) for document in documents)
        s1, t1 = (state.energy_ev if state else None for state in (singlet, triplet))
        return SingletTripletDoc.about(
            documents[0].molecule,
            failure=first_failure(documents),
            level=documents[0].level,
            s1_ev=s1,
            s1_oscillator_strength=singlet and singlet.oscillator_strength,
            t1_ev=t1,
            singlet_triplet_gap_ev=difference(s1, t1),
            **totals(documents),
        )
