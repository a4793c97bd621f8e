"""Seeded encounters with the ground, a fence and traffic, each of which a pilot could just get out of.

Recoverable means this, by closed formulas that share no code with the monitor. The aircraft flies straight on for
REACTION_S and while it rolls level. It then deals with one hazard after another, at the airframe's `escape_load` or
the most that its speed gives: a pull-out above the floor, a sidestep of twice the separation, a level turn along the
fence. Each hazard is placed at 1 to 1.5 times what that takes.
"""

import math
from dataclasses import dataclass

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.geometry import GRAVITY, density_ratio
from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH, PITCH, ROLL, STATE_SIZE, YAW, Floats
from onboard.safety.fence import Circle, Fence, Polygon

# "traffic" never gives way. In a "pair" both aircraft are flown, and each follows the other.
KINDS = (
    "ground",
    "fence",
    "traffic",
    "pair",
    "ground+fence",
    "ground+traffic",
    "fence+traffic",
    "ground+fence+traffic",
)
REACTION_S = 1.5

_HALF_WIDTH, _HOLE_RADIUS, _HOLE_SOUTH = 25.0, 2.0, 12.0  # of the fence, in sights


@dataclass(frozen=True)
class Encounter:
    """The other aircraft passes `other` at `meet_s`. Where it is no hazard, it is something to follow."""

    kind: str
    own: Floats
    other: Floats  # a state; in a pair, the one to start from
    last_s: float  # when the last hazard would be met
    meet_s: float = 0.0
    turn_rps: float = 0.0

    def other_at(self, time_s: float) -> Floats:
        """Position and velocity on a level arc."""
        elapsed_s, speed = time_s - self.meet_s, self.other[AIRSPEED]
        turned = self.turn_rps * elapsed_s
        chord = speed * elapsed_s * np.sinc(turned / math.tau) * _direction(self.other[YAW] + turned / 2)
        return np.concatenate([self.other[:3] + chord, speed * _direction(self.other[YAW] + turned)])


def range_fence(airframe: Airframe) -> Fence:
    """A square to stay inside, with a circle to stay out of."""
    sight_m = airframe.performance.sight_m
    half = _HALF_WIDTH * sight_m
    square = Polygon(True, [[(-half, -half), (-half, half), (half, half), (half, -half)]])
    return Fence([square, Circle(False, (-_HOLE_SOUTH * sight_m, 0.0), _HOLE_RADIUS * sight_m)])


def draw(airframe: Airframe, kind: str, rng: np.random.Generator) -> Encounter:
    """Drawn again until the two aircraft start three separations apart."""
    while True:
        encounter = _draw(airframe, kind, rng)
        if math.dist(encounter.own[:3], encounter.other_at(0.0)[:3]) >= 3 * airframe.envelope.min_separation_m:
            return encounter


def _direction(heading_rad: float) -> Floats:
    return np.array([math.cos(heading_rad), math.sin(heading_rad), 0.0])


def _load(airframe: Airframe, altitude_m: float, speed_mps: float) -> float:
    performance = airframe.performance
    return min(performance.escape_load, density_ratio(altitude_m) * (speed_mps / performance.stall_mps) ** 2)


def _draw(airframe: Airframe, kind: str, rng: np.random.Generator) -> Encounter:
    envelope, commands, performance = airframe.envelope, airframe.commands, airframe.performance
    separation_m, diving = envelope.min_separation_m, "ground" in kind
    speed = rng.uniform(commands.slow_mps, commands.fast_mps)
    altitude = commands.low_m if diving else rng.uniform(commands.low_m, commands.high_m)
    bank = rng.uniform(-2.0, 2.0) if diving else rng.uniform(-1.0, 1.0)
    dive = rng.uniform(0.15, 0.7) * envelope.max_pitch_rad if diving else 0.0
    load = _load(airframe, altitude, speed)
    sideways_mps2 = GRAVITY * math.sqrt(load**2 - 1.0)
    thinning = density_ratio(altitude) / density_ratio(performance.cruise_m)
    busy_s = REACTION_S + abs(bank) / (performance.roll_rate_rps * speed / performance.cruise_mps * math.sqrt(thinning))
    turn_speed = speed

    if diving:
        pull_s = dive * speed / (GRAVITY * (load - 1.0))
        turn_speed += GRAVITY * math.sin(dive) * (busy_s + pull_s / 2)
        # Until the wings are level, gravity steepens the dive.
        drop_m = speed * math.sin(dive) * busy_s + GRAVITY * (1.0 - math.cos(bank)) * busy_s**2 / 2
        drop_m += turn_speed**2 * (1.0 - math.cos(dive)) / (GRAVITY * (load - 1.0))
        altitude = envelope.floor_m + drop_m * rng.uniform(1.0, 1.5)
        busy_s += pull_s
    if meeting := "traffic" in kind or kind == "pair":
        busy_s = (busy_s + math.sqrt(4.0 * separation_m / sideways_mps2)) * rng.uniform(1.0, 1.5)

    own, other = np.zeros((2, STATE_SIZE))
    own[[DOWN, ROLL, PITCH, YAW, AIRSPEED]] = -altitude, bank, -dive, rng.uniform(0.0, math.tau), speed
    last_s = max(busy_s, (altitude - envelope.floor_m) / (speed * math.sin(dive))) if diving else busy_s
    if "fence" in kind:
        fence_s = _face_fence(own, turn_speed * busy_s, turn_speed**2 / sideways_mps2, performance.sight_m, rng)
        last_s = max(last_s, fence_s)

    other[[DOWN, AIRSPEED]] = own[DOWN], rng.uniform(commands.slow_mps, commands.fast_mps)
    if not meeting:
        other[:3], other[YAW] = own[:3] + 2 * performance.sight_m * _direction(own[YAW]), own[YAW]
        return Encounter(kind, own, other, last_s)
    # One in five is an exact head-on, where neither side is the better one to pass on.
    exact = rng.random() < 0.2
    other[YAW] = own[YAW] + (math.pi if exact else rng.uniform(0.0, math.tau))
    other[:3] = (
        own[:3] + speed * busy_s * _direction(own[YAW]) + (0.0 if exact else rng.uniform(-0.4, 0.4, 3)) * separation_m
    )
    if diving:  # it waits where the pull-out ends
        other[DOWN] = -envelope.floor_m - rng.uniform(0.0, 2.0) * separation_m
    if kind == "pair":
        other[:3] -= other[AIRSPEED] * busy_s * _direction(other[YAW])
        return Encounter(kind, own, other, last_s)
    turn_rps = 0.0 if exact else rng.choice([0.0, 1.0]) * rng.uniform(-1.0, 1.0) * GRAVITY / other[AIRSPEED]
    return Encounter(kind, own, other, last_s, busy_s, turn_rps)


def _face_fence(own: Floats, straight_m: float, radius_m: float, sight_m: float, rng: np.random.Generator) -> float:
    """Head north, give or take, at the square's side, at its corner, or at the circle. Returns the time to it."""
    place = rng.choice(["side", "corner", "circle"])
    own[YAW] = off = rng.uniform(0.3, 1.2) if place == "corner" else rng.uniform(-1.0, 1.0)
    gap_m = (straight_m * math.cos(off) + radius_m * (1.0 - abs(math.sin(off)))) * rng.uniform(1.0, 1.5)
    if place == "corner":  # room for a whole circle, whichever way it turns
        gap_m = (straight_m + 2.0 * radius_m) * rng.uniform(1.0, 1.5)
        own[EAST] = _HALF_WIDTH * sight_m - gap_m
    own[NORTH] = (-_HOLE_SOUTH - _HOLE_RADIUS if place == "circle" else _HALF_WIDTH) * sight_m - gap_m
    return float(gap_m / (own[AIRSPEED] * max(math.cos(off), math.sin(off) if place == "corner" else 0.0)))
