"""Where a score game begins."""

import math
from typing import Literal

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH, STATE_SIZE, YAW, Floats
from onboard.guidance.pursuit import stand_off_m

Start = Literal["favorable", "neutral", "head-on", "challenging"]

# In degrees, the opponent's bearing from our nose and ours from its nose; then the range's ends, in stand-offs.
STARTS: dict[Start, tuple[float, float, float, float]] = {
    "favorable": (0.0, 180.0, 2.5, 5.0),
    "neutral": (90.0, 90.0, 2.5, 5.0),
    "head-on": (0.0, 0.0, 6.0, 10.0),
    "challenging": (180.0, 0.0, 2.5, 5.0),
}
_SCATTER_DEG, _HEIGHT_STAND_OFFS, _SPEED_SHARE = 30.0, 0.5, 0.1


def draw_start(airframe: Airframe, start: Start, seed: int | np.random.Generator) -> Floats:
    """Our state and the opponent's. Every scatter is uniform, and each bearing is to the left or right at random."""
    rng, performance, stand_off = np.random.default_rng(seed), airframe.performance, stand_off_m(airframe.record())
    *bearings_deg, nearest, furthest = STARTS[start]
    bearings = np.radians(bearings_deg * rng.choice((-1, 1), 2) + rng.uniform(-_SCATTER_DEG, _SCATTER_DEG, 2))
    line_rad, range_m = rng.uniform(0, math.tau), rng.uniform(nearest, furthest) * stand_off
    states = np.zeros((2, STATE_SIZE))
    states[1, [NORTH, EAST]] = range_m * math.cos(line_rad), range_m * math.sin(line_rad)
    states[:, YAW] = (line_rad + np.array([0.0, math.pi]) - bearings) % math.tau
    states[:, DOWN] = rng.uniform(-1, 1, 2) * _HEIGHT_STAND_OFFS * stand_off - performance.cruise_m
    states[:, AIRSPEED] = performance.cruise_mps * (1 + rng.uniform(-_SPEED_SHARE, _SPEED_SHARE, 2))
    return states
