"""The quadratic through three equally spaced positions."""

import math

import numpy as np
from numpy.typing import ArrayLike

from onboard.core.jit import kernel
from onboard.core.layout import Floats


@kernel
def extrapolate(oldest: float, middle: float, newest: float, steps: float) -> float:
    """One axis, `steps` sample intervals after the newest sample."""
    a = (newest - 2.0 * middle + oldest) / 2.0
    b = (3.0 * newest - 4.0 * middle + oldest) / 2.0
    return (a * steps + b) * steps + newest


@kernel
def _predict(history: Floats, steps: float, position: Floats) -> bool:
    for axis in range(3):
        position[axis] = extrapolate(history[0, axis], history[1, axis], history[2, axis], steps)
    return math.isfinite(position.sum())


def predict(history: ArrayLike, dt: float, horizon: float) -> Floats:
    """The position `horizon` seconds after the last of three, which are `dt` seconds apart and oldest first."""
    positions = np.ascontiguousarray(history, np.float64)
    if positions.shape != (3, 3):
        raise ValueError(f"history must be three positions of three axes, not of shape {positions.shape}")
    if not 0 < dt < math.inf:
        raise ValueError(f"dt must be a positive number of seconds, not {dt}")
    position = np.empty(3)
    if not _predict(positions, horizon / dt, position):
        raise ValueError("history and horizon must be finite")
    return position
