"""How alike molecules are."""

from typing import Any


def tanimoto(these: Any, those: Any) -> Any:
    """Compare rows of fingerprints, in floating-point arrays or tensors: these × those."""
    shared = these @ those.T
    either = (these * these).sum(1)[:, None] + (those * those).sum(1)
    either -= shared
    shared /= either
    return shared
