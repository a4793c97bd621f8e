"""The manoeuvre filter, a dynamic Bayesian network: P(M_t | E_1:t) ∝ P(E_t | M_t)·Σ P(M_t | M_t−1)·P(M_t−1 | E_1:t−1).

Its hidden state is a phase, of which a manoeuvre has up to three. Evidence is scaled by the airframe and put into bins.
"""

import functools
import math
from enum import IntEnum
from pathlib import Path

import numpy as np

from onboard.core import settings
from onboard.core.airframe import Airframe
from onboard.core.geometry import GRAVITY, clamp, soft_sign
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, LOAD, ROLL, V_DOWN, Floats, Ints
from onboard.core.settings import Settings

FORMAT = 1
TABLES = Path(__file__).with_name("tables.json")
RATE_HZ = 5
NAMES = ("level", "climb", "dive", "left turn", "right turn", "high-g turn", "Immelmann", "split-S")


class Phase(IntEnum):
    LEVEL = 0
    CLIMB = 1
    DIVE = 2
    LEFT = 3
    RIGHT = 4
    HARD_LEFT = 5
    HARD_RIGHT = 6
    PULL_UP = 7  # this and the next two are an Immelmann
    OVER_THE_TOP = 8
    ROLL_OUT = 9
    PULL_DOWN = 10  # this and the next are a split-S
    PULL_OUT = 11


MANEUVERS = np.array([0, 1, 2, 3, 4, 5, 5, 6, 6, 6, 7, 7])  # each phase's place in NAMES
EVIDENCE = ("speed_trend", "turn_rate", "climb_rate", "steepness", "bank", "load", "turned", "climbed", "looped")
BINS = 48

_TREND_S, _INTEGRAL_S = 1.0, 6.0  # the time constants of the speed trend, and of the integrals' forgetting
_STEEP_RAD = 0.3  # only the slope beyond this is seen unscaled, to tell loops from climbs
_SPEED, _TREND, _TURNED, _CLIMBED, _LOOPED = range(5)
_MEMORY_SIZE = 5


class Tables(Settings, frozen=True):
    format: int
    command: str  # that fitted them
    transition: list[list[float]]  # (from, to)
    log_likelihood: list[list[list[float]]]  # (evidence, bin, phase)


@functools.cache
def _tables() -> tuple[Floats, Floats]:
    tables = settings.convert(settings.read(TABLES), Tables, TABLES)
    return np.array(tables.transition), np.array(tables.log_likelihood)


def _scales(airframe: Airframe) -> Floats:
    performance = airframe.performance
    figures = (performance.stall_mps, performance.thrust_mps2, performance.escape_load, airframe.gains.max_climb_rad)
    return np.array(figures, np.float64)


class ManeuverFilter:
    """One aircraft's filter, which is stepped at RATE_HZ."""

    def __init__(self, airframe: Airframe) -> None:
        self._scales, self._tables = _scales(airframe), _tables()
        self._memory, self._belief = np.zeros(_MEMORY_SIZE), np.zeros(len(Phase))
        self._maneuver = np.zeros(1, np.int64)

    def reset(self) -> None:
        self._memory[:] = self._belief[:] = 0.0

    def step(self, state: Floats) -> int:
        """The likeliest manoeuvre, given one more state, of shape (1, STATE_SIZE)."""
        _run(self._scales, *self._tables, state, self._memory, self._belief, self._maneuver)
        return self._maneuver.item()

    def run(self, states: Floats) -> Ints:
        """The same for many steps."""
        maneuvers = np.empty(len(states), np.int64)
        _run(self._scales, *self._tables, states, self._memory, self._belief, maneuvers)
        return maneuvers


def binned(airframe: Airframe, states: Floats) -> Ints:
    """A flight's evidence, as the filter sees it."""
    scales, memory, bins = _scales(airframe), np.zeros(_MEMORY_SIZE), np.empty((len(states), len(EVIDENCE)), np.int64)
    for state, row in zip(states, bins, strict=True):
        _observe(scales, state, memory, row)
    return bins


@kernel
def _observe(scales: Floats, state: Floats, memory: Floats, bins: Ints) -> bool:
    """False for a state that is not finite. It reads float32, as a log holds, so that a log gives the same answers."""
    stall_mps, thrust_mps2, escape_load, max_climb_rad = scales
    speed, climb = max(float(np.float32(state[AIRSPEED])), stall_mps), -float(np.float32(state[V_DOWN]))
    roll, load = float(np.float32(state[ROLL])), float(np.float32(state[LOAD]))
    if not math.isfinite(state[AIRSPEED] + climb + roll + load):
        return False
    dt, slope = 1.0 / RATE_HZ, math.asin(clamp(climb / speed, -1.0, 1.0))
    hardest_g = math.sqrt(escape_load**2 - 1.0)  # sideways, in a level turn
    turn_g, loop_g = load * math.sin(roll), (load - math.cos(slope) * math.cos(roll)) * abs(math.cos(roll))
    change = (speed - memory[_SPEED]) / dt if memory[_SPEED] else 0.0
    memory[_SPEED] = speed
    memory[_TREND] += dt / _TREND_S * (change / thrust_mps2 - memory[_TREND])
    memory[_TURNED] += dt / _INTEGRAL_S * (turn_g / hardest_g - memory[_TURNED])
    memory[_CLIMBED] += dt / _INTEGRAL_S * (slope / max_climb_rad - memory[_CLIMBED])
    memory[_LOOPED] += dt * (loop_g * GRAVITY / speed - memory[_LOOPED] / _INTEGRAL_S)
    evidence = (
        memory[_TREND],
        1.5 * turn_g / hardest_g,
        slope / max_climb_rad / 1.2,
        (slope - clamp(slope, -_STEEP_RAD, _STEEP_RAD)) / 0.4,
        roll / 0.9,
        1.2 * (load - 1.0) / (escape_load - 1.0),
        2.0 * memory[_TURNED],
        memory[_CLIMBED] / 2.0,
        2.0 * memory[_LOOPED],
    )
    for node, value in enumerate(evidence):
        bins[node] = min(int((soft_sign(value) + 1.0) * BINS / 2), BINS - 1)
    return True


@kernel
def believe(transition: Floats, log_likelihood: Floats, bins: Ints, belief: Floats, scratch: Floats) -> None:
    """One step of the recursion. A belief of all zeros is that of a new flight, which does not start in a loop."""
    if not belief.any():
        belief[: Phase.PULL_UP.value] = 1.0
    for phase in range(len(belief)):
        prior = evidence = 0.0
        for before in range(len(belief)):
            prior += transition[before, phase] * belief[before]
        for node in range(len(bins)):
            evidence += log_likelihood[node, bins[node], phase]
        scratch[phase] = prior * math.exp(evidence)
    total = scratch.sum()
    for phase in range(len(belief)):
        belief[phase] = scratch[phase] / total


@kernel
def _run(
    scales: Floats,
    transition: Floats,
    log_likelihood: Floats,
    states: Floats,
    memory: Floats,
    belief: Floats,
    maneuvers: Ints,
) -> None:
    bins, scratch = np.empty(len(log_likelihood), np.int64), np.empty(len(belief))
    for step in range(len(states)):
        if _observe(scales, states[step], memory, bins):
            believe(transition, log_likelihood, bins, belief, scratch)
        scratch[:] = 0.0
        for phase in range(len(belief)):
            scratch[MANEUVERS[phase]] += belief[phase]
        maneuvers[step] = scratch.argmax()
