"""The description of one network input."""

from onboard.core.settings import Settings


class Feature(Settings, frozen=True):
    """Kernels write values in `unit`. The graph's own normaliser subtracts `offset` and divides by `scale`."""

    name: str
    unit: str
    scale: float = 1.0
    offset: float = 0.0
