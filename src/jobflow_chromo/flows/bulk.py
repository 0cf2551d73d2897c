"""The base of the evaluators that ask a model or a table, which is quicker for many at once."""

import os
from collections.abc import Iterable, Sequence

from jobflow import Maker, job

from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.records import Evaluation


class BulkEvaluator(Maker):
    """Measures a list of molecules in one step. A packed job uses that in place of their Flows."""

    @job
    def make(self, smiles: str) -> Evaluation:
        """Make the job for one molecule."""
        return self.measure([smiles])[0]

    def measure(self, smiles: Sequence[str]) -> list[Evaluation]:
        """Evaluate molecules, and share the cost among them."""
        start = sum(os.times()[:2])
        try:
            found = list(self._evaluations(smiles))
        except InputError as error:
            raise OSError(error) from None  # No fault of the candidates', so they stay pending.
        cost = {"cpu_s": (sum(os.times()[:2]) - start) / max(len(found), 1)}
        return [one.model_copy(update=cost) for one in found]

    def _evaluations(self, smiles: Sequence[str]) -> Iterable[Evaluation]:
        raise NotImplementedError
