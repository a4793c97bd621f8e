"""Who is still in the game, and who has won it."""

import math
from enum import IntEnum
from typing import Literal

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.geometry import body_axes, closest_approach, dot, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, NORTH, Bools, Floats, Ints

Variant = Literal["standard", "similar", "simple", "strict"]

# The angle from the captor's nose, the angle from the captive's tail, and the range in sights (4 km for the f16).
CAPTURE: dict[Variant, tuple[float, float, float]] = {
    "standard": (4.0, 20.0, 1.0),
    "similar": (5.0, 30.0, 1.25),
    "simple": (60.0, 90.0, 2.0),
    "strict": (4.0, 4.0, 0.5),
}


class Fate(IntEnum):
    FLYING = 0
    CAPTURED = 1
    CRASHED = 2  # it reached sea level, or its simulation broke down
    LOST_SEPARATION = 3


class Referee:
    """Judges a batch of games of `ours` against `theirs`, in which our aircraft come first."""

    def __init__(self, airframe: Airframe, games: int, ours: int, theirs: int, variant: Variant = "standard") -> None:
        self._airframe, self._variant = airframe, variant
        self.widen(0.0)
        self.ours = ours
        self.fate = np.zeros((games, ours + theirs), np.int64)
        self.min_separation_m = np.full(games, np.inf)
        self._before = np.full((games, ours + theirs, 3), np.nan)

    def widen(self, slack_deg: float) -> None:
        """Add to both angles of the capture condition. Only a training curriculum does."""
        nose_deg, tail_deg, sights = CAPTURE[self._variant]
        self._limits = (
            math.cos(math.radians(nose_deg + slack_deg)),
            math.cos(math.radians(tail_deg + slack_deg)),
            sights * self._airframe.performance.sight_m,
            self._airframe.envelope.min_separation_m,
        )

    def reset(self, games: Ints) -> None:
        self.fate[games], self.min_separation_m[games], self._before[games] = Fate.FLYING, np.inf, np.nan

    def judge(self, states: Floats, broken: Bools) -> None:
        """Call at each decision with (games, aircraft, STATE_SIZE). Separation is checked between calls too."""
        _judge(states, broken, self.ours, *self._limits, self._before, self.fate, self.min_separation_m)

    def left(self) -> tuple[Ints, Ints]:
        flying = self.fate == Fate.FLYING
        return flying[:, : self.ours].sum(1), flying[:, self.ours :].sum(1)

    def over(self) -> Bools:
        ours, theirs = self.left()
        return np.asarray((ours == 0) | (theirs == 0))

    def outcome(self) -> Ints:
        """1 for our win, -1 for our loss, 0 for a draw. A side that has lost separation cannot win."""
        lead = np.sign(np.subtract(*self.left()))
        fouled = self.fate == Fate.LOST_SEPARATION
        barred = np.where(lead > 0, fouled[:, : self.ours].any(1), fouled[:, self.ours :].any(1))
        return np.where(barred, 0, lead)


@kernel
def _judge(
    states: Floats,
    broken: Bools,
    ours: int,
    cos_nose: float,
    cos_tail: float,
    range_m: float,
    separation_m: float,
    before: Floats,
    fate: Ints,
    least: Floats,
) -> None:
    count = fate.shape[1]
    flying, noses = np.empty(count, np.bool_), np.empty((count, 3))
    for game in range(len(fate)):
        state = states[game]
        for i in range(count):
            flying[i] = fate[game, i] == Fate.FLYING
            if flying[i]:
                noses[i] = body_axes(state[i])[0]
                if math.isnan(before[game, i, 0]):
                    before[game, i] = state[i, :3]
                if broken[game, i] or not state[i, DOWN] < 0.0:
                    fate[game, i] = Fate.CRASHED
        for i in range(count):
            if not flying[i]:
                continue
            for j in range(i + 1, count):
                if not flying[j]:
                    continue
                line = minus(triple(state[j], NORTH), triple(state[i], NORTH))
                gap = closest_approach(minus(triple(before[game, j], 0), triple(before[game, i], 0)), line)
                least[game] = min(least[game], gap)
                if gap < separation_m:
                    fate[game, i] = fate[game, j] = Fate.LOST_SEPARATION
                elif i < ours <= j and norm(line) <= range_m:
                    along_i = dot(triple(noses[i], 0), line) / norm(line)
                    along_j = dot(triple(noses[j], 0), line) / norm(line)
                    if along_i >= cos_nose and along_j >= cos_tail and fate[game, j] == Fate.FLYING:
                        fate[game, j] = Fate.CAPTURED
                    if -along_j >= cos_nose and -along_i >= cos_tail and fate[game, i] == Fate.FLYING:
                        fate[game, i] = Fate.CAPTURED
        for i in range(count):
            before[game, i] = state[i, :3]
