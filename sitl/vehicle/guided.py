"""ArduPlane's guided targets, with its quirks: see docs/autopilots.md."""

import math

from onboard.autopilot.messages import ACCEPTED, CHANGE_ALTITUDE, CHANGE_SPEED
from onboard.core.airframe import Airframe
from onboard.core.geometry import GRAVITY, clamp, density_ratio, wrap
from onboard.core.layout import AIRSPEED, ALTITUDE, DOWN, HEADING, SPEED, V_EAST, V_NORTH, YAW, Floats
from onboard.link.messages import mavlink

DENIED: int = mavlink.MAV_RESULT_DENIED

_LEAST_LATERAL_MPS2 = 0.05
_FASTEST = 1000.0  # what a rate of zero stands for
_ALTITUDE_STEP_S = 0.1
# Home and the ground are at sea level here, so these are all one.
_GLOBAL_FRAMES = (0, 3, 5, 6, 10, 11)


class Targets:
    """They never expire. The autopilot makes new ones when its mode changes."""

    def __init__(self, airframe: Airframe, parameters: dict[str, float]) -> None:
        self._airframe, self._parameters = airframe, parameters
        self._heading: tuple[bool, float, float] | None = None  # whether it is a course, radians, lateral m/s²
        self._altitude: tuple[float, float] | None = None  # metres, m/s
        self._speed: tuple[float, float] | None = None  # equivalent m/s, m/s²
        self._slewed_mps = airframe.performance.cruise_mps

    def change(self, command: int, first: float, second: float, third: float, z: float, frame: int) -> int:
        if not math.isfinite(first + second + third + z):
            return DENIED
        if command == CHANGE_SPEED:
            if int(first) != 0 or not self._parameters["AIRSPEED_MIN"] <= second <= self._parameters["AIRSPEED_MAX"]:
                return DENIED
            self._speed = second, abs(third) or _FASTEST
        elif command == CHANGE_ALTITUDE:
            if z in (0.0, -1.0) or frame not in _GLOBAL_FRAMES:
                return DENIED
            self._altitude = z, abs(third) or _FASTEST
        else:
            if int(first) not in (0, 1) or not 0.0 <= second < 360.0:
                return DENIED
            self._heading = int(first) == 0, math.radians(second), max(third, _LEAST_LATERAL_MPS2)
        return ACCEPTED

    def apply(self, state: Floats, command: Floats, dt: float) -> bool:
        """Write the targets over the classical controller's `command`. True if there is one for altitude."""
        if self._heading:
            course, heading_rad, lateral_mps2 = self._heading
            error_rad = wrap(heading_rad - (math.atan2(state[V_EAST], state[V_NORTH]) if course else state[YAW]))
            most_rad = min(math.atan(lateral_mps2 / GRAVITY), math.radians(self._parameters["ROLL_LIMIT_DEG"]))
            bank_rad = clamp(math.radians(self._parameters["GUIDED_P"] / 100 * error_rad), -most_rad, most_rad)
            turn_rps = GRAVITY * math.tan(bank_rad) / max(state[AIRSPEED], 1.0)
            command[HEADING] = state[YAW] + clamp(turn_rps / self._airframe.gains.heading_gain, -3.0, 3.0)
        if self._altitude:
            # The target is kept within one step of the aircraft, not of the last target. So a rate barely climbs.
            altitude_m, reach_m = self._altitude[0], self._altitude[1] * _ALTITUDE_STEP_S
            command[ALTITUDE] = clamp(altitude_m, -state[DOWN] - reach_m, -state[DOWN] + reach_m)
        if self._speed:
            speed_mps, step_mps = self._speed[0], self._speed[1] * dt
            self._slewed_mps += clamp(speed_mps - self._slewed_mps, -step_mps, step_mps)
            command[SPEED] = self._slewed_mps / math.sqrt(density_ratio(-state[DOWN]))
        return self._altitude is not None
