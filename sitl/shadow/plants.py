"""JSBSim and the fitted point mass, in a wind that changes at every decision."""

import math
from collections.abc import Callable

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, DOWN, V_DOWN, V_EAST, V_NORTH, YAW, Floats, Floats32
from onboard.pilot.pilot import Pilot
from sitl.fleet.point_mass import PointMassPlant
from sitl.game.plant import JSBSimPlant


class WindyJSBSim(JSBSimPlant):
    def blow(self, winds: Floats) -> None:
        for row, wind in enumerate(winds):
            self.set_wind(row, wind)


class WindyPointMass(PointMassPlant):
    """It flies in air that moves as a whole. A level gust changes its airspeed and heading; it feels no other."""

    def __init__(self, airframe: Airframe, size: int, period_s: float, respond: Callable[[Floats32], Floats32]) -> None:
        super().__init__(airframe, size, period_s, respond)
        self._winds = np.zeros((size, 2))

    def reset(self, row: int, start: Floats, fuel_scale: float = 1.0, wind_ned_mps: Floats | None = None) -> None:
        super().reset(row, start)
        self._winds[row] = 0.0 if wind_ned_mps is None else wind_ned_mps[:DOWN]
        self.state[row, V_NORTH:V_DOWN] += self._winds[row]

    def blow(self, winds: Floats) -> None:
        _gust(winds, self._winds, self.state)

    def fly(self, pilot: Pilot) -> None:
        self.state[:, V_NORTH:V_DOWN] -= self._winds
        super().fly(pilot)
        self.state[:, V_NORTH:V_DOWN] += self._winds
        self.state[:, :DOWN] += self._period_s * self._winds


@kernel
def _gust(winds: Floats, felt: Floats, states: Floats) -> None:
    for row, state in enumerate(states):
        before = math.atan2(state[V_EAST] - felt[row, 1], state[V_NORTH] - felt[row, 0])
        felt[row, 0], felt[row, 1] = winds[row, 0], winds[row, 1]
        north, east = state[V_NORTH] - felt[row, 0], state[V_EAST] - felt[row, 1]
        state[YAW] += math.atan2(east, north) - before
        state[AIRSPEED] = math.sqrt(north**2 + east**2 + state[V_DOWN] ** 2)
