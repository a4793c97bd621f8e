"""How each correction of a recorded flight changes the cost of the rest of it.

The flight may be on any plant. Its slopes are those of the pilot's own kernels and of the point mass, taken by finite
differences about the states that were flown, and chained backwards through time with the policy in the loop.
"""

import numpy as np

from onboard.core.airframe import Record
from onboard.core.geometry import Vector, minus, norm, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, COMMAND_SIZE, NORTH, YAW, Bools, Floats, Floats32, P
from onboard.inference.bundle import Manifest
from onboard.observation.shadow import observe_shadow
from onboard.pilot.shadow import corrected, say_of, shadowing_of
from onboard.shadow.laws import classical_demand
from onboard.shadow.modes import Mode
from onboard.shadow.plan import WIND, feel_wind
from onboard.shadow.stations import place, station_error
from sitl.airframes import Aircraft
from sitl.shadow.plants import move
from trainer.shadow.costs import roughness_cost, station_cost
from trainer.shadow.tape import (
    ABOVE,
    AIR,
    FIXED_WING,
    INTRUDER,
    LAST,
    MANNER,
    MODE,
    OVERRULED,
    PLAN,
    PUSHES,
    STANDOFF,
    WEIGHT,
)

# Of a tape: those that a decision reads and changes. The wind that a follower feels depends on how it flies.
_COLUMNS = (*range(P + 1), AIRSPEED, *range(PUSHES, PLAN), PLAN + WIND, PLAN + WIND + 1)
_NUDGE = 1e-6
_STRIDE = 0.15  # of a correction. So wide a difference still has a slope where the demand is just beyond a limit.


class Adjoint:
    def __init__(self, manifest: Manifest, aircraft: Aircraft) -> None:
        self._shadowing, self._airframe = shadowing_of(manifest).record(), manifest.airframe.record()
        self._alpha_rad, self._dt = aircraft.jsbsim.cruise_alpha_rad, 1 / manifest.rates.maneuver_hz

    def __call__(self, tapes: Floats32, ended: Bools, actions: Floats32, gains: Floats32, discount: float) -> Floats32:
        """The slope of the discounted cost on each action. Arrays are of (time, row), as in a rollout.

        `gains` has each action's slope on each feature of its observation.
        """
        slopes = np.zeros_like(actions)
        model = (self._shadowing, self._airframe, self._alpha_rad, self._dt)
        _chain(tapes, ended, actions, gains, discount, *model, slopes)
        return slopes


@kernel
def _place_cost(tape: Floats, airframe: Record) -> float:
    intruder = tape[INTRUDER:AIR]
    distance_m, altitude_m = place(0, intruder, tape[STANDOFF], tape[ABOVE], airframe)
    error = station_error(tape[FIXED_WING] > 0.0, tape, intruder, distance_m, altitude_m)
    spare_m = norm(minus(triple(intruder, NORTH), triple(tape, NORTH))) - airframe.min_separation_m
    return station_cost(norm(error), spare_m, tape[WEIGHT], airframe)


@kernel
def _look(tape: Floats, shadowing: Record, airframe: Record, classical: Floats, seen: Floats) -> None:
    trailing, plan = tape[MODE] == Mode.TRAIL.value, tape[PLAN:INTRUDER]
    classical[0], classical[1], classical[2] = classical_demand(trailing, tape, plan, shadowing, airframe)
    observe_shadow(airframe, trailing, tape, plan, classical, tape[LAST:PLAN], seen)  # type: ignore[arg-type]


@kernel
def _fly(tape: Floats, demand: Vector, airframe: Record, alpha_rad: float, dt: float, after: Floats) -> float:
    """Write the state after `demand`, and give the demand's own cost."""
    for column in _COLUMNS:
        after[column] = tape[column]
    move(after, after[PUSHES:LAST], demand, triple(tape, AIR), triple(tape, MANNER), airframe, alpha_rad, dt)
    after[LAST], after[LAST + 1], after[LAST + 2] = demand
    after[YAW] = wrap(after[YAW] - tape[YAW]) + tape[YAW]
    feel_wind(after, after[PLAN:], False, dt)
    return roughness_cost(triple(tape, LAST), demand, airframe)


@kernel
def _dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for index in _COLUMNS:
        total += first[index] * second[index]
    return total


@kernel
def _chain(
    tapes: Floats32,
    ended: Bools,
    actions: Floats32,
    gains: Floats32,
    discount: float,
    shadowing: Record,
    airframe: Record,
    alpha_rad: float,
    dt: float,
    slopes: Floats32,
) -> None:
    steps, rows, _, inputs = gains.shape
    tape, after, later, now = np.zeros(tapes.shape[2]), np.zeros(INTRUDER), np.zeros(INTRUDER), np.zeros(INTRUDER)
    seen, moved, classical, action = np.zeros(inputs), np.zeros(inputs), np.zeros(COMMAND_SIZE), np.zeros(COMMAND_SIZE)
    for row in range(rows):
        for step in range(steps, -1, -1):
            tape[:] = tapes[step, row]
            now[:] = 0.0
            cost = _place_cost(tape, airframe)
            for column in range(3):
                tape[column] += _NUDGE
                now[column] = (_place_cost(tape, airframe) - cost) / _NUDGE
                tape[column] = tapes[step, row, column]
            if step < steps and not ended[step, row] and not tapes[step + 1, row, OVERRULED]:
                say, taken = say_of(int(tape[MODE]), tape, tape[PLAN:INTRUDER], airframe), actions[step, row]
                _look(tape, shadowing, airframe, classical, seen)
                for axis in range(COMMAND_SIZE):
                    for side in (-1.0, 1.0):
                        action[:] = taken
                        action[axis] += side * _STRIDE
                        demand = corrected(triple(classical, 0), triple(action, 0), say, airframe)
                        cost = _fly(tape, demand, airframe, alpha_rad, dt, after)
                        now[LAST + axis] += side * (cost + _dot(later, after)) / (2 * _STRIDE)
                    slopes[step, row, axis], now[LAST + axis] = now[LAST + axis], 0.0
                action[:] = taken
                demand = corrected(triple(classical, 0), triple(action, 0), say, airframe)
                flown = _fly(tape, demand, airframe, alpha_rad, dt, after) + _dot(later, after)
                for column in _COLUMNS:
                    tape[column] += _NUDGE
                    _look(tape, shadowing, airframe, classical, moved)
                    turn, climb, speed = triple(action, 0)
                    for feature in range(inputs):
                        change = moved[feature] - seen[feature]
                        if change != 0.0:
                            turn += change * gains[step, row, 0, feature]
                            climb += change * gains[step, row, 1, feature]
                            speed += change * gains[step, row, 2, feature]
                    demand = corrected(triple(classical, 0), (turn, climb, speed), say, airframe)
                    cost = _fly(tape, demand, airframe, alpha_rad, dt, after)
                    now[column] += (cost + _dot(later, after) - flown) / _NUDGE
                    tape[column] = tapes[step, row, column]
            for column in _COLUMNS:
                later[column] = discount * now[column]
