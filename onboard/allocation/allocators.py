"""Allocators that can fly, behind one interface."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from onboard.allocation.greedy import greedy
from onboard.allocation.utility import advantages, published_utility, slots_of
from onboard.core.airframe import Airframe
from onboard.core.errors import UserError
from onboard.core.geometry import minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import FOLLOWABLE, NO_TRACK, NORTH, TEAMMATE, Bools, Floats, Ints
from onboard.core.picture import Picture


class Allocator(Protocol):
    def __call__(self, picture: Picture, assignment: Ints) -> None:
        """Rewrite `assignment`, of shape (skies, slots): the slot that each teammate follows, or NO_TRACK."""


@dataclass(frozen=True)
class Devaluation:
    """The published rule, which the other settings extend."""

    threat_weight: float = 0.7  # β
    devaluation: float = 0.8  # δ
    range_m: float = np.inf  # utility falls by e over this distance
    loyalty: float = 1.0  # multiplies the utility of the present track

    def __call__(self, picture: Picture, assignment: Ints) -> None:
        tuning = (self.threat_weight, self.devaluation, self.range_m, self.loyalty)
        _devalue(picture.tracks, picture.live, picture.kind, assignment, *tuning)


@dataclass(frozen=True)
class Nearest:
    """Take the nearest track, and keep it until it is gone or another comes within `merge_m`."""

    merge_m: float

    def __call__(self, picture: Picture, assignment: Ints) -> None:
        _nearest_first(picture.tracks, picture.live, picture.kind, assignment, self.merge_m)


ALLOCATORS: dict[str, Callable[[Airframe], Allocator]] = {
    "default": lambda airframe: Devaluation(range_m=2 * airframe.performance.sight_m, loyalty=1.2),
    "devaluation": lambda airframe: Devaluation(),
    "nearest": lambda airframe: Nearest(merge_m=0.375 * airframe.performance.sight_m),
}


def make_allocator(name: str, airframe: Airframe) -> Allocator:
    if name.lower() not in ALLOCATORS:
        raise UserError(f"no allocator {name!r}: choose from {', '.join(ALLOCATORS)}")
    return ALLOCATORS[name.lower()](airframe)


@kernel
def nearest_followable(tracks: Floats, live: Bools, kind: Ints, origin: Floats) -> tuple[int, float]:
    """The slot and distance of one sky's followable track that is nearest to the position in `origin`."""
    best, least = NO_TRACK, np.inf
    for slot in range(len(live)):
        if live[slot] and kind[slot] == FOLLOWABLE:
            distance = norm(minus(triple(tracks[slot], NORTH), triple(origin, NORTH)))
            if distance < least:
                best, least = slot, distance
    return best, least


@kernel
def _nearest_first(tracks: Floats, live: Bools, kind: Ints, assignment: Ints, merge_m: float) -> None:
    for sky in range(len(live)):
        for slot in range(live.shape[1]):
            if not (live[sky, slot] and kind[sky, slot] == TEAMMATE):
                assignment[sky, slot] = NO_TRACK
                continue
            present = assignment[sky, slot]
            nearest, distance = nearest_followable(tracks[sky], live[sky], kind[sky], tracks[sky, slot])
            if present == NO_TRACK or not live[sky, present] or kind[sky, present] != FOLLOWABLE or distance < merge_m:
                assignment[sky, slot] = nearest


@kernel
def _devalue(
    tracks: Floats,
    live: Bools,
    kind: Ints,
    assignment: Ints,
    threat_weight: float,
    devaluation: float,
    range_m: float,
    loyalty: float,
) -> None:
    for sky in range(len(live)):
        vehicles, others = slots_of(live[sky], kind[sky], TEAMMATE), slots_of(live[sky], kind[sky], FOLLOWABLE)
        advantage, distance = advantages(tracks[sky], vehicles, others)
        values = published_utility(advantage, threat_weight)
        for j, other in enumerate(others):
            for i, vehicle in enumerate(vehicles):
                values[j, i] *= np.exp(-distance[j, i] / range_m) * (
                    loyalty if assignment[sky, vehicle] == other else 1.0
                )
        assignment[sky] = NO_TRACK
        for i, j in enumerate(greedy(values, distance, devaluation)):
            if j != NO_TRACK:
                assignment[sky, vehicles[i]] = others[j]
