"""The `Allocator` interface, for a rule that solves one sky at a time."""

from abc import ABC, abstractmethod

from onboard.allocation.utility import slots_of
from onboard.core.layout import FOLLOWABLE, NO_TRACK, TEAMMATE, Floats, Ints
from onboard.core.picture import Picture


class SkyBySky(ABC):
    def __call__(self, picture: Picture, assignment: Ints) -> None:
        assignment[:] = NO_TRACK
        for sky, (live, kind) in enumerate(zip(picture.live, picture.kind, strict=True)):
            vehicles, others = slots_of(live, kind, TEAMMATE), slots_of(live, kind, FOLLOWABLE)
            if len(vehicles) and len(others):
                assignment[sky, vehicles] = others[self.solve(picture.tracks[sky], vehicles, others)]

    @abstractmethod
    def solve(self, tracks: Floats, vehicles: Ints, others: Ints) -> Ints:
        """For each of the slots in `vehicles`, an index into `others`. Neither is empty."""
