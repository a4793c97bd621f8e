"""Allocators that can fly, behind one interface."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from onboard.allocation.greedy import greedy
from onboard.allocation.utility import coasted, slots_of, utilities
from onboard.core.airframe import Airframe
from onboard.core.errors import UserError
from onboard.core.geometry import minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import FOLLOWABLE, NO_TRACK, NORTH, TEAMMATE, Bools, Floats, Ints
from onboard.core.picture import Picture

_TINY = 1e-300  # puts a worthless track that is unattended above one that is taken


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
    base: float = 0.0  # what an even position is worth; at 0, range and loyalty have nothing to multiply there
    ahead_s: float = 0.0  # positions are judged as they will be this much later, since a turn takes time
    cover: bool = False  # nobody shares a track while another is unattended

    def __call__(self, picture: Picture, assignment: Ints) -> None:
        tuning = (self.threat_weight, self.base, self.range_m, self.loyalty, self.ahead_s, self.devaluation, self.cover)
        _devalue(picture.tracks, picture.live, picture.kind, assignment, *tuning)


@dataclass(frozen=True)
class Nearest:
    """Take the nearest track, and keep it until it is gone or another comes within `merge_m`."""

    merge_m: float

    def __call__(self, picture: Picture, assignment: Ints) -> None:
        _nearest_first(picture.tracks, picture.live, picture.kind, assignment, self.merge_m)


Catalogue = Mapping[str, Callable[[Airframe], Allocator]]


def _tuned(airframe: Airframe) -> Devaluation:
    sight_m, cruise_mps = airframe.performance.sight_m, airframe.performance.cruise_mps
    return Devaluation(1.3, 0.9, range_m=3 * sight_m, loyalty=1.1, base=0.3, ahead_s=0.25 * sight_m / cruise_mps)


ALLOCATORS: Catalogue = {
    "default": _tuned,
    "cover": lambda airframe: replace(_tuned(airframe), cover=True),
    "devaluation": lambda airframe: Devaluation(),
    "nearest": lambda airframe: Nearest(merge_m=0.375 * airframe.performance.sight_m),
}


def make_allocator(name: str, airframe: Airframe, catalogue: Catalogue = ALLOCATORS) -> Allocator:
    if name.lower() not in catalogue:
        raise UserError(f"no allocator {name!r}: choose from {', '.join(catalogue)}")
    return catalogue[name.lower()](airframe)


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
def _covering(values: Floats, distance: Floats, devaluation: float) -> Ints:
    """As `greedy`, but first one vehicle for each track. Only those left over then share."""
    chosen = greedy(values + _TINY, distance, 0.0)
    spare = np.ones(len(chosen), np.bool_)
    for track in range(len(values)):
        followers = np.flatnonzero(chosen == track)
        if len(followers):
            spare[followers[values[track][followers].argmax()]] = False
    rest = np.flatnonzero(spare)
    chosen[rest] = greedy(values[:, rest].copy(), distance[:, rest].copy(), devaluation)
    return chosen


@kernel
def _devalue(
    tracks: Floats,
    live: Bools,
    kind: Ints,
    assignment: Ints,
    threat_weight: float,
    base: float,
    range_m: float,
    loyalty: float,
    ahead_s: float,
    devaluation: float,
    cover: bool,
) -> None:
    for sky in range(len(live)):
        vehicles, others = slots_of(live[sky], kind[sky], TEAMMATE), slots_of(live[sky], kind[sky], FOLLOWABLE)
        values, distance = utilities(coasted(tracks[sky], ahead_s), vehicles, others, threat_weight, base, range_m)
        for j, other in enumerate(others):
            for i, vehicle in enumerate(vehicles):
                if assignment[sky, vehicle] == other:
                    values[j, i] *= loyalty
        assignment[sky] = NO_TRACK
        if len(others):
            chosen = _covering(values, distance, devaluation) if cover else greedy(values, distance, devaluation)
            for i, j in enumerate(chosen):
                assignment[sky, vehicles[i]] = others[j]
