"""The description of one network input."""

import numpy as np

from onboard.core.layout import Floats32
from onboard.core.settings import Settings


class Feature(Settings, frozen=True):
    """Kernels write values in `unit`. The graph's own normaliser subtracts `offset` and divides by `scale`."""

    name: str
    unit: str
    scale: float = 1.0
    offset: float = 0.0


class Scaling:
    """The same normalisation, for whatever reads observations without a graph."""

    def __init__(self, features: list[Feature]) -> None:
        self._offset, self._scale = np.array([(f.offset, f.scale) for f in features], np.float32).T.copy()

    def __call__(self, observation: Floats32) -> Floats32:
        scaled: Floats32 = (observation - self._offset) / self._scale
        return scaled
