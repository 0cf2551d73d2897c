"""The cheap evaluator that previews organic molecules."""

import time
from dataclasses import dataclass

from jobflow import Maker, job

from jobflow_chromo.chem.states import ion_of, state_of
from jobflow_chromo.chem.structures import embed_smiles
from jobflow_chromo.engines.execution import worker_input
from jobflow_chromo.engines.xtb import XTB
from jobflow_chromo.engines.xtb.vertical import vertical_numbers
from jobflow_chromo.jobs.ground_state import EnergyMaker
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import XTB_METHOD
from jobflow_chromo.schemas.records import Evaluation


@dataclass
class VerticalXTBMaker(Maker):
    """xTB's frontier orbitals, and both ions' vertical energies and strains, on one conformer.

    The numbers are features for a `Preview`, and not on the scale of any measurement.
    """

    name: str = "vertical xtb"

    @job
    def make(self, smiles: str) -> Evaluation:
        """Make the job."""
        engine, start = XTB(coarse=True), time.process_time()
        try:
            molecule = embed_smiles(smiles, conformers=1)
            (maker := EnergyMaker(engine=engine)).check(molecule)
        except InputError as error:
            return Evaluation(status="failed", reason=str(error), level=XTB_METHOD)
        request = maker.request(molecule)
        request.states += [ion_of(state_of(molecule), added) for added in (-1, 1)]
        found, cpu_s = vertical_numbers(worker_input(engine, request))
        cpu_s += time.process_time() - start
        if isinstance(found, str):
            return Evaluation(status="failed", reason=found, level=XTB_METHOD, cpu_s=cpu_s)
        return Evaluation(level=XTB_METHOD, properties=found, cpu_s=cpu_s)
