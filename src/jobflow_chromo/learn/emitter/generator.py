"""A generator's file, and its training on a list of molecules."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from jobflow_chromo.chem.emitters import plain_dye
from jobflow_chromo.learn.archive import Part, to_bytes
from jobflow_chromo.learn.sizes import Sizes
from jobflow_chromo.learn.stored_model import (
    FORMAT_VERSION,
    StoredModel,
    keys_of,
    weights_of,
    with_weights,
)
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.learn.emitter.smiles_lstm import SmilesLSTM

SPELLINGS = 5
LEAST_MOLECULES = 100

_LONGEST = 140
_MOST_UNITS = 4096


@dataclass
class Pretraining(Sizes):
    """How a `Generator` is trained. The paper's has 1024 and 256 units, and drops 40%."""

    first_units: int = 256
    second_units: int = 256
    dropout_percent: int = 10
    epochs: int = 12
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(self.first_units, self.second_units) > _MOST_UNITS or self.dropout_percent > 90:
            raise InputError(f"the limits are {_MOST_UNITS} units a layer, and a dropout of 90%")

    def network(self) -> SmilesLSTM:
        """Make an untrained network."""
        from jobflow_chromo.learn.emitter.smiles_lstm import SmilesLSTM

        return SmilesLSTM(self.first_units, self.second_units, self.dropout_percent / 100)

    def train(self, smiles: Iterable[str], begun: Generator | None = None) -> Iterator[bytes]:
        """Yield the model's file after each epoch, on a GPU if there is one.

        It goes on from a model that was `begun` with these settings and molecules.
        """
        import torch

        from jobflow_chromo.learn.emitter.smiles_lstm import spellings

        known = sorted(filter(None, set(map(plain_dye, set(smiles)))))
        spelt = [spellings(one, SPELLINGS) for one in known if len(one) <= _LONGEST]
        if len(spelt) < LEAST_MOLECULES:
            raise InputError(f"{len(spelt)} molecules are usable, but {LEAST_MOLECULES} are needed")
        card = {
            "format_version": FORMAT_VERSION,
            "settings": asdict(self),
            "molecules": len(spelt),
            "digest": hashlib.sha256(" ".join(known).encode()).hexdigest()[:32],
        }
        torch.manual_seed(self.seed)
        network, done = self.network(), 0
        if begun and card.items() <= begun.card.items():
            network, done = begun.network(), begun.card["epochs_done"]
        network.to("cuda" if torch.cuda.is_available() else "cpu")
        for epoch in network.pretrain(spelt, self.epochs, done):
            own = {"card": card | {"epochs_done": epoch}, "known": keys_of(known)}
            yield to_bytes({"model": own, "network": weights_of(network)})


class Generator(StoredModel):
    """A language model of dye-like molecules. `load` gives one."""

    kind = "a generator"
    packaged = Path(__file__).with_name("generator.zip")

    def _open(self, parts: dict[str, Part]) -> None:
        self._recipe, self._weights = Pretraining(**self.card["settings"]), parts["network"]
        self._known = self._own["known"]

    def network(self, weights: Part | None = None) -> SmilesLSTM:
        """Return a network of its own to the caller: the pre-trained one, or with those weights."""
        return with_weights(self._recipe.network(), weights or self._weights)

    def is_novel(self, smiles: Sequence[str]) -> list[bool]:
        """Say of each `plain_dye` whether it was absent from the training files."""
        return np.isin(keys_of(smiles), self._known, invert=True).tolist()
