"""The paths that intruders fly. They take no notice of their followers."""

import math

import numpy as np

from onboard.core.geometry import GRAVITY, clamp
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, TIME, V_DOWN, V_EAST, V_NORTH, Floats

FIXED_WING_SHARE = 0.6
ALTITUDE_M = (80.0, 300.0)
CLIMB_MPS, CLIMB_SHARE = 2.0, 0.3  # at most, and on this share of the legs
# A fixed-wing intruder flies straight legs and turns, in the moving air.
AIRSPEED_MPS, STRAIGHT_S, TURN_SHARE = (21.0, 27.0), (5.0, 25.0), 0.5
BANK_RAD, TURN_RAD = (math.radians(10), math.radians(25)), (math.radians(30), math.radians(180))
# A multirotor hovers and dashes, over the ground.
DASH_MPS, DASH_S, HOVER_SHARE, MULTIROTOR_AIRSPEED_MPS = (2.0, 10.0), (8.0, 30.0), 0.4, 15.0

_LAG_S, _SPEEDING_MPS2, _DASHING_MPS2 = 1.0, 0.5, 2.0
_SHORTEST_LEG_S = 2.0


def draw_path(rng: np.random.Generator, fixed_wing: bool, start: Floats, wind: Floats, dt: float, path: Floats) -> None:
    """Fill `path`, of (steps, 6), with positions and velocities `dt` apart, from the north and east in `start`."""
    path[0, :DOWN], path[0, DOWN] = start, -rng.uniform(*ALTITUDE_M)
    legs = rng.random((2 + math.ceil(len(path) * dt / _SHORTEST_LEG_S), 6))
    (_fixed_wing if fixed_wing else _multirotor)(legs, wind, dt, path)


@kernel
def _between(ends: tuple[float, float], share: float) -> float:
    return ends[0] + share * (ends[1] - ends[0])


@kernel
def _move(path: Floats, step: int, north_mps: float, east_mps: float, leg: Floats, dt: float) -> None:
    """Write a step with this level velocity, and with the leg's climb as far as the band of altitudes allows."""
    now = path[step]
    now[V_NORTH], now[V_EAST], now[V_DOWN] = north_mps, east_mps, 0.0
    if step:
        last = path[step - 1]
        climb = CLIMB_MPS * (2.0 * leg[4] - 1.0) if leg[5] < CLIMB_SHARE else 0.0
        climb = clamp(climb, (ALTITUDE_M[0] + last[DOWN]) / (4 * _LAG_S), (ALTITUDE_M[1] + last[DOWN]) / (4 * _LAG_S))
        now[V_DOWN] = last[V_DOWN] + dt / _LAG_S * (-climb - last[V_DOWN])
        for axis in range(V_NORTH, TIME):
            now[axis - V_NORTH] = last[axis - V_NORTH] + dt * (last[axis] + now[axis]) / 2


@kernel
def _fixed_wing(legs: Floats, wind: Floats, dt: float, path: Floats) -> None:
    heading, speed, bank = math.tau * legs[0, 0], _between(AIRSPEED_MPS, legs[0, 1]), 0.0
    index, left_s, wanted_bank = 0, 0.0, 0.0
    for step in range(len(path)):
        if left_s <= 0.0:
            index += 1
            choice, size, length = legs[index, 0], legs[index, 1], legs[index, 2]
            wanted_bank, left_s = 0.0, _between(STRAIGHT_S, length)
            if choice < TURN_SHARE:
                wanted_bank = math.copysign(_between(BANK_RAD, size), choice - TURN_SHARE / 2)
                left_s = _between(TURN_RAD, length) * speed / (GRAVITY * math.tan(abs(wanted_bank)))
        left_s -= dt
        bank += dt / _LAG_S * (wanted_bank - bank)
        heading += dt * GRAVITY * math.tan(bank) / speed
        speed += dt * clamp(_between(AIRSPEED_MPS, legs[index, 3]) - speed, -_SPEEDING_MPS2, _SPEEDING_MPS2)
        _move(path, step, wind[0] + speed * math.cos(heading), wind[1] + speed * math.sin(heading), legs[index], dt)


@kernel
def _multirotor(legs: Floats, wind: Floats, dt: float, path: Floats) -> None:
    air = complex(wind[0], wind[1])
    index, left_s, velocity, wanted = 0, 0.0, 0j, 0j
    for step in range(len(path)):
        if left_s <= 0.0:
            index += 1
            speed = 0.0 if legs[index, 0] < HOVER_SHARE else _between(DASH_MPS, legs[index, 1])
            left_s, course = _between(DASH_S, legs[index, 2]), math.tau * legs[index, 3]
            through_air = speed * complex(math.cos(course), math.sin(course)) - air
            wanted = air + through_air * MULTIROTOR_AIRSPEED_MPS / max(abs(through_air), MULTIROTOR_AIRSPEED_MPS)
        left_s -= dt
        push = (wanted - velocity) / _LAG_S
        velocity += dt * push * _DASHING_MPS2 / max(abs(push), _DASHING_MPS2)
        _move(path, step, velocity.real, velocity.imag, legs[index], dt)
