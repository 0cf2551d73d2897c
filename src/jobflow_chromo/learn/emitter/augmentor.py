"""The two ways in which a campaign's records teach its generator."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from monty.json import MSONable

from jobflow_chromo.chem.emitters import morgan_bits, scaffold
from jobflow_chromo.learn.emitter.generator import SPELLINGS
from jobflow_chromo.learn.emitter.grades import is_plausible
from jobflow_chromo.schemas.campaign import SCORE, Record
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.learn.emitter.smiles_lstm import SmilesLSTM

MOST_PICKS = 5000

_LEADERS, _NEAR_THE_LEADERS = 10, 0.5
"""A pick has at least that share of the merit of the last of so many leaders."""


@dataclass
class PaperAugmentor(MSONable):
    """Fine-tunes the second layer on five spellings of hits from every cluster, as LumiGen does.

    Parameters
    ----------
    picks, clusters
        How many molecules teach, and among how many k-means clusters of fingerprints they are
        shared out.
    epochs, rate
        Of the fine-tuning.
    temperature
        Of the sampling.
    """

    picks: int = 300
    clusters: int = 50
    epochs: int = 3
    rate: float = 1e-3
    temperature: float = 0.7

    distinct: ClassVar[bool] = False

    def __post_init__(self) -> None:
        if not 1 <= self.picks <= MOST_PICKS:
            raise InputError(f"{self.picks} picks can't teach: choose 1 to {MOST_PICKS:,}")
        if not min(self.clusters, self.epochs, self.rate, self.temperature) > 0:
            raise InputError("an augmentor's settings must be above 0")

    def teach(self, network: SmilesLSTM, records: Sequence[Record], seed: int) -> None:
        """Fine-tune a network on all records so far."""
        from jobflow_chromo.learn.emitter.smiles_lstm import spellings

        hits = [record.pick.smiles for record in records if record.hit]
        picks = self._across_clusters(np.random.default_rng(seed).permutation(hits).tolist(), seed)
        for layer in (network.embed, network.first):
            layer.requires_grad_(False)
        texts = [text for smiles in picks for text in spellings(smiles, SPELLINGS)]
        network.fine_tune(texts, self.epochs, self.rate)

    def _across_clusters(self, smiles: list[str], seed: int) -> list[str]:
        """Take the first of each cluster, then the second of each, and so on."""
        from sklearn.cluster import KMeans

        if len(smiles) <= self.picks:
            return smiles
        bits = morgan_bits(smiles)
        count = min(self.clusters, len(np.unique(np.packbits(bits, axis=1), axis=0)))
        labels = KMeans(count, random_state=seed).fit_predict(np.float32(bits))
        turns = np.argsort(_turns(labels.tolist()), kind="stable")
        return [smiles[place] for place in turns[: self.picks]]


@dataclass
class GuidedAugmentor(PaperAugmentor):
    """Teaches the whole network the likeliest plausible hits.

    It learns from the last generation, so as to move on from the earlier ones, and then samples
    without replacement. Few picks get more epochs, so that the start is quick.

    Parameters
    ----------
    per_scaffold
        The most picks that share a scaffold.
    """

    epochs: int = 6
    per_scaffold: int = 4

    distinct: ClassVar[bool] = True

    def teach(self, network: SmilesLSTM, records: Sequence[Record], seed: int) -> None:
        """Fine-tune a network on the last generation's records."""
        last = [record for record in records if record.generation == records[-1].generation]
        merits = {r.pick.smiles: _merit(r) for r in last if is_plausible(r.properties)}
        ranked = sorted(filter(merits.get, merits), key=merits.__getitem__, reverse=True)
        turns = _turns(list(map(scaffold, ranked)))
        ranked = [one for one, turn in zip(ranked, turns, strict=True) if turn < self.per_scaffold]
        if not ranked:
            return
        least = _NEAR_THE_LEADERS * merits[ranked[:_LEADERS][-1]]
        best = [one for one in ranked[: 2 * self.picks] if merits[one] >= least]
        picks = self._across_clusters(best, seed)
        epochs = round(self.epochs * (self.picks / len(picks)) ** 0.5)
        network.fine_tune(picks, epochs, self.rate)


def _merit(record: Record) -> float:
    """Discount the chance of a hit by the distance from the discriminator's training dyes."""
    chance = record.properties.get(SCORE, record.hit) or 0
    return (chance * (record.properties.get("similarity", 1) or 0)) ** 2


def _turns(groups: Sequence[object]) -> list[int]:
    """Count, for each item, the earlier ones of its group."""
    seen, turns = Counter[object](), []
    for group in groups:
        turns.append(seen[group])
        seen[group] += 1
    return turns
