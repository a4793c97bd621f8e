"""The nine escapes: left, straight or right, while climbing, level or descending.

The look-ahead and the recovery controller both steer by `escape_demand`, so what was checked is what is flown.
"""

import math

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, clamp
from onboard.core.jit import kernel

ESCAPES = 9
LEVEL = 4  # straight and level

_SETTLE_S = 6.0  # a climb or descent eases off this long before it would use up its height or speed
_TURNING_SLOPE = 0.6  # of the steepest: a turn keeps most of its lift for turning


@kernel
def turn_and_climb(escape: int) -> tuple[int, int]:
    """Each is -1, 0 or 1. Right and up are positive."""
    return escape % 3 - 1, escape // 3 - 1


@kernel
def height_margin(airframe: Record) -> float:
    return float(0.4 * airframe.cruise_mps)


@kernel
def speed_margin(airframe: Record) -> float:
    return float(0.04 * airframe.cruise_mps)


@kernel
def escape_load(speed_mps: float, stall_mps: float, airframe: Record) -> float:
    """The load that an escape pulls. `stall_mps` is a true airspeed, here and below."""
    return float(min(airframe.escape_load, (speed_mps / stall_mps) ** 2))


@kernel
def escape_slope(escape: int, altitude_m: float, speed_mps: float, stall_mps: float, airframe: Record) -> float:
    """The sine of the flight-path angle to hold. Every escape gives way to the envelope, and last to the floor."""
    steepest = float(airframe.escape_climb_rad)
    spare_mps, spare_m = 3.0 * speed_margin(airframe), 3.0 * height_margin(airframe)
    slowest, fastest = max(airframe.min_speed_mps, stall_mps) + spare_mps, airframe.max_speed_mps - spare_mps
    per_mps, per_m = 1.0 / (GRAVITY * 0.5 * _SETTLE_S), 1.0 / (speed_mps * _SETTLE_S)
    turn, climb = turn_and_climb(escape)
    slope = max(climb * steepest * (_TURNING_SLOPE if turn else 1.0), (speed_mps - fastest) * per_mps)
    slope = min(slope, (speed_mps - slowest) * per_mps, (airframe.ceiling_m - spare_m - altitude_m) * per_m)
    return clamp(max(slope, (airframe.floor_m + spare_m - altitude_m) * per_m), -steepest, steepest)


@kernel
def escape_demand(
    escape: int, wanted_slope: float, slope: float, speed_mps: float, most: float, airframe: Record
) -> tuple[float, float]:
    """The lift to aim for, of `most` g at most: its parts to the right of the flight path and above it."""
    turn = turn_and_climb(escape)[0]
    up = math.sqrt(max(1.0 - slope**2, 0.0)) + 0.3 / airframe.lag_s * (wanted_slope - slope) * speed_mps / GRAVITY
    if turn == 0:
        return 0.0, clamp(up, max(0.5 * airframe.min_load, -0.4 * most), most)
    up = clamp(up, -0.5 * (most - 1.0), min(most, 0.3 + 0.7 * most))
    return turn * math.sqrt(max(most**2 - up**2, 0.0)), up


@kernel
def bank_error(right: float, up: float, bank_rad: float) -> float:
    """How far to roll, the short way. Straight escapes level the wings and push, so as not to fly inverted."""
    error = (math.atan2(right, up) if right != 0.0 else 0.0) - bank_rad
    return error - math.tau * math.floor(error / math.tau + 0.5)


@kernel
def load_towards(right: float, up: float, sin_bank: float, cos_bank: float) -> float:
    """The part of the demand that the wing can give at its present bank. A pull waits for the roll."""
    return max(right * sin_bank + up * cos_bank, min(up, 0.0) if right == 0.0 else 0.0)


@kernel
def roll_gain(airframe: Record) -> float:
    """Roll rate per bank error, in 1/s: as brisk as the lag allows."""
    return float(0.9 / airframe.lag_s)
