"""Turn records, with their holes, into what a surrogate is fitted to."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from jobflow_chromo.learn.proxies import Proxy, estimates
from jobflow_chromo.schemas.campaign import SCORE, Record
from jobflow_chromo.schemas.errors import InputError
from jobflow_chromo.schemas.levels import REFERENCE_FUNCTIONAL
from jobflow_chromo.schemas.protocols import COMPUTED, Labels

Floats = NDArray[np.float64]


def require_offered(records: Sequence[Record], names: Iterable[str]) -> None:
    """Raise `InputError` if some evaluations have worked, and none of them has a property."""
    worked = [record for record in records if record.status == "ok"]
    offered = {name for record in worked for name in record.properties}
    if worked and (unknown := set(names) - offered):
        others = ", ".join(sorted(offered - {SCORE})) or "nothing that is a number"
        raise InputError(f"the evaluator gives no property {min(unknown)!r}, only {others}")


def labels_of(
    records: Sequence[Record],
    properties: Sequence[str],
    requirements: Sequence[str],
    proxies: Sequence[Proxy],
    device: torch.device,
    known: Sequence[str] = (),
) -> Labels:
    """Gather those of the properties, the requirements and `COMPUTED` that have two values.

    Those that the surrogate has `known` all along need none.
    """
    rows = [record.properties for record in records]
    columns = {name: estimates(rows, name, proxies) for name in (*properties, *requirements)}
    members = {name: found for name in properties if (found := _members(records, name)).size}
    for name, table in members.items():
        joint = consensus(table)
        columns[name] = np.where(np.isnan(joint), columns[name], joint)
        bare = np.isnan(table).all(axis=1)
        table[bare] = columns[name][0, bare, None] + _offsets(table)

    status = np.array([record.status for record in records], dtype=str)
    for name in requirements:
        # What a finished evaluation leaves undecided can no more make a hit than what it denies.
        met = np.where(np.isnan(columns[name][0]) & (status == "ok"), 0, columns[name][0])
        columns[name] = np.array([2 * met - 1, np.zeros(len(met))])
    columns[COMPUTED] = np.array([np.where(status == "failed", -1, 1), np.zeros(len(status))])
    varied = {name for name, (y, _) in columns.items() if len(np.unique(y[~np.isnan(y)])) > 1}
    names = [name for name in columns if name in (*varied, *known)]
    moments = np.reshape([columns[name] for name in names], (len(names), 2, len(records)))
    values, doubts = torch.tensor(moments, dtype=torch.double, device=device).permute(1, 2, 0)
    return Labels(
        names=names,
        flags=[name for name in names if name not in properties],
        values=values,
        doubts=doubts,
        members={name: torch.tensor(table, device=device) for name, table in members.items()},
        generations=torch.tensor([max(r.generation, 0) for r in records], device=device),
    )


def consensus(table: Floats) -> Floats:
    """Estimate each row's mean over all members, and that estimate's error; NaN for an empty row.

    A value is taken as its row's level plus its member's offset, so that a functional that fails
    doesn't shift the mean by its own bias.
    """
    shifted = np.ma.masked_invalid(table - _offsets(table))
    level, counts = shifted.mean(axis=1), shifted.count(axis=1)
    scatter = ((shifted - level[:, None]) ** 2).sum() / max((counts - 1).clip(0).sum(), 1)
    doubt = np.sqrt(scatter * (1 / counts.clip(1) - 1 / table.shape[1]))
    return np.where(counts > 0, [level.filled(0), doubt], np.nan)


def _offsets(table: Floats) -> Floats:
    """Fit each member's offset by least squares, so that they sum to zero."""
    known = (~np.isnan(table)).astype(float)
    weights = known / known.sum(axis=1, keepdims=True).clip(1)
    values = np.nan_to_num(table)
    centred = values - known * (weights * values).sum(axis=1, keepdims=True)
    normal = np.diag(known.sum(axis=0)) - known.T @ weights
    return np.linalg.lstsq(normal, centred.sum(axis=0), rcond=1e-9)[0]


def _members(records: Sequence[Record], name: str) -> Floats:
    """Tabulate the values that a property is the mean of: record × member, B3LYP's first."""
    details = [record.evaluation and record.evaluation.details.get(name) for record in records]
    rows = [row if isinstance(row, Mapping) else {} for row in details]
    keys = {key for row in rows for key, value in row.items() if value is not None}
    order = sorted(keys, key=lambda key: (key != REFERENCE_FUNCTIONAL, key))
    return np.array([[row.get(key) for key in order] for row in rows], dtype=float)
