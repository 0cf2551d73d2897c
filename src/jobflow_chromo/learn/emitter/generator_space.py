"""The space of whatever a generator writes."""

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import fmean
from typing import Any

from monty.json import MSONable
from threadpoolctl import threadpool_limits

from jobflow_chromo.chem.emitters import plain_dye, scaffold, traits
from jobflow_chromo.learn.archive import from_bytes, to_bytes
from jobflow_chromo.learn.emitter.augmentor import GuidedAugmentor, PaperAugmentor
from jobflow_chromo.learn.emitter.generator import Generator
from jobflow_chromo.learn.stored_model import weights_of
from jobflow_chromo.schemas.campaign import Pick, Record

_REMEMBERED = 3
"""Sampling without replacement leaves out so many generations' worth of the latest records."""


@dataclass
class GeneratorSpace(MSONable):
    """Invents molecules, and learns from their records. Its state is its network's weights.

    Parameters
    ----------
    augmentor
        How it is taught, and how it samples.
    location
        The generator's file; by default the packaged one.
    digest
        Of that file; set on creation, so that a change is noticed.
    """

    augmentor: PaperAugmentor = field(default_factory=GuidedAugmentor)
    location: str | None = None
    digest: str = ""

    def __post_init__(self) -> None:
        self.location, self.digest = Generator.pinned(self.location, self.digest)

    def update(self, state: bytes | None, records: Sequence[Record], seed: int) -> bytes:
        """Return the state that has learnt from the records."""
        with self._network(state, seed) as network:
            self.augmentor.teach(network, records, seed)
            return to_bytes({"network": weights_of(network)})

    def draw(
        self, state: bytes | None, count: int, records: Sequence[Record], seed: int
    ) -> tuple[list[Pick], dict[str, float]]:
        """Sample that many texts. Return the molecules that have no record, and statistics."""
        recent = [record.pick.smiles for record in records[-_REMEMBERED * count :]]
        with self._network(state, seed) as network:
            but = recent if self.augmentor.distinct else None
            texts = network.sample(count, self.augmentor.temperature, but)
        valid = list(filter(None, map(plain_dye, texts)))
        distinct = list(dict.fromkeys(valid))
        novel = Generator.shared(self.location, self.digest).is_novel(distinct)
        found = {
            one: {"novel": new} | traits(one) for one, new in zip(distinct, novel, strict=True)
        }
        statistics = {"samples": count, "validity": len(valid) / count}
        if valid:
            statistics |= {
                "uniqueness": len(distinct) / len(valid),
                "novelty": fmean(novel),
                "scaffolds": len(set(map(scaffold, distinct))),
                "sa_score": fmean(one["sa_score"] for one in found.values()),
            }
        known = {record.pick.smiles for record in records}
        picks = [
            Pick(index=index, id=_name(smiles), smiles=smiles, properties=found[smiles])
            for index, smiles in enumerate((s for s in distinct if s not in known), len(records))
        ]
        return picks, {name: round(value, 3) for name, value in statistics.items()}

    @contextmanager
    def _network(self, state: bytes | None, seed: int) -> Iterator[Any]:
        import torch

        generator = Generator.shared(self.location, self.digest)
        # One thread makes the weights, and so the samples, the same whatever the workers.
        with torch.random.fork_rng([]), threadpool_limits(1):
            torch.manual_seed(seed)
            yield generator.network(from_bytes(state)["network"] if state else None)


def _name(smiles: str) -> str:
    return f"e{hashlib.blake2b(smiles.encode(), digest_size=6).hexdigest()}"
