"""One against one, over the frozen controller, with the monitor in the command path."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.allocation.allocators import make_allocator
from onboard.core.airframe import Airframe
from onboard.core.layout import (
    AIRSPEED,
    DOWN,
    EAST,
    NORTH,
    ROLL,
    STATE_SIZE,
    TRAFFIC,
    YAW,
    Bools,
    Floats,
    Floats32,
    Ints,
)
from onboard.guidance.actions import CHOICES
from onboard.inference.bundle import Bundle
from onboard.observation.conflict import URGENCY, policy_features
from onboard.observation.features import Scaling
from onboard.observation.maneuver import FIRST_MOMENT, maneuver_features
from sitl.bundles import aircraft_of
from sitl.fleet.point_mass import PointMassPlant
from sitl.game.match import Match, Team, make_side
from sitl.game.rules import Fate
from sitl.game.starts import head_on
from trainer.envs import disturbances, passers, rewards
from trainer.envs.base import Env
from trainer.envs.pool import TRAINING_RULES, Pool

HINTS = FIRST_MOMENT + len(TRAINING_RULES)  # how the opponent sees things, and who it is
EPISODE_S = 240
_FORESIGHT = 400  # steps: a little more than the learner's discount looks ahead
_CURRICULUM = 0.4  # the share of a stage after which opponents and starts are at their hardest


class Chosen:
    """A manoeuvre layer whose choices are made outside the pilot."""

    def __init__(self, airframe: Airframe, size: int) -> None:
        self.observation = np.zeros((size, len(policy_features(airframe))), np.float32)
        self.choices = np.zeros((size, 3), np.int64)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        CHOICES.take(self.choices, out=steps)


class DuelEnv(Env):
    """On JSBSim; or, given `respond`, on the point mass.

    `selves` rows meet past selves. Each action is held for `hold` decisions. The capture angles are wider by
    `slack_deg`, which goes from its first value to its second: a policy must win some games to learn how. With a
    `conflict` reward a third aircraft keeps passing; without one, the conflict inputs stay at zero. `stakes` scales the
    rewards at the end of a game.
    """

    def __init__(
        self,
        bundle: Bundle,
        size: int,
        seed: int,
        respond: Callable[[Floats32], Floats32] | None = None,
        selves: int = 0,
        hold: int = 1,
        curriculum: bool = False,
        slack_deg: tuple[float, float] = (0.0, 0.0),
        recovery: float = rewards.RECOVERY,
        conflict: float = 0.0,
        stakes: float = 1.0,
        windy: bool = True,
    ) -> None:
        super().__init__(size, HINTS)
        self._aircraft, self._rates = aircraft_of(bundle), bundle.manifest.rates
        airframe = self._aircraft.airframe
        self._scaling = Scaling(maneuver_features(airframe)[:FIRST_MOMENT])
        self._chosen, self._pool = Chosen(airframe, size), Pool(self._aircraft, size, selves)
        self._hold, self._curriculum, self._windy, self._skill = hold, curriculum, windy, float(not curriculum)
        team, period_s = Team(bundle, 1, make_allocator("nearest", airframe)), 1 / self._rates.maneuver_hz
        ours, theirs = (
            make_side(team, others, size, 0, policy, respond and PointMassPlant(airframe, size, period_s, respond))
            for policy, others in ((self._chosen, 2 if conflict else 1), (self._pool, 1))
        )
        self._passers = passers.WithPasser(airframe, size) if conflict else None
        if self._passers:
            ours = replace(ours, reports=self._passers)
            ours.pilot.picture.kind[:, passers.SLOT] = TRAFFIC
        self.match = Match(bundle.manifest, ours, theirs)
        self.observation, self.fresh = self._chosen.observation, ours.pilot.fresh
        self._slack_deg, self._recovery, self._conflict, self._stakes = slack_deg, recovery, conflict, stakes
        self._ends = np.zeros(size, np.int64)
        self.restart(seed)

    def _begin(self) -> None:
        self.match.decisions, self._done, self._usual_reward = 0, np.arange(0), 0.0
        self._pool.rules.rng = self.match.sides[0].reports.rng = self.rng
        self._reset(np.arange(self.size))
        self._ends[1:] = self.rng.integers(1, self._ends[1:])  # so that they do not end together
        self._sense()
        self._hint()

    def advance(self, progress: float, actor: Any) -> None:
        if self._curriculum:
            self._skill = min(progress / _CURRICULUM, 1.0)
        self.match.referee.widen(float(np.interp(progress, (0.0, 0.7), self._slack_deg)))
        self._pool.remember(actor, progress)
        self.hints[:, FIRST_MOMENT:] = self._pool.identities()

    def step(self, actions: NDArray[Any]) -> None:
        match, pilot = self.match, self.match.sides[0].pilot
        self._chosen.choices[:] = actions
        self.reward[:] = 0.0
        for left in reversed(range(self._hold)):
            match.advance()
            if not left and len(self._done):
                self._reset(self._done)
            self._sense()
            rewards.add_shaping(self.observation, pilot.monitor.mode, self.reward, self._recovery)
            self.reward += self._conflict * self.observation[:, URGENCY] ** 2
        if self._conflict:
            self._usual_reward += (float(self.reward.mean()) - self._usual_reward) / _FORESIGHT
        self._hint()
        self.records["recovery"].append(np.count_nonzero(pilot.monitor.mode) / self.size)
        ours, theirs = match.referee.fate.T
        np.logical_or(ours, theirs, self.terminated)
        np.greater(self._ends <= match.decisions, self.terminated, self.truncated)
        self._done = np.flatnonzero(self.terminated | self.truncated)
        for row in self._done.tolist():
            self._finish(row, Fate(ours[row]), Fate(theirs[row]))

    def _sense(self) -> None:
        self.match.sense()
        if self._passers:
            self.match.referee.fate[self._passers.too_close, 0] = Fate.LOST_SEPARATION
        else:
            self.observation[:, URGENCY:] = self._pool.observation[:, URGENCY:] = 0.0

    def _finish(self, row: int, ours: Fate, theirs: Fate) -> None:
        won = ours == Fate.FLYING and theirs != Fate.FLYING
        if self.terminated[row]:
            # Among traffic a loser still pays the costs that lay ahead, or being captured would be a way out of them.
            ahead = 0.0 if won else _FORESIGHT * min(self._usual_reward, 0.0)
            self.reward[row] = self._stakes * rewards.FINAL[ours] + ahead
        identity = self.hints[row, FIRST_MOMENT:]
        opponent = TRAINING_RULES[identity.argmax()].name.lower() if identity.any() else "self"
        self.records[f"win/{opponent}"].append(won)
        self.records["loss"].append(ours == Fate.CAPTURED)
        self.records["foul"].append(ours > Fate.CAPTURED)

    def _hint(self) -> None:
        self.hints[:, :FIRST_MOMENT] = self._scaling(self._pool.observation[:, :FIRST_MOMENT])

    def _start(self) -> Floats:
        """The game's own start with most of the approach left out, or any geometry that an allocator may hand over."""
        rng, airframe = self.rng, self._aircraft.airframe
        sight_m, commands = airframe.performance.sight_m, airframe.commands
        if rng.random() < 0.15 + 0.2 * self._skill:
            starts = head_on(airframe, 1, 1, rng)
            starts[1, NORTH] -= rng.choice((0.0, 3.0, 3.0)) * sight_m
            return starts
        starts = np.zeros((2, STATE_SIZE))
        starts[:, YAW], starts[:, ROLL] = rng.uniform(0, math.tau, 2), rng.normal(0, 0.6, 2)
        starts[:, AIRSPEED] = rng.uniform(commands.slow_mps, commands.fast_mps, 2)
        distance, bearing = rng.uniform(0.3, 2.0) * sight_m, rng.uniform(0, math.tau)
        if rng.random() < 0.8 - 0.4 * self._skill:  # head starts of every size lead from the capture back to the merge
            nose, tail = rng.normal(0, rng.uniform(0.2, 1.3), 2)
            distance, bearing = distance / 2 + 0.1 * sight_m, starts[0, YAW] + nose
            starts[1, YAW] = bearing + tail
        starts[1, [NORTH, EAST]] = distance * math.cos(bearing), distance * math.sin(bearing)
        altitudes = rng.uniform(commands.low_m, commands.high_m) + rng.normal(0, 0.1 * sight_m, 2)
        starts[:, DOWN] = -altitudes.clip(commands.low_m, commands.high_m)
        return starts

    def _reset(self, games: Ints) -> None:
        disturbed = (self.rng.random(len(games)) < 0.5) & self._windy
        fuel, winds = disturbances.draw_air(self._aircraft.airframe, disturbed, self.rng)
        self.match.reset(games, np.array([self._start() for _ in games]), fuel, winds)
        for side in self.match.sides:
            side.pilot.assignment[games, 0] = 1
        disturbances.spoil(self.match.sides[0].reports, games, disturbed, self.rng)
        self._pool.draw(games, self._skill)
        self.hints[:, FIRST_MOMENT:] = self._pool.identities()
        self._ends[games] = self.match.decisions + EPISODE_S * self._rates.maneuver_hz
