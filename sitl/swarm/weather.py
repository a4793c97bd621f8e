"""A steady wind, and each aircraft's own gusts."""

import math

import numpy as np

from onboard.core.layout import Floats
from sitl.scenarios import Wind

_EDDY_M = 533.0  # the Dryden model's scale length at altitude, 1,750 ft


class Weather:
    """Gusts are first-order Gauss–Markov noise on each axis, as correlated as eddies that pass at `speed_mps`."""

    def __init__(self, wind: Wind, aircraft: int, speed_mps: float, dt: float, seed: int) -> None:
        from_rad = math.radians(wind.from_deg)
        self.steady_ned_mps = -wind.speed_mps * np.array([math.cos(from_rad), math.sin(from_rad), 0.0])
        self.gusty = wind.turbulence_mps > 0
        self._memory = math.exp(-dt * speed_mps / _EDDY_M)
        self._spread_mps = wind.turbulence_mps * math.sqrt(1 - self._memory**2)
        self._gusts, self._rng = np.zeros((aircraft, 3)), np.random.default_rng([seed, 1])

    def step(self) -> Floats:
        """The wind at each aircraft."""
        self._gusts = self._memory * self._gusts + self._rng.normal(0.0, self._spread_mps, self._gusts.shape)
        return np.asarray(self.steady_ned_mps + self._gusts)
