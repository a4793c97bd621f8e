"""A batch of episodes: where they start, how they move, and how they end."""

import math
from enum import IntEnum

import numpy as np

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import closest_approach, minus, triple
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, EAST, NORTH, V_NORTH, Bools, Floats, Ints
from onboard.guidance.pursuit import stand_off_m
from sitl.cooperative.dynamics import ACTION_SIZE, BODY_SIZE, COURSE, SPEED, advance, escape, point
from sitl.tracking.score import DWELL_S, holds

LEAD, INTRUDER = 0, 3  # the wingmen are between them
TEAM, AIRCRAFT = 3, 4

PERIOD_S, DECISIONS = 1.0, 180
HOLD_S = 5.0
AGILITY = 1.25  # the intruder's loads over the team's
_INSTANTS = 5  # steps of the dynamics in a period


class Outcome(IntEnum):
    FLYING = 0
    SUCCESS = 1
    LEAD_LOST = 2
    SEPARATION_LOST = 3
    TIMEOUT = 4


class World:
    """`agility`, `hold_s` and `reach` are for a curriculum, and their defaults are the task."""

    def __init__(self, airframe: Airframe, size: int) -> None:
        self.airframe = airframe.record()
        self.bodies = np.zeros((size, AIRCRAFT, BODY_SIZE))
        self.actions = np.zeros((size, AIRCRAFT, ACTION_SIZE))  # the last ones, until a pilot writes the next
        self.flying = np.ones((size, AIRCRAFT), np.bool_)
        self.held_s = np.zeros((size, 2, TEAM))  # each member's hold on the intruder, and the intruder's on each
        self.outcome, self.decisions = np.zeros(size, np.int64), np.zeros(size, np.int64)
        self.closest_m = np.zeros(size)  # between any two aircraft, so far
        self.agility = AGILITY
        self.hold_s, self.reach = HOLD_S, 1.0  # the team's: how long it must hold, and from how many times the range

    def reset(self, episode: int, rng: np.random.Generator) -> None:
        """The wingmen fly off the lead's wings. The intruder comes from any side, within 45° of heading for them."""
        _place(self.airframe, rng.uniform(-1, 1, (AIRCRAFT, 5)), self.bodies[episode])
        self.actions[episode], self.flying[episode], self.held_s[episode] = 0.0, True, 0.0
        self.outcome[episode], self.decisions[episode], self.closest_m[episode] = Outcome.FLYING, 0, math.inf

    def step(self) -> None:
        """Fly `actions` for a period, in the episodes that have not ended."""
        state = (self.bodies, self.actions, self.flying, self.held_s, self.outcome, self.decisions, self.closest_m)
        _step(self.airframe, self.agility, self.hold_s, self.reach, *state)


@kernel
def _place(airframe: Record, draws: Floats, bodies: Floats) -> None:
    stand_off = stand_off_m(airframe)
    bodies[:] = 0.0
    for index, (side, distance, height, course, speed) in enumerate(draws):
        body = bodies[index]
        if index == INTRUDER:
            bearing, range_m = math.pi * side, (1.5 + 0.5 * distance) * airframe.sight_m
            body[COURSE] = bearing + math.pi * (1.0 + course / 4)
        else:
            bearing = (-2.0 if index == 1 else 2.0) + 0.5 * side
            range_m, body[COURSE] = 0.0 if index == LEAD else (2.5 + distance) * stand_off, 0.1 * course
        body[NORTH], body[EAST] = range_m * math.cos(bearing), range_m * math.sin(bearing)
        body[DOWN], body[SPEED] = height * stand_off - airframe.cruise_m, airframe.cruise_mps * (1.0 + 0.1 * speed)
        point(body)


@kernel
def _held(held_s: float, holder: Floats, held: Floats, stand_off: float, dt: float) -> float:
    line = minus(triple(held, NORTH), triple(holder, NORTH))
    return held_s + dt if holds(line, triple(holder, V_NORTH), held_s > DWELL_S - dt / 2, stand_off) else 0.0


@kernel
def _closest_m(before: Floats, bodies: Floats, flying: Bools) -> float:
    least_m = math.inf
    for i in range(AIRCRAFT):
        for j in range(i):
            start = minus(triple(before[i], NORTH), triple(before[j], NORTH))
            end = minus(triple(bodies[i], NORTH), triple(bodies[j], NORTH))
            if flying[i] and flying[j]:
                distance_m = closest_approach(start, end)
                least_m = min(least_m, distance_m if math.isfinite(distance_m) else 0.0)
    return least_m


@kernel
def _step(
    airframe: Record,
    agility: float,
    hold_s: float,
    reach: float,
    all_bodies: Floats,
    actions: Floats,
    all_flying: Bools,
    held_s: Floats,
    outcome: Ints,
    decisions: Ints,
    closest_m: Floats,
) -> None:
    dt, stand_off = PERIOD_S / _INSTANTS, stand_off_m(airframe)
    before, away = np.empty((AIRCRAFT, 3)), np.empty((AIRCRAFT, 2))
    for episode in np.flatnonzero(outcome == Outcome.FLYING.value):
        bodies, flying, ours, theirs = all_bodies[episode], all_flying[episode], held_s[episode, 0], held_s[episode, 1]
        decisions[episode] += 1
        result = Outcome.TIMEOUT.value if decisions[episode] >= DECISIONS else Outcome.FLYING.value
        for _ in range(_INSTANTS):
            for i in range(AIRCRAFT):
                before[i, 0], before[i, 1], before[i, 2] = triple(bodies[i], NORTH)
                away[i, 0], away[i, 1] = escape(airframe, bodies, flying, i)
            for i in range(AIRCRAFT):
                if flying[i]:
                    advance(airframe, bodies[i], agility if i == INTRUDER else 1.0, actions[episode, i], away[i], dt)
            for i in range(TEAM):
                ours[i] = _held(ours[i], bodies[i], bodies[INTRUDER], reach * stand_off, dt) if flying[i] else 0.0
                theirs[i] = _held(theirs[i], bodies[INTRUDER], bodies[i], stand_off, dt) if flying[i] else 0.0
            closest_m[episode] = min(closest_m[episode], _closest_m(before, bodies, flying))
            for i in range(TEAM):
                flying[i] &= theirs[i] < HOLD_S - dt / 2
            if closest_m[episode] < airframe.min_separation_m or not flying[LEAD]:
                result = Outcome.SEPARATION_LOST.value if flying[LEAD] else Outcome.LEAD_LOST.value
                break
            if ours.max() > hold_s - dt / 2:
                result = Outcome.SUCCESS.value
                break
        outcome[episode] = result
