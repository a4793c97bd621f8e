"""A point mass that answers commands as JSBSim does under a given controller and monitor.

Position follows from speed, course and slope. How those and the attitude change over one manoeuvre period comes from a
small network, fitted to the closed loop. It costs a small fraction of JSBSim, and serves only to pre-train.
"""

import math
from collections.abc import Callable

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.geometry import body_axes, clamp, wrap
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    ALPHA,
    BETA,
    LOAD,
    PITCH,
    ROLL,
    STATE_SIZE,
    SURFACE_SIZE,
    V_DOWN,
    V_EAST,
    V_NORTH,
    YAW,
    Floats,
    Floats32,
    P,
    Q,
    R,
)
from onboard.observation.control import control_features, observe_control
from onboard.pilot.pilot import Pilot
from onboard.safety.monitor import RECOVERY_SIZE

# A response: the changes of speed, course, slope and roll; the nose's offset from the path; these; and the sticks.
_DIRECT = (P, Q, R, ALPHA, BETA, LOAD)
RESPONSE_SIZE = 6 + len(_DIRECT) + SURFACE_SIZE
_STEEPEST_RAD = 1.45


def situation_size(airframe: Airframe) -> int:
    return len(control_features(airframe)) + RECOVERY_SIZE


class Situations:
    """What the response depends on: the controller's observation, and what the monitor means to do."""

    def __init__(self, airframe: Airframe, size: int) -> None:
        self._airframe = airframe.record()
        self._values = np.zeros((size, situation_size(airframe)), np.float32)

    def of(self, pilot: Pilot, state: Floats) -> Floats32:
        observe_control(self._airframe, pilot.everyone, state, pilot.command, pilot.surfaces, self._values)
        self._values[:, -RECOVERY_SIZE:] = pilot.monitor.recovery
        return self._values


class PointMassPlant:
    """It flies in still air at the usual mass."""

    def __init__(self, airframe: Airframe, size: int, period_s: float, respond: Callable[[Floats32], Floats32]) -> None:
        self.state, self.broken = np.zeros((size, STATE_SIZE)), np.zeros(size, np.bool_)
        self._situations, self._period_s, self._respond = Situations(airframe, size), period_s, respond

    def reset(self, row: int, start: Floats, fuel_scale: float = 1.0, wind_ned_mps: Floats | None = None) -> None:
        self.state[row] = start
        self.state[row, V_NORTH : V_DOWN + 1] = start[AIRSPEED] * np.array(body_axes(start)[0])
        self.state[row, LOAD] = 1.0

    def fly(self, pilot: Pilot) -> None:
        _move(self._respond(self._situations.of(pilot, self.state)), self._period_s, self.state, pilot.surfaces)


@kernel
def _path(state: Floats) -> tuple[float, float]:
    level = math.hypot(state[V_NORTH], state[V_EAST])
    return math.atan2(state[V_EAST], state[V_NORTH]), math.atan2(-state[V_DOWN], level)


@kernel
def responses(before: Floats, after: Floats, surfaces: Floats) -> Floats32:
    """What a point mass must do to get from `before` to `after`, in still air."""
    result = np.empty((len(before), RESPONSE_SIZE), np.float32)
    for row in range(len(before)):
        old, new, out = before[row], after[row], result[row]
        (old_course, old_slope), (course, slope) = _path(old), _path(new)
        out[0], out[1], out[2] = new[AIRSPEED] - old[AIRSPEED], wrap(course - old_course), slope - old_slope
        out[3], out[4], out[5] = wrap(new[ROLL] - old[ROLL]), wrap(new[YAW] - course), new[PITCH] - slope
        for index, column in enumerate(_DIRECT):
            out[6 + index] = new[column]
        out[-SURFACE_SIZE:] = surfaces[row]
    return result


@kernel
def _move(response: Floats32, period_s: float, states: Floats, surfaces: Floats) -> None:
    for row in range(len(states)):
        state, change = states[row], response[row]
        course, slope = _path(state)
        speed, course = max(state[AIRSPEED] + change[0], 1.0), course + change[1]
        slope = clamp(slope + change[2], -_STEEPEST_RAD, _STEEPEST_RAD)
        level = speed * math.cos(slope)
        for axis, velocity in enumerate((level * math.cos(course), level * math.sin(course), -speed * math.sin(slope))):
            state[axis] += period_s * (state[V_NORTH + axis] + velocity) / 2
            state[V_NORTH + axis] = velocity
        state[AIRSPEED], state[ROLL] = speed, wrap(state[ROLL] + change[3])
        state[YAW], state[PITCH] = (course + change[4]) % math.tau, slope + change[5]
        for index, column in enumerate(_DIRECT):
            state[column] = change[6 + index]
        for axis in range(SURFACE_SIZE):
            surfaces[row, axis] = clamp(change[RESPONSE_SIZE - SURFACE_SIZE + axis], -1.0, 1.0)
