"""The score game: an aircraft loses points for as long as another holds it ahead and near."""

import math

import numpy as np

from onboard.core.airframe import Airframe, Record
from onboard.core.geometry import Vector, body_axes, dot, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALPHA, DOWN, LOAD, NORTH, Bools, Floats, Ints
from onboard.guidance.pursuit import stand_off_m
from sitl.game.rules import Fate, Referee

SCORE, LOSS_PER_S, DWELL_S = 100.0, 50.0, 0.2
DECISIONS = 512  # the longest game
# Where a hold begins, and where it ends: the range in stand-offs (900 and 950 m for the f16), and the nose angle.
_NEAR, _FAR = 1.5, 1.5 * 950 / 900
_COS_AHEAD, _COS_ASIDE = math.cos(math.radians(25)), math.cos(math.radians(30))
_INSTANTS = 12  # at which a period is judged: head-on, a hold lasts only a few periods


class ScoreReferee(Referee):
    """An aircraft is CAPTURED when its score is gone, and CRASHED when it leaves the envelope."""

    def __init__(self, airframe: Airframe, games: int, ours: int, theirs: int, period_s: float) -> None:
        super().__init__(airframe, games, ours, theirs)
        count, self._record, self._period_s = ours + theirs, airframe.record(), period_s
        self.score = np.full((games, count), SCORE)
        self._held_s = np.zeros((games, count, count))  # by the aircraft of the middle index
        self._poses = np.full((games, count, 6), np.nan)  # position and nose, when last judged

    def widen(self, slack_deg: float) -> None:
        """The other game's capture never comes about: no cosine is above 1."""
        self._limits = (2.0, 2.0, 0.0, self._airframe.envelope.min_separation_m)

    def reset(self, games: Ints) -> None:
        super().reset(games)
        self.score[games], self._held_s[games], self._poses[games] = SCORE, 0.0, np.nan

    def judge(self, states: Floats, broken: Bools) -> None:
        super().judge(states, broken)
        _judge(self._record, states, self.ours, self._period_s, self._poses, self._held_s, self.score, self.fate)


@kernel
def _inside(airframe: Record, state: Floats) -> bool:
    return bool(
        airframe.floor_m <= -state[DOWN] <= airframe.ceiling_m
        and airframe.min_speed_mps <= state[AIRSPEED] <= airframe.max_speed_mps
        and airframe.min_load <= state[LOAD] <= airframe.max_load
        and abs(state[ALPHA]) <= airframe.max_alpha_rad
    )


@kernel
def _between(before: Floats, after: Floats, first: int, share: float) -> Vector:
    return (
        before[first] + share * (after[first] - before[first]),
        before[first + 1] + share * (after[first + 1] - before[first + 1]),
        before[first + 2] + share * (after[first + 2] - before[first + 2]),
    )


@kernel
def holds(line: Vector, nose: Vector, scoring: bool, stand_off: float) -> bool:
    reach, cosine = (_FAR, _COS_ASIDE) if scoring else (_NEAR, _COS_AHEAD)
    return norm(line) <= reach * stand_off and dot(nose, line) >= cosine * norm(nose) * norm(line)


@kernel
def _judge(
    airframe: Record,
    states: Floats,
    ours: int,
    period_s: float,
    poses: Floats,
    held_s: Floats,
    score: Floats,
    fate: Ints,
) -> None:
    count, dt, stand_off = fate.shape[1], period_s / _INSTANTS, stand_off_m(airframe)
    now, flying = np.empty((count, 6)), np.empty(count, np.bool_)
    for game in range(len(fate)):
        before, held = poses[game], held_s[game]
        for i in range(count):
            now[i, :3], now[i, 3:] = triple(states[game, i], NORTH), body_axes(states[game, i])[0]
            if math.isnan(before[i, 0]):
                before[i] = now[i]
            flying[i] = fate[game, i] == Fate.FLYING
        for j in range(count):
            if not flying[j]:
                continue
            for instant in range(1, _INSTANTS + 1):
                share, losing = instant / _INSTANTS, False
                for i in range(ours if j < ours else 0, count if j < ours else ours):
                    line = minus(_between(before[j], now[j], 0, share), _between(before[i], now[i], 0, share))
                    nose, scoring = _between(before[i], now[i], 3, share), held[i, j] > DWELL_S - dt / 2
                    held[i, j] = held[i, j] + dt if flying[i] and holds(line, nose, scoring, stand_off) else 0.0
                    losing |= scoring and held[i, j] > 0.0
                score[game, j] -= LOSS_PER_S * dt * losing
            if not _inside(airframe, states[game, j]):
                fate[game, j] = Fate.CRASHED
            elif score[game, j] < LOSS_PER_S * dt / 2:
                score[game, j], fate[game, j] = 0.0, Fate.CAPTURED
        before[:] = now
