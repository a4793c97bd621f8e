"""Each law alone, behind an aircraft that flies level or turns, on JSBSim."""

import math
from itertools import product
from typing import NamedTuple

import numpy as np

from onboard.allocation.allocators import make_allocator
from onboard.core.layout import AIRSPEED, TIME, Floats
from onboard.guidance.pursuit import Mode
from onboard.inference.bundle import Bundle
from sitl.bundles import aircraft_of
from sitl.fleet.arcs import arc
from sitl.game.match import Team, make_side
from sitl.game.orders import cruise_state
from sitl.tracking.choosers import Chooser

TRACK_MPS, RANGE_M, OFF_RAD, TURN_RPS = 183.0, 6000.0, math.radians(45), math.radians(3)
PATHS = {"level": 0.0, "inside": -TURN_RPS, "outside": TURN_RPS}  # the follower starts on the track's left


class Case(NamedTuple):
    mode: Mode
    path: str
    speed_mps: float


CASES = [Case(*case) for case in product((Mode.LAG, Mode.LEAD, Mode.PURE), PATHS, (244.0, 304.0))]


def settle(bundle: Bundle, cases: list[Case], duration_s: float) -> tuple[Floats, int]:
    """Position and velocity as (decisions, cases, follower and track, 6), and how often the monitor had control.

    The track starts northwards from the origin, at the cruise altitude. The follower starts on the same heading and
    at the same altitude, `RANGE_M` away and `OFF_RAD` off the track's tail.
    """
    aircraft, rate_hz, count = aircraft_of(bundle), bundle.manifest.rates.maneuver_hz, len(cases)
    chooser = Chooser(aircraft.airframe, count)
    chooser.modes[:] = [case.mode for case in cases]
    side = make_side(Team(bundle, 1, make_allocator("nearest", aircraft.airframe)), 1, count, 0, chooser)
    side.pilot.assignment[:, 0] = 1
    for row, case in enumerate(cases):
        start = cruise_state(aircraft, 0.0)
        start[:2], start[AIRSPEED] = (-RANGE_M * math.cos(OFF_RAD), -RANGE_M * math.sin(OFF_RAD)), case.speed_mps
        side.plant.reset(row, start)
    rates, altitude_m = np.array([PATHS[case.path] for case in cases]), aircraft.airframe.performance.cruise_m
    flown, recovering = np.zeros((round(duration_s * rate_hz), count, 2, TIME)), 0
    for decision, now in enumerate(flown):
        time_s = decision / rate_hz
        position, velocity = arc(TRACK_MPS, rates, time_s)
        now[:, 0], now[:, 1, 2] = side.plant.state[:, :TIME], -altitude_m
        now[:, 1, [0, 1, 3, 4]] = np.transpose([position.real, position.imag, velocity.real, velocity.imag])
        side.reports.update(time_s, now, np.ones((count, 2), np.bool_), 0)
        side.pilot.maneuver(time_s, side.plant.state, side.reports.latest)
        side.plant.fly(side.pilot)
        recovering += int(np.count_nonzero(side.pilot.monitor.mode))
    return flown, recovering


def ranges(flown: Floats) -> Floats:
    return np.asarray(np.linalg.norm(flown[:, :, 1, :3] - flown[:, :, 0, :3], axis=-1))
