"""Where the workspace keeps its large arrays and multiplies them: the CPU or a CUDA card."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from jobflow_chromo.engines.worker import CalculationError


@dataclass(frozen=True)
class Device:
    """NumPy or CuPy, which share their interface.

    Attributes
    ----------
    xp
        The module. Its ``asarray`` puts an array on the device.
    get
        Brings one back.
    block_scale
        A CPU wants blocks that fit its cache, and a card as few as can be.
    """

    xp: Any = np
    get: Callable[[Any], np.ndarray] = np.asarray
    block_scale: int = 1


def open_device(gpu: bool) -> Device:
    """Return the CPU, or the first card that CUDA shows."""
    if not gpu:
        return Device()
    try:
        import cupy

        cupy.cuda.runtime.getDeviceCount()
    except (ImportError, RuntimeError) as error:
        message = f"CHROMO_GPU needs CuPy and a CUDA card: {error}"
        raise CalculationError("engine_error", message) from error
    return Device(cupy, cupy.asnumpy, block_scale=16)
