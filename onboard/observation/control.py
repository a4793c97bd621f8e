"""What the controller sees."""

import math

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import GRAVITY, air_heading, clamp, density_ratio, level_frame, soft_sign, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    ALPHA,
    ALTITUDE,
    BETA,
    DOWN,
    HEADING,
    LOAD,
    PITCH,
    ROLL,
    SPEED,
    V_NORTH,
    YAW,
    Floats,
    Floats32,
    Ints,
    P,
    Q,
    R,
)
from onboard.observation.features import Feature

# The features that change sign when left and right are swapped.
LATERAL = (
    "heading_error",
    "heading_error_fine",
    "roll_sine",
    "side_speed",
    "roll_rate",
    "yaw_rate",
    "sideslip",
    "aileron",
    "rudder",
)

_FINE = 12.0  # the fine copy of an error saturates at about this fraction of one step


def control_features(airframe: Airframe) -> list[Feature]:
    commands, cruise_mps = airframe.commands, airframe.performance.cruise_mps
    speeds = (commands.fast_mps - commands.slow_mps) / 2
    pull_rps = GRAVITY * airframe.envelope.max_load / cruise_mps
    return [
        Feature("heading_error", "rad", commands.heading_step_rad / 2),
        Feature("altitude_error", "m", commands.altitude_step_m / 2),
        Feature("speed_error", "m/s", commands.speed_step_mps / 2),
        Feature("heading_error_fine", "1"),
        Feature("altitude_error_fine", "1"),
        Feature("speed_error_fine", "1"),
        Feature("altitude", "m", (commands.high_m - commands.low_m) / 2, airframe.performance.cruise_m),
        Feature("roll_sine", "1", 0.5),
        Feature("roll_cosine", "1", 0.5, 0.7),
        Feature("pitch_sine", "1", 0.2),
        Feature("pitch_cosine", "1", 0.5, 1.0),
        Feature("forward_speed", "m/s", 2 * speeds, cruise_mps),
        Feature("side_speed", "m/s", cruise_mps / 2),
        Feature("climb_rate", "m/s", commands.altitude_step_m / 6),
        Feature("climb_rate_fine", "1"),
        Feature("airspeed", "m/s", speeds, cruise_mps),
        Feature("dynamic_pressure", "of cruise", 0.5, 1.0),
        Feature("roll_rate", "rad/s", airframe.performance.roll_rate_rps / 2),
        Feature("pitch_rate", "rad/s", pull_rps / 2),
        Feature("yaw_rate", "rad/s", pull_rps / 3),
        Feature("angle_of_attack", "rad", airframe.envelope.max_alpha_rad / 3),
        Feature("sideslip", "rad", 0.08),
        Feature("load", "g", airframe.envelope.max_load / 4, 1.0),
        Feature("aileron", "1", 0.4),
        Feature("elevator", "1", 0.4),
        Feature("rudder", "1", 0.5),
        Feature("throttle", "1", 0.4, 0.5),
    ]


@kernel
def command_errors(state: Floats, command: Floats) -> tuple[float, float, float]:
    heading_error = wrap(command[HEADING] - air_heading(state))
    return heading_error, command[ALTITUDE] + state[DOWN], command[SPEED] - state[AIRSPEED]


@kernel
def observe_control(
    airframe: Record, rows: Ints, own: Floats, command: Floats, surfaces: Floats, out: Floats32
) -> None:
    """Row k of `out` is for aircraft `rows[k]`. Errors stop at one step, so a larger one asks for the same effort."""
    steps = (airframe.heading_step_rad, airframe.altitude_step_m, airframe.speed_step_mps)
    cruise_pressure = density_ratio(airframe.cruise_m) * airframe.cruise_mps**2
    for k, row in enumerate(rows):
        state, seen = own[row], out[k]
        for axis, error in enumerate(command_errors(state, command[row])):
            seen[axis] = clamp(error, -steps[axis], steps[axis])
            seen[3 + axis] = soft_sign(_FINE * seen[axis] / steps[axis])
        forward, side, down = level_frame(triple(state, V_NORTH), math.sin(state[YAW]), math.cos(state[YAW]))
        rest = (
            -state[DOWN],
            math.sin(state[ROLL]),
            math.cos(state[ROLL]),
            math.sin(state[PITCH]),
            math.cos(state[PITCH]),
            forward,
            side,
            -down,
            soft_sign(-down * 2 * _FINE / airframe.altitude_step_m),
            state[AIRSPEED],
            density_ratio(-state[DOWN]) * state[AIRSPEED] ** 2 / cruise_pressure,
            state[P],
            state[Q],
            state[R],
            state[ALPHA],
            state[BETA],
            state[LOAD],
        )
        for index, value in enumerate(rest):
            seen[6 + index] = value
        for index, stick in enumerate(surfaces[row]):
            seen[6 + len(rest) + index] = stick
