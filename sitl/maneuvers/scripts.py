"""Random scripts of manoeuvres, flown on JSBSim.

A script moves a commanded bank and slope from one figure to the next, and the truth is read from those commands.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from onboard.core.geometry import GRAVITY, clamp, wrap
from onboard.core.layout import AIRSPEED, DOWN, LOAD, PITCH, ROLL, STATE_SIZE, V_DOWN, Floats, Ints
from onboard.explain.filter import RATE_HZ, Phase
from onboard.guidance.inner_loops import equivalent_airspeed, sticks_for, usable_load, within_travel
from sitl import airframes
from sitl.airframes import Aircraft
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.vehicle.sensors import NOISE

# What the classes mean.
TURN_RAD = math.radians(15)  # of bank
SLOPE_SHARE = 0.25  # of the airframe's steepest ordinary climb
HARD_SHARE = 0.6  # of the way from 1 g to the airframe's escape load
LOOP_RAD, INVERTED_RAD = math.radians(35), math.radians(160)  # the slope and the bank at which the two loops begin

_DT, _LONGEST_S = 1 / airframes.RATE_HZ, 600.0
_EASING_S, _PULLED_OUT_RAD = 1.5, 0.05
_AEROBATIC_LOAD = 4.0  # an airframe whose escape load is below this flies no loops
_FIGURES = 2 * (Phase.LEVEL, Phase.CLIMB, Phase.DIVE) + (Phase.LEFT, Phase.RIGHT, Phase.HARD_LEFT, Phase.HARD_RIGHT)

Demand = tuple[float, float, Phase]  # the roll rate, the load, and the truth


class Flight(NamedTuple):
    """At the filter's rate."""

    states: Floats
    phases: Ints  # what the commands were at that moment
    figures: Ints  # the figure that they were on their way to, by its first phase


def _turn(side: float, hard: bool) -> Phase:
    return (Phase.HARD_RIGHT if side > 0 else Phase.HARD_LEFT) if hard else Phase.RIGHT if side > 0 else Phase.LEFT


class _Script:
    def __init__(self, aircraft: Aircraft, state: Floats, rng: np.random.Generator) -> None:
        self._airframe, self._state, self._rng = aircraft.airframe.record(), state, rng
        self._bank = self._slope = 0.0
        self._holding = math.pi / 2  # the steepest bank at which the height is held
        self.speed_mps, self.figure = float(self._airframe.cruise_mps), Phase.LEVEL

    def demands(self) -> Iterator[Demand]:
        figures, airframe = [Phase(figure) for figure in self._rng.permutation(_FIGURES)], self._airframe
        if aerobatic := airframe.escape_load >= _AEROBATIC_LOAD:
            figures.insert(first := int(self._rng.integers(len(figures) - 2)), Phase.PULL_UP)
            figures.insert(first + int(self._rng.integers(1, 4)), Phase.PULL_DOWN)
        for figure in (Phase.LEVEL, *figures):
            if figure == Phase.PULL_UP:
                yield from self._immelmann()
            elif figure == Phase.PULL_DOWN:
                yield from self._split_s()
            else:
                yield from self._ordinary(figure)
                if aerobatic and abs(self._bank) > TURN_RAD:
                    yield from self._slice()

    def _ordinary(self, figure: Phase) -> Iterator[Demand]:
        airframe, draw, self.figure = self._airframe, self._rng.uniform, figure
        self.speed_mps = airframe.cruise_mps * draw(0.92, 1.15)
        bank, slope = draw(-0.5, 0.5) * TURN_RAD, draw(-0.5, 0.5) * SLOPE_SHARE * airframe.max_climb_rad
        if figure in (Phase.CLIMB, Phase.DIVE):
            slope = draw(0.4 * airframe.max_climb_rad, airframe.escape_climb_rad) * (1 if figure == Phase.CLIMB else -1)
        elif figure != Phase.LEVEL:
            gentle, side = figure in (Phase.LEFT, Phase.RIGHT), 1 if figure in (Phase.RIGHT, Phase.HARD_RIGHT) else -1
            if gentle:
                bank = side * draw(1.4 * TURN_RAD, self._bank_for(0.75 * HARD_SHARE))
            else:
                self.speed_mps, bank = airframe.fast_mps, side * self._bank_for(draw(1.25 * HARD_SHARE, 1.1))
            slope = draw(-0.7, 0.7) * airframe.max_climb_rad if draw() < 0.6 else slope  # a climbing turn is a turn
        yield from self._fly(bank, slope, draw(0.15, 0.9), draw(5, 12))

    def _slice(self) -> Iterator[Demand]:
        """Go on with a turn as policies do: at any bank and any load, without minding the height."""
        airframe, draw, side = self._airframe, self._rng.uniform, math.copysign(1.0, self._bank)
        for hard in self._rng.permutation([False, True]):
            bank, roll_rps = side * math.radians(draw(50, 145)), airframe.roll_rate_rps * draw(0.4, 0.9)
            share = draw(1.25 * HARD_SHARE, 1.2) if hard else draw(-0.4, 0.75 * HARD_SHARE)
            self.figure = _turn(side, hard)
            for _ in range(round(draw(1.5, 3.0) / _DT)):
                self._bank += (rolled := clamp(bank - self._bank, -roll_rps * _DT, roll_rps * _DT))
                load = 1 + share * (airframe.escape_load - 1)
                yield rolled / _DT + 3.0 * wrap(self._bank - self._state[ROLL]), load, self.figure
        self._slope, self._holding = self._path(), self._bank_for(0.75 * HARD_SHARE)

    def _immelmann(self) -> Iterator[Demand]:
        yield from self._settle(self._airframe.fast_mps * self._rng.uniform(0.9, 1.0))
        self.figure, self.speed_mps, share = Phase.PULL_UP, 2 * self._airframe.fast_mps, self._rng.uniform(0.7, 1.1)
        yield from self._fly(0.0, LOOP_RAD, share, 0.0)
        load = 1 + share * (self._airframe.escape_load - 1)
        while (upright := abs(self._state[ROLL]) < math.pi / 2) or self._state[PITCH] > 0.05:
            yield self._wings_level(), load, Phase.PULL_UP if upright else Phase.OVER_THE_TOP
        yield from self._half_roll(0.0, Phase.ROLL_OUT)
        self._bank, self._slope = 0.0, self._path()
        yield from self._ordinary(Phase.LEVEL)

    def _split_s(self) -> Iterator[Demand]:
        yield from self._settle(self._airframe.cruise_mps * self._rng.uniform(0.75, 0.9))
        self.figure, load = Phase.PULL_DOWN, 1 + self._rng.uniform(0.8, 1.2) * (self._airframe.escape_load - 1)
        yield from self._half_roll(math.pi, None)
        while (inverted := abs(self._state[ROLL]) > math.pi / 2) or self._path() < -_PULLED_OUT_RAD:
            eased = load if inverted else min(load, 1 - self._path() * self._state[AIRSPEED] / (GRAVITY * _EASING_S))
            yield self._wings_level(), eased, Phase.PULL_DOWN if inverted else Phase.PULL_OUT
        self._bank, self._slope = 0.0, self._path()
        yield from self._ordinary(Phase.LEVEL)

    def _settle(self, speed_mps: float) -> Iterator[Demand]:
        self.figure, self.speed_mps = Phase.LEVEL, speed_mps
        yield from self._fly(0.0, 0.0, 0.5, self._rng.uniform(6, 12))

    def _half_roll(self, to_rad: float, truth: Phase | None) -> Iterator[Demand]:
        roll_rps = self._airframe.roll_rate_rps * self._rng.uniform(0.6, 1.0) * self._rng.choice((-1, 1))
        self._bank, self._slope, load = math.pi - to_rad, 0.0, self._rng.uniform(0.3, 1.0)
        for _ in range(round(math.pi / abs(roll_rps * _DT))):
            self._bank = wrap(self._bank + roll_rps * _DT)
            gentle = Phase.LEVEL if abs(self._bank) < TURN_RAD else _turn(self._bank, False)
            rolling = Phase.PULL_DOWN if abs(self._bank) > INVERTED_RAD else gentle
            yield roll_rps + 3.0 * wrap(self._bank - self._state[ROLL]), load, truth or rolling

    def _path(self) -> float:
        return math.asin(clamp(-self._state[V_DOWN] / self._state[AIRSPEED], -1.0, 1.0))

    def _wings_level(self) -> float:
        return -math.sin(2 * self._state[ROLL]) * math.cos(self._state[PITCH]) ** 2

    def _fly(self, bank: float, slope: float, pull_share: float, hold_s: float) -> Iterator[Demand]:
        """Move the commands to this bank and slope, and hold them."""
        airframe, state = self._airframe, self._state
        roll_rps, push_g = airframe.roll_rate_rps * self._rng.uniform(0.25, 0.7), self._rng.uniform(0.4, 1.0)
        pull_g, push_g = pull_share * (airframe.escape_load - 1), push_g * min(airframe.escape_load - 1, 1.0)
        while not (ready := self._slope == slope or abs(bank) > TURN_RAD) or hold_s > 0.0:
            hold_s -= _DT * ready
            per_g, lift = GRAVITY / state[AIRSPEED], (equivalent_airspeed(state) / airframe.stall_mps) ** 2
            widest = math.acos(1 / max(0.9 * lift, 1.2))
            rolled = clamp(clamp(bank, -widest, widest) - self._bank, -roll_rps * _DT, roll_rps * _DT)
            pace = per_g * _DT * math.cos(self._bank) ** 2
            before, self._slope = self._slope, clamp(slope, self._slope - push_g * pace, self._slope + pull_g * pace)
            self._bank += rolled
            if abs(self._bank) <= self._holding or not rolled:
                self._holding = math.pi / 2
            path = self._path()
            correction_g = clamp(0.8 * (self._slope - path) / per_g, -0.6, 0.6) * math.cos(self._bank)
            up_g = math.cos(path) + (self._slope - before) / (_DT * per_g) + correction_g
            load = up_g / max(math.cos(state[ROLL]), 0.15) if abs(self._bank) <= self._holding else 1.5
            yield rolled / _DT + 3.0 * wrap(self._bank - state[ROLL]), load, self._truth()

    def _bank_for(self, share: float) -> float:
        return math.acos(1 / (1 + share * (self._airframe.escape_load - 1)))

    def _truth(self) -> Phase:
        if abs(self._bank) > TURN_RAD:
            return _turn(self._bank, self._bank_for(HARD_SHARE) < abs(self._bank) <= self._holding)
        if abs(self._slope) > SLOPE_SHARE * self._airframe.max_climb_rad:
            return Phase.CLIMB if self._slope > 0 else Phase.DIVE
        return Phase.LEVEL


def fly_scripts(aircraft: Aircraft, count: int, seed: int, fitting: bool = False) -> list[Flight]:
    """No seed gives the same scripts with `fitting` and without."""
    fleet = Fleet(aircraft.jsbsim, 1)
    return [_fly_script(aircraft, fleet, np.random.default_rng([int(fitting), seed, n])) for n in range(count)]


def with_noise(flight: Flight, rng: np.random.Generator, scale: float = 1.0) -> Flight:
    return flight._replace(states=rng.normal(flight.states, scale * np.array(NOISE)))


def _fly_script(aircraft: Aircraft, fleet: Fleet, rng: np.random.Generator) -> Flight:
    """Every figure that the airframe can fly, in a random order and at random strengths."""
    airframe, state, surfaces = aircraft.airframe.record(), fleet.state[0], fleet.cruise_surfaces()
    start = np.zeros(STATE_SIZE)
    low_m, high_m = (airframe.low_m + share * (airframe.high_m - airframe.low_m) for share in (0.15, 0.4))
    start[DOWN], start[AIRSPEED] = -rng.uniform(low_m, high_m), airframe.cruise_mps
    fleet.reset(0, start)
    script, rows, trim_g = _Script(aircraft, state, rng), [], 0.0
    for tick, (roll_rps, load, phase) in enumerate(script.demands()):
        if fleet.broken[0] or tick * _DT > _LONGEST_S:
            break
        if tick % (airframes.RATE_HZ // RATE_HZ) == 0:
            rows.append((state.copy(), phase, script.figure))
        load = usable_load(state, load, airframe)
        trim_g = clamp(trim_g + _DT * clamp(load - state[LOAD], -0.3, 0.3), -1.0, 1.0)
        surfaces[0] = within_travel(sticks_for(state, roll_rps, load + trim_g, script.speed_mps, airframe))
        fleet.everyone.step(surfaces)
    return Flight(*map(np.array, zip(*rows, strict=True)))
