"""Team games in which every one of our aircraft is a learning agent."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.allocation.allocators import make_allocator
from onboard.core.layout import NORTH, YAW, Bools, Floats, Floats32, Ints
from onboard.inference.bundle import Bundle
from onboard.observation.features import Scaling
from onboard.observation.maneuver import NOSE_ANGLE, RANGE, TAIL_ANGLE, maneuver_features
from sitl.bundles import aircraft_of
from sitl.fleet.point_mass import PointMassPlant
from sitl.game.match import Match, Team, make_side
from sitl.game.rules import Fate
from sitl.game.starts import head_on
from trainer.baselines.agents import NO_ALLOCATION, Agents
from trainer.baselines.recipe import Baseline
from trainer.envs import rewards
from trainer.envs.base import Env
from trainer.envs.pool import Pool

EPISODE_S = 90
_SUMMARY = [RANGE, NOSE_ANGLE, TAIL_ANGLE]
STATE_PER_AIRCRAFT = 1 + len(_SUMMARY)  # whether it still flies, and how it stands to its track
_FINAL = np.array([0.0 if fate == Fate.FLYING else rewards.FINAL[fate] for fate in Fate])
# The duel's shaping is made to be faint over tens of millions of steps. These make it tell within a million.
_SHAPING, _TURNING = 5.0, 1.0
_TEAM_SPIRIT = 0.3  # the share of an agent's reward that is its team's mean


class TeamEnv(Env):
    """A row for each of our aircraft, game after game, against the duel's rule pilots with nearest-first allocation.

    `hints` is the state of the whole game, our aircraft first. An agent that has left stays terminated until its game
    ends. The games are on JSBSim; or, given `respond`, on the point mass.
    """

    def __init__(
        self, bundle: Bundle, baseline: Baseline, games: int, respond: Callable[[Floats32], Floats32] | None, seed: int
    ) -> None:
        self._team, self._manifest = team, manifest = baseline.size, bundle.manifest
        super().__init__(games * team, 2 * team * STATE_PER_AIRCRAFT)
        airframe, period_s = manifest.airframe, 1 / manifest.rates.maneuver_hz
        self._pool, self._skill = Pool(aircraft_of(bundle), self.size, 0), 0.0
        ours, theirs = (
            make_side(
                Team(bundle, team, allocator),
                team,
                games,
                0,
                policy,
                respond and PointMassPlant(airframe, self.size, period_s, respond),
            )
            for allocator, policy in ((NO_ALLOCATION, None), (make_allocator("nearest", airframe), self._pool))
        )
        self.match, self._agents = Match(manifest, ours, theirs), Agents(baseline.method, manifest, ours.pilot)
        self.observation = self._agents.seen
        features = maneuver_features(airframe)
        self._scaling = Scaling([features[column] for column in _SUMMARY])
        self._ends = np.zeros(games, np.int64)
        self.restart(seed)

    def _begin(self) -> None:
        self.match.decisions, self._done, self.fresh[:] = 0, np.arange(0), True
        self._pool.rules.rng = self.rng
        self._reset(np.arange(len(self._ends)))
        self._ends[1:] = self.rng.integers(1, self._ends[1:])  # so that they do not end together
        self._look()

    def advance(self, progress: float, actor: Any) -> None:
        self._skill = progress

    def step(self, actions: NDArray[Any]) -> None:
        match, pilot, team, agents = self.match, self.match.sides[0].pilot, self._team, self._agents
        agents.choices[:] = actions
        flying, followed = match.referee.fate == Fate.FLYING, pilot.followed.copy()
        nose_angle = agents.observation[:, NOSE_ANGLE].copy()
        for tick in range(agents.hold):
            if tick:
                match.sense()
            match.advance()
        gain = self._outcomes(flying, followed)
        self._reset(self._done)
        self._look()
        self.reward[:] = 0.0
        rewards.add_shaping(agents.observation, pilot.monitor.mode, self.reward)
        turned = (nose_angle - agents.observation[:, NOSE_ANGLE]) * (pilot.followed == followed)
        out = match.referee.fate[:, :team] != Fate.FLYING
        gain += (_SHAPING * agents.hold * self.reward + _TURNING * turned).reshape(-1, team) * ~out
        self.reward[:] = (gain + _TEAM_SPIRIT * (gain.mean(1, keepdims=True) - gain)).ravel()
        over, late = match.referee.over(), self._ends <= match.decisions
        self.terminated[:] = (out | over[:, None]).ravel()
        self.truncated[:] = late.repeat(team) & ~self.terminated
        self.fresh[:] = np.isin(pilot.picture.sky, self._done)
        self._done = np.flatnonzero(over | late)
        self.records["captures"] += (match.referee.fate[self._done, team:] == Fate.CAPTURED).mean(1).tolist()
        self.records["left"] += (~out[self._done]).mean(1).tolist()

    def _outcomes(self, flying: Bools, followed: Ints) -> Floats:
        """The duel's final rewards for whoever has just left. Those that followed a captive share its capture."""
        team, fate = self._team, self.match.referee.fate * flying
        gain: Floats = _FINAL[fate[:, :team]]
        for game, slot in np.argwhere(fate[:, team:] == Fate.CAPTURED):
            claim = (followed.reshape(-1, team)[game] == team + slot) + 1e-6 * flying[game, :team]
            gain[game] += rewards.FINAL[Fate.FLYING] * claim / claim.sum()
        return gain

    def _look(self) -> None:
        self.match.sense()
        self._agents.look()
        fate = self.match.referee.fate
        sides = [
            side.pilot.policy.observation[:, _SUMMARY].reshape(len(fate), self._team, -1) for side in self.match.sides
        ]
        flying = (fate == Fate.FLYING)[..., None]
        state = np.concatenate([flying, self._scaling(np.concatenate(sides, 1)) * flying], -1)
        self.hints[:] = state.reshape(len(fate), -1).repeat(self._team, 0)

    def _start(self) -> Floats:
        """The game's two lines, much closer, and each aircraft turned any way by chance."""
        airframe, team, rng = self._manifest.airframe, self._team, self.rng
        starts = head_on(airframe, team, team, rng)
        starts[team:, NORTH] -= rng.uniform(4.0, 5.8) * airframe.performance.sight_m
        starts[team:, YAW] += math.pi * (rng.random() < 0.6)
        starts[:, YAW] = rng.normal(starts[:, YAW], rng.uniform(0.0, 1.2)) % math.tau
        return starts

    def _reset(self, games: Ints) -> None:
        if len(games):
            self.match.reset(games, np.array([self._start() for _ in games]))
            self._pool.draw(np.flatnonzero(np.isin(self.match.sides[1].pilot.picture.sky, games)), self._skill)
            self._ends[games] = self.match.decisions + EPISODE_S * self._manifest.rates.maneuver_hz
            for side in self.match.sides:  # until the next allocation, each faces the one opposite
                side.pilot.assignment[games, : self._team] = self._team + np.arange(self._team)
