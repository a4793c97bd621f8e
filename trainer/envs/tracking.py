"""The score game against the rule opponent, over the frozen controller, with the monitor in the command path."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.allocation.allocators import make_allocator
from onboard.core.jit import kernel
from onboard.core.layout import Floats32, Ints
from onboard.inference.bundle import Bundle
from onboard.observation.features import Scaling
from onboard.observation.pursuit import ASPECT, NOSE_ANGLE, RANGE, pursuit_features
from sitl.fleet.point_mass import PointMassPlant
from sitl.game.match import Team
from sitl.tracking.choosers import Chooser
from sitl.tracking.match import ScoreMatch, outcomes
from sitl.tracking.score import DECISIONS, SCORE
from sitl.tracking.starts import STARTS, draw_start
from trainer.envs import disturbances
from trainer.envs.base import Env

NOSE_WEIGHT = 0.9  # k
FINAL = 10.0
_POSITION = 0.01  # on the published term, so that lingering in the best position for ever pays less than success
_LEAD_IN_SCORE = 3.0  # for the whole of the opponent's score, and against the whole of ours
_RECOVERY = -0.005  # for each decision at which the monitor has control
_START_ODDS = (0.08, 0.25, 0.17, 0.5)
_DISTURBED = 0.3  # of the games


def hint_count(bundle: Bundle) -> int:
    """The critic also gets the opponent's observation, and both scores."""
    return len(pursuit_features(bundle.manifest.airframe)) + 2


class TrackingEnv(Env):
    """On JSBSim; or, given `respond`, on the point mass. An action is a mode, and is held for `hold` decisions."""

    def __init__(
        self,
        bundle: Bundle,
        size: int,
        seed: int,
        respond: Callable[[Floats32], Floats32] | None = None,
        hold: int = 1,
        nose_weight: float = NOSE_WEIGHT,
        windy: bool = True,
    ) -> None:
        super().__init__(size, hint_count(bundle))
        airframe = self._airframe = bundle.manifest.airframe
        self._chooser, self._scaling = Chooser(airframe, size), Scaling(pursuit_features(airframe))
        self._hold, self._nose_weight, self._windy = hold, nose_weight, windy
        period_s = 1 / bundle.manifest.rates.maneuver_hz
        plants = [respond and PointMassPlant(airframe, size, period_s, respond) for _ in range(2)]
        self.match = ScoreMatch(Team(bundle, 1, make_allocator("nearest", airframe)), size, 0, self._chooser, plants)
        self.observation, self.fresh = self._chooser.observation, self.match.sides[0].pilot.fresh
        self._ends, self._starts = np.zeros((2, size), np.int64)
        self.restart(seed)

    def _begin(self) -> None:
        self.match.decisions, self._done = 0, np.arange(0)
        self.match.sides[0].reports.rng = self.rng
        self._reset(np.arange(self.size))
        self._ends[1:] = self.rng.integers(1, self._ends[1:])  # so that they do not end together
        self._starts[1:] = -1  # and these games, being cut short, are not recorded
        self.match.sense()
        self._hint()

    def _act(self, actions: NDArray[Any]) -> None:
        self._chooser.modes[:] = actions[:, 0]

    def step(self, actions: NDArray[Any]) -> None:
        match, referee, monitor = self.match, self.match.referee, self.match.sides[0].pilot.monitor
        self._act(actions)
        self.reward[:] = np.diff(referee.score)[:, 0] * (_LEAD_IN_SCORE / SCORE)
        for left in reversed(range(self._hold)):
            match.advance()
            if not left and len(self._done):
                self._reset(self._done)
            match.sense()
            _add_shaping(self.observation, monitor.mode, self._nose_weight, self.reward)
        self._hint()
        events = outcomes(referee.fate)
        self.reward -= np.diff(referee.score)[:, 0] * (_LEAD_IN_SCORE / SCORE)
        self.reward += FINAL * (1.0 * events["success"] - events["failure"] - events["crash"])
        np.logical_not(events["timeout"], self.terminated)
        np.greater(self._ends <= match.decisions, self.terminated, self.truncated)
        self._done = np.flatnonzero(self.terminated | self.truncated)
        for row in self._done[self._starts[self._done] >= 0].tolist():
            self.records[f"success/{list(STARTS)[self._starts[row]]}"].append(events["success"][row])
            for name in ("failure", "simultaneous", "timeout", "crash"):
                self.records[name].append(events[name][row])

    def _hint(self) -> None:
        self.hints[:, :-2] = self._scaling(self.match.sides[1].pilot.policy.observation)
        self.hints[:, -2:] = 2.0 * (1.0 - self.match.referee.score / SCORE)

    def _reset(self, games: Ints) -> None:
        rng, names = self.rng, list(STARTS)
        self._starts[games] = rng.choice(len(names), len(games), p=_START_ODDS)
        starts = np.array([draw_start(self._airframe, names[start], rng) for start in self._starts[games]])
        disturbed = (rng.random(len(games)) < _DISTURBED) & self._windy
        self.match.reset(games, starts, *disturbances.draw_air(self._airframe, disturbed, rng))
        disturbances.spoil(self.match.sides[0].reports, games, disturbed, rng)
        self._ends[games] = self.match.decisions + DECISIONS


@kernel
def position_reward(seen: Floats32, nose_weight: float) -> float:
    """The published reward for one decision: 1 directly behind the other, within the stand-off range."""
    angles = nose_weight * (math.pi - seen[NOSE_ANGLE]) ** 2 + (1.0 - nose_weight) * seen[ASPECT] ** 2
    return float(angles / math.pi**2 * min(math.exp(1.0 - math.exp(seen[RANGE])), 1.0))


@kernel
def _add_shaping(observation: Floats32, mode: Ints, nose_weight: float, reward: Floats32) -> None:
    for row in range(len(reward)):
        reward[row] += _POSITION * position_reward(observation[row], nose_weight) + (_RECOVERY if mode[row] else 0.0)
