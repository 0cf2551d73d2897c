"""An evaluator that costs nothing, and runs a Flow for each candidate as a calculation does."""

from dataclasses import dataclass

from jobflow import Job, Maker

from jobflow_chromo import LookupEvaluator


@dataclass
class OneByOne(Maker):
    """Keeps a campaign from looking up a whole pack at once."""

    lookup: LookupEvaluator
    name: str = "one by one"

    def make(self, smiles: str) -> Job:
        """Make the lookup's own job."""
        return self.lookup.make(smiles)
