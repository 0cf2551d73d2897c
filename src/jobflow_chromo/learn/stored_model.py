"""A trained model's file: reading it once, and noticing that it has changed."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from jobflow_chromo.learn.archive import Part, from_bytes
from jobflow_chromo.readers.text import read_bytes
from jobflow_chromo.schemas.errors import InputError, require_known_format

if TYPE_CHECKING:
    from torch import nn

FORMAT_VERSION = 1
"""Of a model's file, and of the features that it was trained on."""


class StoredModel:
    """The base of the models that have a file.

    Attributes
    ----------
    card
        What it was trained on and how, and its errors on rows that it had not seen.
    digest
        Of its file.
    """

    kind: ClassVar[str]
    packaged: ClassVar[Path]

    def __init__(self, content: bytes) -> None:
        parts, self.digest = from_bytes(content), hashlib.sha256(content).hexdigest()[:32]
        self._own = parts["model"]
        self.card: dict[str, Any] = self._own["card"]
        require_known_format(self.card["format_version"], FORMAT_VERSION, "it")
        self._open(parts)

    def _open(self, parts: dict[str, Part]) -> None:
        raise NotImplementedError

    @classmethod
    def load(cls, path: Path | str | None = None) -> Self:
        """Read a model's file; by default that of the packaged one."""
        content = read_bytes(path := Path(path or cls.packaged), max_mb=1000)
        try:
            return cls(content)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except ImportError, MemoryError:
            raise
        except Exception:  # Each of zipfile, NumPy, PyTorch and LightGBM has errors of its own.
            raise InputError(f"{path}: not {cls.kind}, or a damaged one") from None

    @classmethod
    def shared(cls, location: str | None, digest: str = "") -> Self:
        """Read a file once in each process. With a `digest`, refuse one that no longer has that."""
        path = Path(location or cls.packaged)
        model = _loaded(cls.load, path, path.stat().st_mtime_ns if path.exists() else 0)
        if digest not in ("", model.digest):
            name = location or "the packaged model"
            raise InputError(f"{name}: it has changed since the campaign began")
        return model

    @classmethod
    def pinned(cls, location: str | None, digest: str) -> tuple[str | None, str]:
        """Return a file's full path, and its digest unless one is given."""
        location = location and str(Path(location).resolve())
        return location, digest or cls.shared(location).digest

    @classmethod
    def require_replaceable(cls, path: Path | str) -> None:
        """Refuse a path at which there is anything but a model of this kind."""
        if Path(path).exists():
            try:
                cls.load(path)
            except InputError as error:
                raise InputError(f"{error}; it is not overwritten") from None


@lru_cache(maxsize=3)
def _loaded(load: Callable[[Path], Any], path: Path, changed_ns: int) -> Any:
    return load(path)


def weights_of(network: nn.Module) -> Part:
    """Return a network's state, with its matrices in half precision."""
    return {
        name: (one.half() if "weight" in name else one).cpu().contiguous().numpy()
        for name, one in network.state_dict().items()
    }


def with_weights[Network: nn.Module](network: Network, weights: Part) -> Network:
    """Give a network a stored state."""
    import torch

    network.load_state_dict({name: torch.tensor(one) for name, one in weights.items()})
    return network


def keys_of(smiles: Sequence[str]) -> NDArray[np.uint64]:
    """Return a short digest of each SMILES, by which a model knows its molecules."""
    digests = (hashlib.blake2b(one.encode(), digest_size=8).digest() for one in smiles)
    return np.frombuffer(b"".join(digests), "<u8")
