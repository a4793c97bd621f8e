"""An aircraft from its catapult to wherever it comes down, as ArduPilot's sensors need it."""

import math
from collections.abc import Sequence

import numpy as np

from onboard.core.geometry import GRAVITY, body_axes, density_ratio
from onboard.core.layout import AIRSPEED, DOWN, NORTH, PITCH, ROLL, STATE_SIZE, THROTTLE, V_NORTH, Floats, P, R
from onboard.link.encoding import surfaces_of
from sitl.airframes import RATE_HZ, Aircraft
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.scenarios import Wind
from sitl.swarm.weather import Weather

LAUNCH_THROTTLE = 0.5

_RAIL_RAD = 0.15
_RAIL_STEPS = 3 * RATE_HZ // 2
_PLACE, _VELOCITY, _ANGLES, _RATES = slice(NORTH, V_NORTH), slice(V_NORTH, ROLL), slice(ROLL, P), slice(P, R + 1)
_REVERSED = np.array([1.0, -1.0, -1.0, 1.0])  # ArduPlane's long pulses pitch up and yaw right


class Launched:
    """It waits on a rail that points north, which brings it to cruise speed once the throttle opens.

    Positions are from the foot of the rail. There is no landing: it stops where it meets the ground.
    """

    def __init__(self, aircraft: Aircraft, wind: Wind, ground_m: float, seed: int) -> None:
        cruise_mps = aircraft.airframe.performance.cruise_mps
        self._fleet, self._weather = Fleet(aircraft.jsbsim, 1), Weather(wind, 1, cruise_mps, 1 / RATE_HZ, seed)
        start = np.zeros(STATE_SIZE)
        start[DOWN], start[PITCH], start[AIRSPEED] = -ground_m, _RAIL_RAD, cruise_mps
        self._fleet.reset(0, start, wind_ned_mps=self._weather.steady_ned_mps)
        self._ground_m, self._free = ground_m, self._fleet.state[0].copy()
        self._shift = self._free[_VELOCITY] * _RAIL_STEPS / RATE_HZ / 2 - self._free[_PLACE]
        self._railed, self.down = 0, False
        self._before = self._after = self._on_rail()

    def step(self, pulses_us: Sequence[int]) -> None:
        """The first four servo outputs are aileron, elevator, throttle and rudder."""
        surfaces, self._before = _REVERSED * surfaces_of(pulses_us[:4]), self._after
        if self._railed < _RAIL_STEPS:
            self._railed += bool(self._railed or surfaces[THROTTLE] > LAUNCH_THROTTLE)
            self._after = self._on_rail()
        elif self.down or self._before[DOWN] >= 0.0 or self._fleet.broken[0]:
            self.down, self._after = True, self._before.copy()
            self._after[_VELOCITY] = self._after[_RATES] = self._after[AIRSPEED] = 0.0
        else:
            self._fleet.set_wind(0, self._weather.step()[0])
            self._fleet.everyone.step(surfaces[None])
            self._after = self._fleet.state[0].copy()
            self._after[_PLACE] += self._shift

    def sense(self, share: float) -> dict[str, object]:
        """ArduPilot's fields, at this share of the way through the last step. It wants them more often than we step."""
        change = self._after - self._before
        change[_ANGLES] = (change[_ANGLES] + math.pi) % math.tau - math.pi
        state = self._before + share * change
        force = change[_VELOCITY] * RATE_HZ - (0.0, 0.0, GRAVITY)
        return {
            "imu": {"gyro": state[_RATES].tolist(), "accel_body": (np.array(body_axes(state)) @ force).tolist()},
            "position": state[_PLACE].tolist(),
            "attitude": state[_ANGLES].tolist(),
            "velocity": state[_VELOCITY].tolist(),
            "airspeed": float(state[AIRSPEED] * math.sqrt(density_ratio(self._ground_m - state[DOWN]))),
        }

    def _on_rail(self) -> Floats:
        """The pitot is covered until the launch, as it must be while ArduPlane finds its zero."""
        share = self._railed / _RAIL_STEPS
        state: Floats = self._free.copy()
        state[_PLACE] = share**2 * (self._free[_PLACE] + self._shift)
        state[_VELOCITY] *= share
        state[AIRSPEED] *= share
        state[_RATES] = 0.0
        return state
