"""A cascade that holds heading, altitude and airspeed: the baseline for the learned controller."""

import math

import numpy as np

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import GRAVITY, clamp, wrap
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    ALTITUDE,
    DOWN,
    HEADING,
    LOAD,
    ROLL,
    SPEED,
    SURFACE_SIZE,
    V_DOWN,
    YAW,
    Floats,
    Ints,
)
from onboard.guidance.inner_loops import equivalent_airspeed, sticks_for, usable_load, within_travel

_AILERON_TRIM, _ELEVATOR_TRIM, _THROTTLE_TRIM, _ROLL_RPS, _EXTRA_LOAD = range(5)
_MEMORY_SIZE = 5


class ClassicalController:
    """Flies a batch of aircraft. A row that holds NaN gets NaN sticks, for the monitor to see, and starts afresh."""

    def __init__(self, airframe: Airframe, size: int, dt: float) -> None:
        self._airframe, self._dt = airframe.record(), dt
        self._memory = np.zeros((size, _MEMORY_SIZE))

    def reset(self, rows: Ints) -> None:
        self._memory[rows] = 0.0

    def fly(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        """Write the sticks of `rows` for one control period."""
        _fly(rows, own, command, surfaces, self._memory, self._airframe, self._dt)


@kernel
def bank_and_load(own: Floats, command: Floats, airframe: Record) -> tuple[float, float]:
    """The outer loops. Altitude has first call on the lift, and the turn gets what is left."""
    speed = own[AIRSPEED]
    most = min((equivalent_airspeed(own) / airframe.stall_mps) ** 2, 1.0 / math.cos(airframe.max_bank_rad))
    spare = clamp(0.6 * (most - 1.0), 0.15, 1.0)  # in g, for changing the climb rate
    error_m = command[ALTITUDE] + own[DOWN]
    # No faster than it can be stopped in the height that is left.
    steepest_mps = min(speed * math.sin(airframe.max_climb_rad), math.sqrt(spare * GRAVITY * abs(error_m)))
    climb_mps = clamp(airframe.altitude_gain * error_m, -steepest_mps, steepest_mps)
    up = 1.0 + clamp(airframe.climb_gain * (climb_mps + own[V_DOWN]) / GRAVITY, -spare, spare)
    # A hard push does not steepen the bank: the wings would swing to and fro at every change of climb rate.
    banked_up = max(up, 0.6)
    widest = min(math.sqrt(max(most**2 - banked_up**2, 0.1)), banked_up * math.tan(airframe.max_bank_rad))
    side = clamp(airframe.heading_gain * wrap(command[HEADING] - own[YAW]) * speed / GRAVITY, -widest, widest)
    # This is up / cos(bank) as far as the steepest bank, and falls to nothing on the wing tip.
    level = math.cos(own[ROLL])
    return math.atan2(side, banked_up), up * max(level, 0.0) / max(level, math.cos(airframe.max_bank_rad)) ** 2


@kernel
def _fly(
    rows: Ints, own: Floats, command: Floats, surfaces: Floats, memories: Floats, airframe: Record, dt: float
) -> None:
    blend = dt / (dt + airframe.smoothing_s)
    for row in rows:
        state, memory = own[row], memories[row]
        bank, load = bank_and_load(state, command[row], airframe)
        bank_error = wrap(bank - state[ROLL])
        roll_rps = clamp(airframe.bank_gain * bank_error, -airframe.max_roll_rps, airframe.max_roll_rps)
        memory[_ROLL_RPS] += blend * (roll_rps - memory[_ROLL_RPS])
        memory[_EXTRA_LOAD] += blend * (usable_load(state, load, airframe) - 1.0 - memory[_EXTRA_LOAD])
        load = 1.0 + memory[_EXTRA_LOAD]
        aileron, elevator, rudder, throttle = sticks_for(state, memory[_ROLL_RPS], load, command[row, SPEED], airframe)
        aileron += memory[_AILERON_TRIM]
        elevator += memory[_ELEVATOR_TRIM]
        throttle += memory[_THROTTLE_TRIM]
        # A trim moves only while its stick has travel left, and slowly while the error is a manoeuvre's.
        if abs(aileron) < 1.0:
            memory[_AILERON_TRIM] += dt * airframe.bank_integral * clamp(bank_error, -0.05, 0.05)
        if abs(elevator) < 1.0:
            memory[_ELEVATOR_TRIM] -= dt * airframe.load_integral * clamp(load - state[LOAD], -0.5, 0.5)
        if 0.0 < throttle < 1.0:
            memory[_THROTTLE_TRIM] += dt * airframe.speed_integral * (command[row, SPEED] - state[AIRSPEED])
        sticks = within_travel((aileron, elevator, rudder, throttle))
        for column in range(SURFACE_SIZE):
            surfaces[row, column] = sticks[column]
        if not math.isfinite(memory.sum()):
            memory[:] = 0.0
