"""A third aircraft that keeps crossing a duel, so that a policy learns to keep clear of more than its own track."""

import math

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.geometry import GRAVITY, ahead, closest_approach, minus, triple
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, DOWN, LOAD, ROLL, STATE_SIZE, V_DOWN, V_EAST, V_NORTH, Bools, Floats, Ints
from onboard.observation.conflict import HORIZON
from sitl.fleet.arcs import Plane, arc
from sitl.game.reports import Reports

SLOT = 2
_UNSEEN_S = 1.0  # between two passers, so that the second is a new track
_WARNING_S, _ROOM = 4.0, 3.0  # a passer appears at least this long, and this many separations, from us
_SCATTER = np.array([1.5, 1.5, 0.7])  # of where a passer meets our present turn, in separations


class WithPasser(Reports):
    """Our side's reports, and in SLOT an aircraft on a level arc that gives way to nobody.

    Every fourth game has none: a long turning fight cannot be won among passers, and the policy would forget how.
    The referee does not know of the passer, so `too_close` marks the games that have lost separation with it.
    """

    def __init__(self, airframe: Airframe, games: int) -> None:
        super().__init__(games, SLOT + 1, 0)
        self._airframe = airframe
        self._horizon_s = HORIZON * airframe.envelope.min_separation_m / airframe.performance.cruise_mps
        self._states, self._flying = np.zeros((games, SLOT + 1, STATE_SIZE)), np.ones((games, SLOT + 1), np.bool_)
        self._place, self._velocity = np.zeros((2, games), np.complex128)  # at the meeting
        self._turn_rps, self._down_m, self._from_s, self._meet_s, self._until_s = np.zeros((5, games))
        self._line, self.too_close = np.full((games, 3), np.nan), np.zeros(games, np.bool_)

    def reset(self, games: Ints) -> None:
        super().reset(games)
        self._from_s[games], self._until_s[games] = np.inf, np.where(games % 4 == 3, np.inf, -np.inf)
        self.too_close[games] = False

    def update(self, now_s: float, states: Floats, flying: Bools, first: int) -> None:
        if len(games := np.flatnonzero(self._until_s <= now_s)):
            self._send(games, now_s, states[games, 0])
        moved, velocity = arc(self._velocity, self._turn_rps, now_s - self._meet_s)
        self._states[:, :SLOT], self._flying[:, :SLOT], self._flying[:, SLOT] = states, flying, self._from_s <= now_s
        passer = self._states[:, SLOT]
        passer[:, :DOWN], passer[:, DOWN] = _columns(self._place + moved), self._down_m
        passer[:, V_NORTH:V_DOWN] = _columns(velocity)
        _watch(self._states, self._flying, self._airframe.envelope.min_separation_m, self._line, self.too_close)
        super().update(now_s, self._states, self._flying, first)

    def _send(self, games: Ints, now_s: float, own: Floats) -> None:
        rng, count, airframe = self.rng, len(games), self._airframe
        wait_s = self._horizon_s * rng.uniform(1.2, 1.8, count)
        our_turn_rps = GRAVITY * own[:, LOAD] * np.sin(own[:, ROLL]) / own[:, AIRSPEED]
        moved = arc(own[:, V_NORTH] + 1j * own[:, V_EAST], our_turn_rps, wait_s)[0]
        place = own[:, :3] + rng.normal(0, _SCATTER * airframe.envelope.min_separation_m, (count, 3))
        self._place[games] = place[:, 0] + 1j * place[:, 1] + moved
        self._down_m[games] = place[:, DOWN] + 0.5 * own[:, V_DOWN] * wait_s
        speed = rng.uniform(airframe.commands.slow_mps, airframe.commands.fast_mps, count)
        self._velocity[games] = speed * np.exp(1j * rng.uniform(0, math.tau, count))
        self._turn_rps[games] = rng.uniform(-0.8, 0.8, count) * airframe.performance.escape_load * GRAVITY / speed
        self._from_s[games], self._meet_s[games] = now_s + _UNSEEN_S, now_s + wait_s
        self._until_s[games] = now_s + wait_s + self._horizon_s * rng.uniform(0.5, 2.0, count)


@kernel
def _watch(states: Floats, flying: Bools, least_m: float, line: Floats, too_close: Bools) -> None:
    """`line` goes from us to the passer, as they were at the last report; NaN without one.

    A passer that is due waits while it is, or soon would be, so near that no pilot could keep clear of it.
    """
    for game in range(len(line)):
        now = minus(triple(states[game, SLOT], 0), triple(states[game, 0], 0))
        if flying[game, SLOT] and math.isnan(line[game, 0]):
            closing = minus(triple(states[game, SLOT], V_NORTH), triple(states[game, 0], V_NORTH))
            flying[game, SLOT] = closest_approach(now, ahead(now, closing, _WARNING_S)) > _ROOM * least_m
        if flying[game, SLOT]:
            too_close[game] |= closest_approach(triple(line[game], 0), now) < least_m
            line[game] = now
        else:
            line[game] = np.nan


def _columns(values: Plane) -> Floats:
    return values.view(np.float64).reshape(-1, 2)
