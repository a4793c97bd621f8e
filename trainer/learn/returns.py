"""Generalised advantage estimation."""

import numpy as np

from onboard.core.jit import kernel
from onboard.core.layout import Bools, Floats32


@kernel
def advantages(
    reward: Floats32, value: Floats32, terminated: Bools, ended: Bools, discount: float, trace: float
) -> Floats32:
    """`value` and `ended` run one step further than the rest. A time limit is bootstrapped; a failure is not."""
    steps, rows = reward.shape
    result = np.zeros((steps + 1, rows), np.float32)
    for step in range(steps - 1, -1, -1):
        for row in range(rows):
            if not ended[step, row]:
                ahead = 0.0 if terminated[step, row] else value[step + 1, row] + trace * result[step + 1, row]
                result[step, row] = reward[step, row] + discount * ahead - value[step, row]
    return result[:-1]
