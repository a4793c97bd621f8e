"""From a network's outputs to commands and sticks. Training and flight share these."""

import numpy as np

from onboard.core.airframe import Record
from onboard.core.geometry import air_heading, clamp, wrap
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    ALTITUDE,
    COMMAND_SIZE,
    DOWN,
    HEADING,
    NO_TRACK,
    SPEED,
    SURFACE_SIZE,
    THROTTLE,
    Floats,
    Floats32,
    Ints,
)

# Each of the three heads chooses one of these shares of the airframe's step.
CHOICES = np.array([-1.0, -0.5, 0.0, 0.5, 1.0])
LOGIT_SIZE = COMMAND_SIZE * len(CHOICES)

_ORBIT_STEP = 0.25


@kernel
def choose(logits: Floats32, steps: Floats) -> None:
    """Each head's likeliest choice, or NaN where its logits are not finite."""
    count = len(CHOICES)
    for row in range(len(steps)):
        for head in range(COMMAND_SIZE):
            scores = logits[row, head * count : (head + 1) * count]
            steps[row, head] = CHOICES[np.argmax(scores)] if np.isfinite(scores.sum()) else np.nan


@kernel
def steer(airframe: Record, own: Floats, followed: Ints, steps: Floats, command: Floats) -> None:
    """Commands that are `steps` away from the present state. With nothing to follow, an aircraft circles."""
    for row in range(len(own)):
        state = own[row]
        if followed[row] == NO_TRACK:
            turn, altitude_m, speed_mps = _ORBIT_STEP, -state[DOWN], airframe.cruise_mps
        else:
            turn = clamp(steps[row, HEADING], -1.0, 1.0)
            altitude_m = clamp(steps[row, ALTITUDE], -1.0, 1.0) * airframe.altitude_step_m - state[DOWN]
            speed_mps = clamp(steps[row, SPEED], -1.0, 1.0) * airframe.speed_step_mps + state[AIRSPEED]
        command[row, HEADING] = wrap(air_heading(state) + turn * airframe.heading_step_rad)
        command[row, ALTITUDE] = clamp(altitude_m, airframe.low_m, airframe.high_m)
        command[row, SPEED] = clamp(speed_mps, airframe.slow_mps, airframe.fast_mps)


@kernel
def move_sticks(rows: Ints, actions: Floats32, gain: float, surfaces: Floats) -> None:
    """δ ← δ + gain·(action − δ) for aircraft `rows[k]`, from row k of `actions`, which are in [-1, 1]."""
    for k, row in enumerate(rows):
        for axis in range(SURFACE_SIZE):
            wanted = clamp(float(actions[k, axis]), -1.0, 1.0)
            if axis == THROTTLE:
                wanted = (wanted + 1.0) / 2.0
            surfaces[row, axis] += gain * (wanted - surfaces[row, axis])
