"""The commands of the control test."""

import numpy as np

from onboard.core.layout import AIRSPEED, ALTITUDE, DOWN, HEADING, SPEED, STATE_SIZE, YAW, Floats
from sitl.airframes import Aircraft

HOLD_S = 12
COMMANDS = 50


def cruise_state(aircraft: Aircraft, heading_rad: float) -> Floats:
    state, performance = np.zeros(STATE_SIZE), aircraft.airframe.performance
    state[[YAW, DOWN, AIRSPEED]] = heading_rad, -performance.cruise_m, performance.cruise_mps
    return state


def holding(state: Floats) -> Floats:
    """The command that keeps an aircraft, or each of a batch, as it is."""
    return state[..., [YAW, DOWN, AIRSPEED]] * [1.0, -1.0, 1.0]


def next_command(aircraft: Aircraft, command: Floats, rng: np.random.Generator) -> Floats:
    """A uniform step from the last command, kept near the cruise point."""
    test, performance = aircraft.control_test, aircraft.airframe.performance
    stepped = command + rng.uniform(-1, 1, 3) * (test.heading_step_rad, test.altitude_step_m, test.speed_step_mps)
    stepped[HEADING] %= 2 * np.pi
    for axis, centre, reach in (
        (ALTITUDE, performance.cruise_m, test.altitude_range_m),
        (SPEED, performance.cruise_mps, test.speed_range_mps),
    ):
        stepped[axis] = min(max(stepped[axis], centre - reach), centre + reach)
    return stepped
