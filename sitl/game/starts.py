"""Where a game begins."""

import math

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH, STATE_SIZE, YAW, Floats


def head_on(airframe: Airframe, ours: int, theirs: int, seed: int | np.random.Generator) -> Floats:
    """Two lines abreast that face each other, ours to the south, with seeded scatter.

    Lengths are in sights. For the f16 the lines are 26.4 km apart, with 2 km between aircraft, and the scatter is
    800 m along, 600 m across and 300 m in height.
    """
    performance, count = airframe.performance, ours + theirs
    sight_m, separation_m = performance.sight_m, airframe.envelope.min_separation_m
    rng = np.random.default_rng(seed)
    starts = np.zeros((count, STATE_SIZE))
    for index in range(count):
        side, place, size = (-1, index, ours) if index < ours else (1, index - ours, theirs)
        centre = (side * 3.3 * sight_m, (place - (size - 1) / 2) * 0.5 * sight_m, -performance.cruise_m)
        for _ in range(100):  # nobody starts with separation all but lost
            starts[index, [NORTH, EAST, DOWN]] = rng.normal(centre, np.array([0.2, 0.15, 0.075]) * sight_m)
            if (np.linalg.norm(starts[:index, :3] - starts[index, :3], axis=1) >= 3 * separation_m).all():
                break
        starts[index, YAW] = rng.normal(0.0 if side < 0 else math.pi, 0.1) % math.tau
    starts[:, AIRSPEED] = performance.cruise_mps
    return starts


def from_either_end(airframe: Airframe, ours: int, theirs: int, seed: int) -> Floats:
    """`head_on`, turned about for an odd seed, so that a series of games gives each side each end.

    The ends differ: when two aircraft meet head-on at one height, their monitors send the northbound one over.
    """
    starts = head_on(airframe, ours, theirs, seed)
    if seed % 2:
        starts[:, [NORTH, EAST]] *= -1
        starts[:, YAW] = (starts[:, YAW] + math.pi) % math.tau
    return starts
