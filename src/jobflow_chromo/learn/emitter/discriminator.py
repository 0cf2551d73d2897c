"""An ensemble of graph networks that predicts how a dye emits."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from threadpoolctl import threadpool_limits

from jobflow_chromo.chem.dyes import Dyes, Floats, describe_dyes
from jobflow_chromo.chem.solvents import describe_solvent
from jobflow_chromo.learn.archive import Part, to_bytes
from jobflow_chromo.learn.emitter.measurements import GRADED, Measurement
from jobflow_chromo.learn.similarity import tanimoto
from jobflow_chromo.learn.sizes import Sizes
from jobflow_chromo.learn.stored_model import FORMAT_VERSION, StoredModel, weights_of, with_weights
from jobflow_chromo.learn.threads import in_threads
from jobflow_chromo.schemas.errors import InputError

if TYPE_CHECKING:
    from jobflow_chromo.learn.dye_network import DyeNetwork, Examples

LEAST_DYES = 30

_SEEN_SHARE = 0.8
_IN_LOGS = np.array([True, False, False, True, True])
_QUANTILES = (0.25, 0.5, 0.75)
_DYES_AT_ONCE = 500
_NORMAL_SPREAD = np.sqrt(np.pi / 2)
"""Of a normal distribution, in mean absolute errors."""


@dataclass
class Ensemble(Sizes):
    """How a `Discriminator` is trained: so many networks of that size, for so long."""

    networks: int = 5
    width: int = 64
    depth: int = 4
    epochs: int = 40
    seed: int = 0

    def network(self) -> DyeNetwork:
        """Make an untrained member."""
        from jobflow_chromo.learn.dye_network import DyeNetwork

        return DyeNetwork(self.width, self.depth, len(_IN_LOGS), 0)

    def train(self, measured: Sequence[Measurement], workers: int = 1) -> bytes:
        """Return the model's file. Each member learns another 80% of the dyes."""
        from joblib import Parallel, delayed

        names, dye = np.unique([row.dye for row in measured], return_inverse=True)
        values = np.array([row.values for row in measured])
        for name, column in zip(GRADED, values.T, strict=False):
            if (count := len(set(dye[np.isfinite(column)]))) < LEAST_DYES:
                raise InputError(f"{name} is known for {count} dyes, but {LEAST_DYES} are needed")
        chunks = batched(names.tolist(), _DYES_AT_ONCE, strict=False)
        targets = values.copy()
        if np.isnan(values[:, -1]).all():  # The absorption only helps, and may be absent.
            targets[:, -1] = values[:, -1] = values[:, 0]
        targets[:, _IN_LOGS] = np.log(values[:, _IN_LOGS])
        with Parallel(workers) as run:
            dyes = Dyes.joined(run(map(delayed(describe_dyes), chunks)))
            examples = _examples(dyes, dye, [row.solvent for row in measured])
            members = run(delayed(self._fit)(examples, targets, n) for n in range(self.networks))

        weights, unseen, guesses = zip(*members, strict=True)
        rows, guess, graded = np.concatenate(unseen), np.concatenate(guesses), slice(len(GRADED))
        errors = np.nanmean(abs(_natural(guess) - values[rows])[:, graded], axis=0)
        quantiles = np.nanquantile(values[:, graded], _QUANTILES, axis=0).T
        card = {
            "format_version": FORMAT_VERSION,
            "settings": asdict(self),
            "rows": len(measured),
            "dyes": len(names),
            "member_mae": dict(zip(GRADED, _rounded(errors), strict=True)),
            "quartiles": dict(zip(GRADED, map(_rounded, quantiles), strict=True)),
        }
        own = {
            "card": card,
            "spreads": _NORMAL_SPREAD * np.nanmean(abs(guess - targets[rows])[:, graded], axis=0),
            "fingerprints": np.packbits(dyes.fingerprints > 0, axis=1),
            "measured": np.array([np.bincount(dye, np.isfinite(v)) > 0 for v in values.T[graded]]),
        }
        return to_bytes({"model": own} | {f"network {n}": one for n, one in enumerate(weights)})

    def _fit(self, examples: Examples, targets: Floats, member: int) -> tuple[Part, ...]:
        import torch

        seed = np.random.SeedSequence([self.seed, member])
        order = np.random.default_rng(seed).permutation(count := len(examples.dyes.sizes))
        is_seen = order[examples.dye] < _SEEN_SHARE * count
        seen, unseen = np.flatnonzero(is_seen), np.flatnonzero(~is_seen)
        with torch.random.fork_rng([]), threadpool_limits(1):
            torch.manual_seed(int(seed.generate_state(1)[0]))
            (network := self.network()).fit(examples, seen, targets[seen], self.epochs)
            return weights_of(network), unseen, network.predict(examples, unseen)  # type: ignore[return-value]


class Discriminator(StoredModel):
    """Predicts `GRADED` for a dye in a solvent. `load` gives one."""

    kind = "a discriminator"
    packaged = Path(__file__).with_name("discriminator.zip")

    def _open(self, parts: dict[str, Part]) -> None:
        self._recipe = Ensemble(**self.card["settings"])
        self._weights = [parts[f"network {n}"] for n in range(self._recipe.networks)]
        self._spreads, self._measured = self._own["spreads"], self._own["measured"]

    @cached_property
    def _networks(self) -> list[DyeNetwork]:
        return [with_weights(self._recipe.network(), weights) for weights in self._weights]

    @cached_property
    def _fingerprints(self) -> Floats:
        return np.unpackbits(self._own["fingerprints"], axis=1).astype(np.float32)

    def predict(self, smiles: Sequence[str], solvents: Sequence[str]) -> list[dict[str, float]]:
        """Return a row for each dye and solvent, both canonical SMILES.

        It has each property's mean over the members, the ``_least`` and the ``_most`` of them, and
        a ``_spread`` that adds their variance to that of their errors on unseen dyes. Last is the
        ``similarity`` to the nearest training dye that has a property measured, for the worst one.
        """
        chunks = batched(zip(smiles, solvents, strict=True), _DYES_AT_ONCE, strict=False)
        with threadpool_limits(1, "blas"):
            return [row for rows in in_threads(self._rows, chunks) for row in rows]

    def _rows(self, pairs: Sequence[tuple[str, str]]) -> list[dict[str, float]]:
        smiles, solvents = zip(*pairs, strict=True)
        dyes, rows = describe_dyes(smiles), np.arange(len(pairs))
        examples = _examples(dyes, rows, solvents)
        members = _natural(np.array([one.predict(examples, rows) for one in self._networks]))
        columns = {}
        for name, values, error, in_logs in zip(
            GRADED, members.transpose(2, 0, 1), self._spreads, _IN_LOGS, strict=False
        ):
            columns[name] = mean = values.mean(axis=0)
            columns[f"{name}_spread"] = np.hypot(values.std(axis=0), error * mean**in_logs)
            columns[f"{name}_least"], columns[f"{name}_most"] = np.sort(values, axis=0)[[0, -1]]
        alike = tanimoto(np.float32(dyes.fingerprints > 0), self._fingerprints)
        columns["similarity"] = np.min(
            [alike[:, has].max(axis=1) for has in self._measured], axis=0
        )
        table = np.column_stack(list(columns.values()))
        return [dict(zip(columns, _rounded(row), strict=True)) for row in table]


def _examples(dyes: Dyes, dye: np.ndarray, solvents: Sequence[str]) -> Examples:
    from jobflow_chromo.learn.dye_network import Examples

    described = np.array([describe_solvent(one) for one in solvents])
    return Examples(dyes, np.zeros((len(dyes.sizes), 0), np.float32), dye, described)


def _natural(outputs: Floats) -> Floats:
    """Turn the networks' outputs into the properties."""
    values = outputs.copy()
    values[..., _IN_LOGS] = np.exp(outputs[..., _IN_LOGS].clip(0, 8))
    values[..., 1] = values[..., 1].clip(0, 1)
    return values


def _rounded(values: Floats) -> list[float]:
    return [float(f"{value:.4g}") for value in values.tolist()]
