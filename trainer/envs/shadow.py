"""Keeping station on one intruder, over the frozen controller, with the monitor in the command path."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.airframe import Record
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, EAST, NORTH, TIME, V_EAST, V_NORTH, Bools, Floats, Floats32, Ints
from onboard.inference.bundle import Bundle, Manifest
from onboard.pilot.shadow import Corrections
from onboard.shadow.laws import demand_limits
from onboard.shadow.settings import STANDOFF_FLOOR, Station
from onboard.shadow.stations import forward_of, resolve, unit
from sitl.bundles import aircraft_of
from sitl.shadow.plants import LEAST, MOST, USUAL, WindyJSBSim, WindyPointMass
from sitl.shadow.score import ERROR, FLOOR, ON_STATION_M, PARTS, SEPARATION
from sitl.shadow.world import Conditions, World
from trainer.envs import disturbances
from trainer.envs.base import Env

EPISODE_S = 120
SETTLED_S = 15  # after this, the start no longer shows in the error
_FORESIGHT_S = (1, 2, 4, 7, 11)  # the critic is shown what the intruder is about to do
HINTS = 4 + 2 * len(_FORESIGHT_S)
_FAILURE, _RECOVERY, _ROUGHNESS = -300.0, 2.0, 0.3


class ShadowEnv(Env):
    """On JSBSim; or on the point mass. `manifest` stands in for the bundle's own.

    A share `varied` of the episodes have another stand-off, other weather and other tracks than the shadow test has,
    and on the point mass another autopilot. Losing the separation ends an episode in failure.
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
        super().__init__(size, HINTS)
        self._bundle, self._varied, self._usual = replace(bundle, manifest=manifest), varied, Conditions()
        self._rate_hz = rate_hz = manifest.rates.maneuver_hz
        self._plant = (
            WindyPointMass(aircraft_of(bundle), size, 1 / rate_hz)
            if point_mass
            else WindyJSBSim(aircraft_of(bundle).jsbsim, size, manifest.rates.control_hz // rate_hz)
        )
        self._policy = Corrections(self._bundle, size)
        self.observation = self._policy.observation
        self._ends, self._foresight = np.zeros(size, np.int64), rate_hz * np.array(_FORESIGHT_S)
        self.restart(seed)

    def _begin(self) -> None:
        seconds, seed = EPISODE_S + _FORESIGHT_S[-1], int(self.rng.integers(1 << 32))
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
        _reward(world.shadow.airframe, gauges, mode, before, world.shadow.demand, self.reward)
        if len(self._done):
            self._reset(self._done)
        np.logical_or((gauges[:, SEPARATION] < 0) | (gauges[:, FLOOR] < 0), self._plant.broken, self.terminated)
        np.greater(self._ends <= world.ages, self.terminated, self.truncated)
        self.reward[self.terminated] = _FAILURE
        self._done = np.flatnonzero(self.terminated | self.truncated)
        self.records["failure"] += self.terminated[self._done].tolist()
        if world.decisions % self._rate_hz == 0 and len(errors := gauges[self.settled(), ERROR]):
            self.records["squared_error_m2"].append(float(np.mean(errors**2)))
            self.records["on_station"].append(float(np.mean(errors <= ON_STATION_M)))
        self._sense()

    def settled(self) -> Bools:
        return self.world.ages > SETTLED_S * self._rate_hz

    def _sense(self) -> None:
        world = self.world
        world.sense()
        truth = (world.paths, world.ages, world.fixed_wing, world.stations, self._plant.state, world.gauges)
        _hint(*truth, self._foresight, 1 / self._rate_hz, self.hints)

    def _reset(self, skies: Ints) -> None:
        """Most followers begin near the station, since the way there is the classical follower's to fly."""
        rng, world, limits = self.rng, self.world, self.world.shadow.airframe
        for sky in skies.tolist():
            varied = rng.random() < self._varied
            conditions, station = self._draw() if varied else (self._usual, Station())
            if isinstance(self._plant, WindyPointMass):
                self._plant.manners[sky] = rng.uniform(LEAST, MOST) if varied else USUAL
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
        return conditions, Station(floor_m * 4**far, floor_m * high)


@kernel
def _reward(airframe: Record, gauges: Floats, modes: Ints, before: Floats, demand: Floats, reward: Floats32) -> None:
    """The squared error, eased far out; the error itself, which still pays close in; and how the demand jumps."""
    turn_rps, climb_mps = demand_limits(airframe)
    for row in range(len(reward)):
        error, roughness = gauges[row, ERROR] / ON_STATION_M, 0.0
        for axis, scale in enumerate((turn_rps, 2 * climb_mps, 2 * (airframe.fast_mps - airframe.slow_mps))):
            roughness += ((demand[row, axis] - before[row, axis]) / scale) ** 2
        cost = 2.0 * error**2 / (1.0 + error / 4) + 0.3 * error + _ROUGHNESS * roughness
        reward[row] = -cost - (_RECOVERY if modes[row] else 0.0)


@kernel
def _hint(
    paths: Floats,
    ages: Ints,
    fixed_wing: Bools,
    stations: Floats,
    own: Floats,
    gauges: Floats,
    foresight: Ints,
    dt: float,
    hints: Floats32,
) -> None:
    """The true error, and how far the station is about to stray from where the intruder's velocity would take it."""
    for sky, age in enumerate(ages):
        now, hint = paths[sky, age, :TIME], hints[sky]
        forward, behind_m = forward_of(fixed_wing[sky], own[sky], now), stations[sky, 0] * fixed_wing[sky]
        hint[0] = fixed_wing[sky]
        for axis in range(3):
            hint[1 + axis] = math.asinh(gauges[sky, PARTS + axis] / ON_STATION_M * 2)
        for k, steps in enumerate(foresight):
            later = paths[sky, age + steps]
            course = unit(later[V_NORTH], later[V_EAST])
            north = later[NORTH] - now[NORTH] - steps * dt * now[V_NORTH] - behind_m * (course[0] - forward[0])
            east = later[EAST] - now[EAST] - steps * dt * now[V_EAST] - behind_m * (course[1] - forward[1])
            scale = 1.0 / (ON_STATION_M * 0.3 * math.sqrt(steps * dt + 1.0))
            hint[4 + 2 * k], hint[5 + 2 * k] = resolve(north * scale, east * scale, forward)
