"""Lag, lead and pure pursuit: from a mode and a track to heading, altitude and speed.

A mode chooses where to head. Every mode's speed closes on the stand-off range, and never on the aircraft.
"""

import math
from enum import IntEnum

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, Vector, air_heading, clamp, dot, minus, norm, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import (
    A_NORTH,
    AIRSPEED,
    ALTITUDE,
    DOWN,
    HEADING,
    NORTH,
    SPEED,
    V_EAST,
    V_NORTH,
    Floats,
)

STAND_OFF_SEPARATIONS = 4.0
LEAD_S = 2.0  # fixed, whatever the range: a time to go would make it a collision course

_POSITION_GAIN, _VELOCITY_GAIN = 0.1, 1.0  # 1/s, and a pure number
_BRAKING = 0.6  # the share of the deceleration at idle that an approach counts on
_ALLOWANCE = 1.04  # on the range that is asked for, so that what error is left lies outside the stand-off range
_ENERGY_SLOPE = 0.15  # the energy height's limit, over the range
_ALTITUDE_STEPS = (-1.0, 1.0, 0.0)  # of DIVE, CLIMB and AWAY


class Mode(IntEnum):
    LAG = 0
    LEAD = 1
    PURE = 2
    # The energy modes may fly slower than the speed law asks, and never faster.
    TURN = 3  # as LEAD, at the cruise speed at most, near which the turn is quickest
    BRAKE = 4  # as PURE, at the slowest speed, which it climbs to reach
    DIVE = 5  # as TURN, descending: in thicker air, and with its weight to help, it turns more quickly
    CLIMB = 6  # as TURN, climbing
    AWAY = 7  # level, directly away from the track: the only way to begin a turn to the other side


PUBLISHED_MODES = 3


@kernel
def stand_off_m(airframe: Record) -> float:
    return float(STAND_OFF_SEPARATIONS * airframe.min_separation_m)


@kernel
def _along(start: Vector, direction: Vector, length: float) -> Vector:
    return start[0] + length * direction[0], start[1] + length * direction[1], start[2] + length * direction[2]


@kernel
def closing_speed(airframe: Record, range_m: float) -> float:
    """How fast to close: in proportion to the error near the stand-off range, and further out as braking allows."""
    error_m, braking_mps2 = range_m - _ALLOWANCE * stand_off_m(airframe), _BRAKING * airframe.idle_mps2
    knee_m = braking_mps2 / _POSITION_GAIN**2
    return float(_POSITION_GAIN * error_m if error_m < knee_m else math.sqrt(braking_mps2 * (2.0 * error_m - knee_m)))


@kernel
def pursue(
    airframe: Record, mode: int, own: Floats, track: Floats, lead: Floats, age_s: float, command: Floats
) -> None:
    """`track` is `age_s` old, and `lead` goes from it to its predicted position. Any other `mode` gives NaN."""
    if not Mode.LAG <= mode <= Mode.AWAY:
        command[:] = math.nan
        return
    acceleration, our_velocity = triple(track, A_NORTH), triple(own, V_NORTH)
    position = _along(_along(triple(track, NORTH), triple(track, V_NORTH), age_s), acceleration, age_s**2 / 2.0)
    velocity = _along(triple(track, V_NORTH), acceleration, age_s)
    line = minus(position, triple(own, NORTH))
    range_m, their_mps = max(norm(line), 1.0), max(norm(velocity), 1.0)

    aim = line
    if mode == Mode.LAG:
        # On station the point one stand-off behind is where we are, and has no bearing. So it stays ahead of us.
        aim = _along(line, velocity, -min(stand_off_m(airframe), range_m / 2.0) / their_mps)
    elif mode == Mode.AWAY:
        aim = (-line[0], -line[1], 0.0)
    elif mode != Mode.PURE and mode != Mode.BRAKE:
        aim = _along(line, triple(lead, 0), 1.0)

    wanted_mps = closing_speed(airframe, range_m)
    closing_mps = dot(minus(our_velocity, velocity), line) / range_m
    tailwind_mps = norm(our_velocity) - own[AIRSPEED]  # the law is over the ground, and the command through the air
    speed_mps = their_mps + wanted_mps + _VELOCITY_GAIN * (wanted_mps - closing_mps) - tailwind_mps
    fastest_mps = airframe.cruise_mps if mode >= Mode.TURN else airframe.fast_mps
    speed_mps = clamp(speed_mps, airframe.slow_mps, airframe.slow_mps if mode == Mode.BRAKE else fastest_mps)

    reach_m = _ENERGY_SLOPE * range_m
    energy_m = clamp((own[AIRSPEED] ** 2 - speed_mps**2) / (2.0 * GRAVITY), -reach_m, reach_m)
    drift_rad = math.atan2(own[V_EAST], own[V_NORTH]) - air_heading(own)
    command[HEADING] = wrap(math.atan2(aim[1], aim[0]) - drift_rad)
    altitude_m = energy_m - own[DOWN] - aim[2]
    if mode >= Mode.DIVE:
        altitude_m = _ALTITUDE_STEPS[mode - Mode.DIVE.value] * airframe.altitude_step_m - own[DOWN]
    command[ALTITUDE] = clamp(altitude_m, airframe.low_m, airframe.high_m)
    command[SPEED] = speed_mps
