"""One direction of a link that loses, delays, duplicates and reorders frames."""

import heapq
import itertools
import random

from sitl.scenarios.faults import Duplicate, LinkDelay, LinkFault, Loss

_ROUNDING_S = 1e-9


class Channel[T]:
    def __init__(self, faults: list[LinkFault], rng: random.Random) -> None:
        self._faults, self._rng = faults, rng
        self._on_the_way: list[tuple[float, int, T]] = []
        self._order = itertools.count()

    def carry(self, frames: list[T], time_s: float) -> list[T]:
        """Send `frames`, and return those that arrive now."""
        if not self._faults:
            return frames
        rng, timed = self._rng, [(time_s, frame) for frame in frames]
        for fault in self._faults:
            if not fault.lasts(time_s):
                continue
            if isinstance(fault, Loss):
                timed = [each for each in timed if rng.random() >= fault.share]
            elif isinstance(fault, Duplicate):
                timed += [each for each in timed[: len(frames)] if rng.random() < fault.share]
            elif isinstance(fault, LinkDelay):
                timed = [(due_s + fault.delay_s, frame) for due_s, frame in timed]
            else:
                timed = [(due_s + fault.delay_s * (rng.random() < fault.share), frame) for due_s, frame in timed]
        for due_s, frame in timed:
            heapq.heappush(self._on_the_way, (due_s, next(self._order), frame))
        arrived = []
        while self._on_the_way and self._on_the_way[0][0] <= time_s + _ROUNDING_S:
            arrived.append(heapq.heappop(self._on_the_way)[2])
        return arrived
