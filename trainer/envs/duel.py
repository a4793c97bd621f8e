"""One against one, over the frozen controller, with the monitor in the command path."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.allocation.allocators import make_allocator
from onboard.core.layout import AIRSPEED, DOWN, EAST, NORTH, ROLL, STATE_SIZE, YAW, Bools, Floats, Floats32, Ints
from onboard.core.picture import Picture
from onboard.guidance.actions import CHOICES
from onboard.inference.bundle import Bundle
from onboard.observation.maneuver import FIRST_MOMENT, maneuver_features
from onboard.pilot.pilot import Pilot
from onboard.pilot.policies import Maneuver
from sitl.bundles import aircraft_of
from sitl.fleet.point_mass import PointMassPlant
from sitl.game.match import Match, Side
from sitl.game.plant import JSBSimPlant, Plant
from sitl.game.reports import Reports
from sitl.game.rules import Fate
from sitl.game.starts import head_on
from trainer.envs import disturbances, rewards
from trainer.envs.base import Env
from trainer.envs.pool import TRAINING_RULES, Pool

HINTS = FIRST_MOMENT + len(TRAINING_RULES)  # how the opponent sees things, and who it is
EPISODE_S = 240
_CURRICULUM = 0.3  # the share of pre-training after which opponents and starts are at their hardest


class Chosen:
    """A manoeuvre layer whose choices are made outside the pilot."""

    def __init__(self, size: int, features: int) -> None:
        self.observation = np.zeros((size, features), np.float32)
        self.choices = np.zeros((size, 3), np.int64)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        CHOICES.take(self.choices, out=steps)


class DuelEnv(Env):
    """On JSBSim; or, given `respond`, on the point mass with a curriculum. `selves` rows meet past selves."""

    def __init__(
        self,
        bundle: Bundle,
        size: int,
        seed: int,
        respond: Callable[[Floats32], Floats32] | None = None,
        selves: int = 0,
        windy: bool = True,
    ) -> None:
        super().__init__(size, HINTS, seed)
        self._aircraft, self._rates = aircraft_of(bundle), bundle.manifest.rates
        airframe, features = self._aircraft.airframe, maneuver_features(self._aircraft.airframe)
        self._offset, self._scale = np.array([(f.offset, f.scale) for f in features[:FIRST_MOMENT]], np.float32).T
        self._chosen, self._pool = Chosen(size, len(features)), Pool(self._aircraft, size, selves, self._seed())
        self._pretraining, self._windy, self._skill = respond is not None, windy, float(respond is None)

        def side(policy: Maneuver) -> Side:
            pilot = Pilot(bundle, Picture.of_teams(size, 1, 1), make_allocator("nearest", airframe), policy=policy)
            plant: Plant = (
                PointMassPlant(airframe, size, 1 / self._rates.maneuver_hz, respond)
                if respond
                else JSBSimPlant(self._aircraft.jsbsim, size, self._rates.control_hz // self._rates.maneuver_hz)
            )
            return Side(pilot, plant, Reports(size, 2, self._seed()))

        self.match = Match(bundle.manifest, side(self._chosen), side(self._pool))
        self.observation, self.fresh = self._chosen.observation, self.match.sides[0].pilot.fresh
        self._ends, self._done = np.zeros(size, np.int64), np.arange(0)
        self._reset(np.arange(size))
        self._ends[1:] = self.rng.integers(1, self._ends[1:])  # so that they do not end together
        self._sense()

    def advance(self, progress: float, actor: Any) -> None:
        if self._pretraining:
            self._skill = min(progress / _CURRICULUM, 1.0)
        self._pool.remember(actor, progress)
        self.hints[:, FIRST_MOMENT:] = self._pool.identities()

    def step(self, actions: NDArray[Any]) -> None:
        match, pilot = self.match, self.match.sides[0].pilot
        self._chosen.choices[:] = actions
        match.advance()
        if len(self._done):
            self._reset(self._done)
        self._sense()
        rewards.shape_all(self.observation, self._pool.observation, self.reward)
        self.reward += rewards.RECOVERY * (pilot.monitor.mode > 0)
        ours, theirs = match.referee.fate.T
        np.logical_or(ours, theirs, self.terminated)
        np.greater(self._ends <= match.decisions, self.terminated, self.truncated)
        self._done = np.flatnonzero(self.terminated | self.truncated)
        for row in self._done:
            self._finish(row, Fate(ours[row]), Fate(theirs[row]))

    def _finish(self, row: int, ours: Fate, theirs: Fate) -> None:
        won = ours == Fate.FLYING and theirs != Fate.FLYING
        if self.terminated[row]:
            self.reward[row] = rewards.WIN if won else rewards.LOSS if ours == Fate.CAPTURED else rewards.FOUL
        identity = self.hints[row, FIRST_MOMENT:]
        opponent = TRAINING_RULES[identity.argmax()].name.lower() if identity.any() else "self"
        self.records[f"win/{opponent}"].append(won)
        self.records["loss"].append(ours == Fate.CAPTURED)
        self.records["foul"].append(ours > Fate.CAPTURED)

    def _sense(self) -> None:
        self.match.sense()
        self.hints[:, :FIRST_MOMENT] = (self._pool.observation[:, :FIRST_MOMENT] - self._offset) / self._scale

    def _seed(self) -> int:
        return int(self.rng.integers(2**62, 2**63))  # above every seed that an evaluation uses

    def _start(self) -> Floats:
        """The game's own start with most of the approach left out, or any geometry that an allocator may hand over."""
        rng, airframe = self.rng, self._aircraft.airframe
        sight_m, commands = airframe.performance.sight_m, airframe.commands
        if rng.random() < 0.2 + 0.3 * self._skill:
            starts = head_on(airframe, 1, 1, self._seed())
            starts[1, NORTH] -= rng.choice((0.0, 2.0, 3.0)) * sight_m
            return starts
        starts = np.zeros((2, STATE_SIZE))
        starts[:, YAW], starts[:, ROLL] = rng.uniform(0, math.tau, 2), rng.normal(0, 0.6, 2)
        starts[:, AIRSPEED] = rng.uniform(commands.slow_mps, commands.fast_mps, 2)
        distance, bearing = rng.uniform(0.3, 2.0) * sight_m, rng.uniform(0, math.tau)
        if rng.random() > 0.5 + 0.5 * self._skill:  # a head start, while there is everything to learn
            bearing, starts[1, YAW] = starts[0, YAW] + rng.normal(0, 0.6, 2)
        starts[1, [NORTH, EAST]] = distance * math.cos(bearing), distance * math.sin(bearing)
        altitudes = rng.uniform(commands.low_m, commands.high_m) + rng.normal(0, 0.1 * sight_m, 2)
        starts[:, DOWN] = -altitudes.clip(commands.low_m, commands.high_m)
        return starts

    def _reset(self, games: Ints) -> None:
        rng, count = self.rng, len(games)
        disturbed = (rng.random(count) < 0.5) & self._windy
        fuel = np.where(disturbed[:, None], [[disturbances.draw_fuel_scale(rng)] * 2 for _ in games], 1.0)
        winds = disturbed[:, None] * np.array([disturbances.draw_wind(self._aircraft.airframe, rng) for _ in games])
        self.match.reset(games, np.array([self._start() for _ in games]), fuel, winds)
        for side in self.match.sides:
            side.pilot.assignment[games, 0] = 1
        reports = self.match.sides[0].reports
        reports.loss[games] = disturbed * rng.uniform(0, disturbances.TRACK_LOSS, count)
        reports.noise_m[games] = disturbed * rng.uniform(0, disturbances.TRACK_NOISE_M, count)
        reports.delay[games] = disturbed * rng.integers(0, disturbances.TRACK_DELAY_DECISIONS + 1, count)
        self._pool.draw(games, self._skill)
        self.hints[:, FIRST_MOMENT:] = self._pool.identities()
        self._ends[games] = self.match.decisions + EPISODE_S * self._rates.maneuver_hz
