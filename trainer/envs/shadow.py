"""Keeping station on one intruder, over the frozen controller, with the monitor in the command path."""

import math
from dataclasses import replace
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from onboard.core.airframe import Record
from onboard.core.geometry import triple
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, V_EAST, V_NORTH, Bools, Floats, Floats32, Ints
from onboard.inference.bundle import Bundle, Manifest
from onboard.observation.shadow import REACH_S
from onboard.pilot.shadow import Corrections
from onboard.shadow.settings import STANDOFF_FLOOR, TRAINED_FLOORS, Station
from sitl.bundles import aircraft_of
from sitl.shadow.plants import LEAST, MOST, USUAL, WindyJSBSim, WindyPointMass
from sitl.shadow.score import ERROR, FLOOR, ON_STATION_M, SEPARATION
from sitl.shadow.world import Conditions, World
from trainer.envs import disturbances
from trainer.envs.base import Env
from trainer.shadow import tape
from trainer.shadow.costs import roughness_cost, station_cost

EPISODE_S = 120
_SPARE_S = 11  # of each path, beyond its episode
SETTLED_S = 15  # after this, the start no longer shows in the error
_FAILURE, _RECOVERY = -300.0, 2.0
_UNSETTLED = 0.1  # what the error counts for until then
_VARIED = 0.5  # and in a varied episode; less at a long stand-off, whose swings no aircraft can match
_FAR_SHARE = 0.3  # of the varied episodes begin anywhere round the intruder, pointing anywhere


class ShadowEnv(Env):
    """On JSBSim; or on the point mass. `manifest` stands in for the bundle's own.

    A share `varied` of the episodes have another stand-off, other weather and other tracks than the shadow test has.
    If any do, each point mass also has another autopilot. Losing the separation ends an episode in failure.
    The hints are a row of `trainer.shadow.tape`.
    """

    def __init__(
        self,
        bundle: Bundle,
        manifest: Manifest,
        size: int,
        seed: int,
        point_mass: bool = False,
        varied: float = 0.4,
    ) -> None:
        super().__init__(size, tape.SIZE)
        manifest = msgspec.structs.replace(manifest, maneuver=None)  # whose inputs may be fewer than today's
        self._bundle, self._varied, self._usual = replace(bundle, manifest=manifest), varied, Conditions()
        self._rate_hz = rate_hz = manifest.rates.maneuver_hz
        self._plant = (
            WindyPointMass(aircraft_of(bundle), size, 1 / rate_hz)
            if point_mass
            else WindyJSBSim(aircraft_of(bundle).jsbsim, size, manifest.rates.control_hz // rate_hz)
        )
        self._policy = Corrections(self._bundle, size)
        self.observation = self._policy.observation
        self._ends, self._importance = np.zeros(size, np.int64), np.ones(size)
        self._manners = self._plant.manners if isinstance(self._plant, WindyPointMass) else np.tile(USUAL, (size, 1))
        self.restart(seed)

    def _begin(self) -> None:
        seconds, seed = EPISODE_S + _SPARE_S, int(self.rng.integers(1 << 32))
        self.world = World(self._bundle, self._policy, self.size, seconds, seed, plant=self._plant)
        self._reset(np.arange(self.size))
        self._ends[1:] = self.rng.integers(1, self._ends[1:])  # so that they do not end together
        self._done = np.arange(0)
        self._sense()

    def step(self, actions: NDArray[Any]) -> None:
        world = self.world
        self._policy.action[:], before = actions, world.shadow.demand.copy()
        world.advance()
        gauges, mode = world.gauges, world.pilot.monitor.mode
        _reward(world.shadow.airframe, gauges, mode, before, world.shadow.demand, self._weights(), self.reward)
        if len(self._done):
            self._reset(self._done)
        np.logical_or((gauges[:, SEPARATION] < 0) | (gauges[:, FLOOR] < 0), self._plant.broken, self.terminated)
        np.greater(self._ends <= world.ages, self.terminated, self.truncated)
        self.reward[self.terminated] = _FAILURE
        self._done = np.flatnonzero(self.terminated | self.truncated)
        self.records["failure"] += self.terminated[self._done].tolist()
        usual = self._importance == 1.0
        if world.decisions % self._rate_hz == 0 and len(errors := gauges[self.settled() & usual, ERROR]):
            self.records["squared_error_m2"].append(float(np.mean(errors**2)))
            self.records["on_station"].append(float(np.mean(errors <= ON_STATION_M)))
        self._sense()

    def settled(self) -> Bools:
        return self.world.ages > SETTLED_S * self._rate_hz

    def _sense(self) -> None:
        world = self.world
        world.sense()
        tape.write(world, self._manners, self._weights(), self.hints)

    def _weights(self) -> Floats:
        return self._importance * np.where(self.settled(), 1.0, _UNSETTLED)

    def _reset(self, skies: Ints) -> None:
        """Most followers begin near the station, since the way there is the classical follower's to fly."""
        rng, world, limits = self.rng, self.world, self.world.shadow.airframe
        for sky in skies.tolist():
            varied = rng.random() < self._varied
            conditions, station = self._draw() if varied else (self._usual, Station())
            self._importance[sky] = (
                _VARIED * min(Station().standoff_m / station.standoff_m, 1.0) ** 3 if varied else 1.0
            )
            if self._varied and isinstance(self._plant, WindyPointMass):
                self._plant.manners[sky] = rng.uniform(LEAST, MOST)
            world.draw(sky, rng, conditions, np.zeros(2))
            intruder, scatter = world.paths[sky, 0], 1.0 if rng.random() < 0.2 else 0.2
            heading = math.atan2(intruder[V_EAST], intruder[V_NORTH])
            bearing, spread = heading + math.pi, scatter * rng.normal(size=4)
            if not world.fixed_wing[sky]:
                bearing = rng.uniform(0, math.tau)
                heading = bearing + math.pi / 2
            range_m = max(station.standoff_m * (1 + 0.3 * spread[0]), STANDOFF_FLOOR * limits.min_separation_m)
            bearing += 0.4 * spread[1]
            down_m = intruder[DOWN] - station.above_m + 0.5 * limits.altitude_step_m * spread[2]
            place = (range_m * math.cos(bearing), range_m * math.sin(bearing), down_m, heading + 0.7 * spread[3])
            if varied and rng.random() < _FAR_SHARE:
                bearing, heading = rng.uniform(0, math.tau, 2)
                range_m = station.standoff_m + REACH_S * limits.cruise_mps * rng.random()
                place = (range_m * math.cos(bearing), range_m * math.sin(bearing), down_m, heading)
            world.start(sky, station, np.array([place]), disturbances.draw_fuel_scale(rng))
        world.begin(skies)
        self._ends[skies] = EPISODE_S * self._rate_hz

    def _draw(self) -> tuple[Conditions, Station]:
        usual, floor_m = self._usual, STANDOFF_FLOOR * self.world.shadow.airframe.min_separation_m
        wind, gusts, noise, loss, far, high = self.rng.random(6).tolist()
        conditions = Conditions(
            1.4 * wind * usual.wind_mps,
            1.5 * gusts * usual.turbulence_mps,
            2 * noise * usual.noise_m,
            4 * loss * usual.loss,
        )
        return conditions, Station(floor_m * TRAINED_FLOORS**far, floor_m * high)


@kernel
def _reward(
    airframe: Record, gauges: Floats, modes: Ints, before: Floats, demand: Floats, weights: Floats, reward: Floats32
) -> None:
    for row in range(len(reward)):
        cost = station_cost(gauges[row, ERROR], gauges[row, SEPARATION], weights[row], airframe)
        cost += roughness_cost(triple(before[row], 0), triple(demand[row], 0), airframe)
        reward[row] = -cost - (_RECOVERY if modes[row] else 0.0)
