"""Rule pilots. They see what the policy sees, and fly the same controller, limits and monitor."""

import math
from enum import IntEnum

import numpy as np

from onboard.core.airframe import Record
from onboard.core.geometry import clamp, wrap
from onboard.core.jit import kernel
from onboard.core.layout import ALTITUDE, HEADING, SPEED, Bools, Floats, Floats32, Ints
from onboard.guidance.actions import CHOICES
from onboard.observation.maneuver import (
    BEARING,
    CLOSING_SPEED,
    ELEVATION,
    FIRST_MOMENT,
    MOMENT_SIZE,
    MOMENT_VELOCITY,
    NOSE_ANGLE,
    OWN_AIRSPEED,
    RANGE,
    TAIL_ANGLE,
    maneuver_features,
)
from sitl.airframes import Aircraft

_STAND_OFF_SIGHTS = 0.25
_TURNING_RAD = math.radians(30)
_RANDOM_CHANGE = 0.1  # the chance, at each decision, that a random flyer draws a head's choice anew


class Rule(IntEnum):
    PURSUIT = 0  # the duel opponent: heads for the other, at its best turning speed while more than 30° off
    STRAIGHT = 1
    RANDOM = 2
    LEAD = 3  # as PURSUIT, but heads for the position two intervals ahead
    CIRCLE = 4  # turns and drifts for long stretches, like an aircraft that is busy with somebody else
    # These two are kept out of training.
    LAG = 5  # heads for the stand-off point behind the other, and slows to its best turning speed before the merge
    YO_YO = 6  # as PURSUIT, but climbs to lose speed in the turn, and dives to gain it


class RulePilot:
    """A manoeuvre layer in which each row follows its entry in `rules`."""

    def __init__(self, aircraft: Aircraft, size: int, rule: Rule, seed: int) -> None:
        self.observation = np.zeros((size, len(maneuver_features(aircraft.airframe))), np.float32)
        self.rules = np.full(size, rule.value)
        self._airframe, self._turn_mps = aircraft.airframe.record(), aircraft.best_turn_mps
        self.rng = np.random.default_rng(seed)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        _decide(
            self._airframe,
            self._turn_mps,
            self.rules,
            self.observation,
            fresh,
            self.rng.random((len(steps), 6)),
            steps,
        )


@kernel
def _pursue(airframe: Record, turn_mps: float, rule: int, seen: Floats32, step: Floats) -> None:
    distance = math.exp(seen[RANGE]) * airframe.sight_m
    stand_off_m = _STAND_OFF_SIGHTS * airframe.sight_m
    bearing, height = float(seen[BEARING]), distance * math.sin(seen[ELEVATION])
    turning = seen[NOSE_ANGLE] > _TURNING_RAD
    if rule == Rule.LEAD:
        ahead = seen[FIRST_MOMENT + 2 * MOMENT_SIZE :]
        bearing = math.atan2(ahead[1], ahead[0])
    elif rule == Rule.LAG:
        velocity = seen[FIRST_MOMENT + MOMENT_VELOCITY :]
        back = min(stand_off_m, distance / 3) / max(math.hypot(velocity[0], velocity[1]), 1.0)
        bearing = math.atan2(
            distance * math.sin(bearing) - back * velocity[1], distance * math.cos(bearing) - back * velocity[0]
        )
        turning = turning or (seen[TAIL_ANGLE] > math.pi / 2 and distance < 3 * airframe.sight_m)
    elif rule == Rule.YO_YO and turning:
        height = 4 * airframe.altitude_step_m * (seen[OWN_AIRSPEED] - turn_mps) / airframe.speed_step_mps
    speed = turn_mps if turning else airframe.fast_mps
    if not turning and seen[TAIL_ANGLE] < math.pi / 2:  # from behind, it closes on the stand-off range and no further
        speed = min(speed, seen[OWN_AIRSPEED] - seen[CLOSING_SPEED] + 0.1 * (distance - stand_off_m))
    step[HEADING] = clamp(wrap(bearing) / airframe.heading_step_rad, -1.0, 1.0)
    step[ALTITUDE] = clamp(height / airframe.altitude_step_m, -1.0, 1.0)
    step[SPEED] = clamp((speed - seen[OWN_AIRSPEED]) / airframe.speed_step_mps, -1.0, 1.0)


@kernel
def _decide(
    airframe: Record, turn_mps: float, rules: Ints, observation: Floats32, fresh: Bools, draws: Floats, steps: Floats
) -> None:
    for row, rule in enumerate(rules):
        if rule == Rule.STRAIGHT:
            steps[row] = 0.0
            # With no step at all the speed creeps, up to where nobody could catch it.
            steps[row, SPEED] = (airframe.cruise_mps - observation[row, OWN_AIRSPEED]) / airframe.speed_step_mps
        elif rule == Rule.RANDOM or rule == Rule.CIRCLE:
            for head in range(3):
                if fresh[row] or draws[row, head] < _RANDOM_CHANGE / (1 if rule == Rule.RANDOM else 10):
                    steps[row, head] = CHOICES[int(draws[row, 3 + head] * len(CHOICES))]
        else:
            _pursue(airframe, turn_mps, rule, observation[row], steps[row])
