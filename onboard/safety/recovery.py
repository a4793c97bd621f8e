"""The recovery controller: an escape, or the command, flown through the classical inner loops."""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import clamp, density_ratio, wrap
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALPHA, COMMAND_SIZE, DOWN, ROLL, SPEED, V_DOWN, Floats, P
from onboard.guidance.classical import bank_and_load
from onboard.guidance.inner_loops import Sticks, sticks_for, usable_load, within_travel
from onboard.safety.escape import (
    LEVEL,
    bank_error,
    escape_demand,
    escape_load,
    escape_slope,
    load_towards,
    roll_gain,
    turn_and_climb,
)
from onboard.safety.events import Mode, escaping

RECOVERY_SIZE = 6

_RESERVE = 1.2  # it asks for more load than the look-ahead counted on, so that it gains on a late start
_PULL_WITHIN_RAD = 0.8  # of the bank for a fence: load takes as long to build as the rest of the roll
_FENCE_RUDDER = 4.0  # for each rad/s of roll rate that is missing, at the limit of α: there, ailerons alone are slow


@kernel
def finite(values: Floats, count: int) -> bool:
    total = 0.0
    for k in range(count):
        total += values[k]
    return math.isfinite(total)


@kernel
def _demand(own: Floats, command: Floats, mode: int, escape: int, airframe: Record) -> tuple[float, float, float]:
    """Roll rate, load and airspeed."""
    if not escaping(mode) and finite(command, COMMAND_SIZE):
        bank, load = bank_and_load(own, command, airframe)
        roll_rps, fastest = airframe.bank_gain * wrap(bank - own[ROLL]), airframe.max_roll_rps
        speed = clamp(command[SPEED], airframe.slow_mps, airframe.fast_mps)
    else:
        escape = escape if escaping(mode) else LEVEL
        stall_mps = airframe.stall_mps / math.sqrt(density_ratio(-own[DOWN]))
        wanted = escape_slope(escape, -own[DOWN], own[AIRSPEED], stall_mps, airframe)
        most = _RESERVE * escape_load(own[AIRSPEED], stall_mps, airframe)
        right, up = escape_demand(escape, wanted, -own[V_DOWN] / own[AIRSPEED], own[AIRSPEED], most, airframe)
        roll_rps, fastest = roll_gain(airframe) * bank_error(right, up, own[ROLL]), 1.5 * airframe.roll_rate_rps
        load, speed = load_towards(right, up, math.sin(own[ROLL]), math.cos(own[ROLL])), airframe.cruise_mps
        if mode == Mode.FENCE.value and right != 0.0 and abs(bank_error(right, up, own[ROLL])) < _PULL_WITHIN_RAD:
            load = most
    return clamp(roll_rps, -fastest, fastest), usable_load(own, load, airframe), speed


@kernel
def recovery_sticks(own: Floats, command: Floats, mode: int, escape: int, airframe: Record) -> Sticks:
    """Finite and within travel, whatever comes in."""
    if mode != Mode.BLIND.value:
        roll_rps, load, speed = _demand(own, command, mode, escape, airframe)
        aileron, elevator, rudder, throttle = sticks_for(own, roll_rps, load, speed, airframe)
        if mode == Mode.FENCE.value:
            rudder -= _FENCE_RUDDER * (roll_rps - own[P]) * own[ALPHA] / airframe.max_alpha_rad
        sticks = within_travel((aileron, elevator, rudder, throttle))
        if math.isfinite(sticks[0] + sticks[1] + sticks[2] + sticks[3]):
            return sticks
    return within_travel((0.0, airframe.elevator_trim - airframe.elevator_per_g, 0.0, airframe.throttle_trim))


@kernel
def describe(own: Floats, command: Floats, mode: int, escape: int, airframe: Record, out: Floats) -> None:
    """In recovery: 1, the escape's turn and climb, and the aileron, elevator and throttle that it begins with."""
    out[:] = 0.0
    if mode != Mode.POLICY.value:
        out[0] = 1.0
        out[1], out[2] = turn_and_climb(escape if escaping(mode) else LEVEL)
        out[3], out[4], _, out[5] = recovery_sticks(own, command, mode, escape, airframe)
