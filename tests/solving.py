"""An evaluator that gives water's energies, whatever the candidate."""

from dataclasses import dataclass

from jobflow import Flow, Maker, job
from molecules import WATER
from slow_engine import FUNCTIONALS, Slow

from jobflow_chromo import EnergyMaker, Evaluation


@dataclass
class Solving(Maker):
    engine: Slow
    name: str = "solving"

    def make(self, smiles):
        energy = EnergyMaker(engine=self.engine, functionals=FUNCTIONALS, basis="6-31g").make(WATER)
        last = energies(energy.output)
        return Flow([energy, last], last.output)


@job
def energies(document):
    if document.failure:
        return Evaluation(status="failed", reason=document.failure.message)
    return Evaluation(properties={name: document.energy(name) for name in FUNCTIONALS})
