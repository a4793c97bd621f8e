"""A batch of skies, each with one intruder and its followers. Evaluation and training both step this."""

import math
from dataclasses import dataclass

import numpy as np

from onboard.allocation.allocators import make_allocator
from onboard.core.layout import AIRSPEED, DOWN, STATE_SIZE, TIME, YAW, Floats, Ints
from onboard.core.picture import Picture
from onboard.inference.bundle import Bundle
from onboard.pilot.pilot import Pilot
from onboard.pilot.policies import Controller
from onboard.pilot.shadow import Corrections, Shadow
from onboard.safety.fence import Fence
from onboard.shadow.settings import Station
from sitl.bundles import aircraft_of
from sitl.game.reports import Reports
from sitl.scenarios import Wind
from sitl.shadow.intruders import FIXED_WING_SHARE, draw_path
from sitl.shadow.plants import WindyJSBSim, WindyPointMass
from sitl.shadow.score import GAUGE_SIZE, gauge
from sitl.swarm.weather import Weather
from sitl.vehicle.sensors import NOISE

REPORT_DELAY_S = 0.4  # tracks are reported once a second, and arrive this much later


@dataclass(frozen=True)
class Conditions:
    wind_mps: float = 8.0
    turbulence_mps: float = 1.5  # the gusts' standard deviation on each axis
    noise_m: float = 3.0  # of a reported position, on each axis
    loss: float = 0.05  # of reports


class World:
    """`draw` and `start` each sky; then repeat `sense` and `advance`, for at most `seconds` after its start.

    `gauges` holds the truth about each follower, as `sitl.shadow.score` lays it out.
    """

    def __init__(
        self,
        bundle: Bundle,
        policy: Corrections,
        skies: int,
        seconds: float,
        seed: int,
        *,
        fence: Fence | None = None,
        controller: Controller | None = None,
        plant: WindyJSBSim | WindyPointMass | None = None,
    ) -> None:
        airframe, rates, size = bundle.manifest.airframe, bundle.manifest.rates, len(policy.observation)
        self.followers, self.rate_hz, self.decisions = size // skies, rates.maneuver_hz, 0
        picture, allocator = Picture.of_teams(skies, self.followers, 1), make_allocator("nearest", airframe)
        self.pilot = Pilot(bundle, picture, allocator, fence=fence, policy=policy, controller=controller)
        assert isinstance(self.pilot.kind, Shadow)
        self.shadow = self.pilot.kind
        self.plant = plant or WindyJSBSim(aircraft_of(bundle).jsbsim, size, rates.control_hz // self.rate_hz)
        self.paths = np.zeros((skies, round(seconds * self.rate_hz) + 1, TIME))
        self.ages, self.fixed_wing = np.zeros(skies, np.int64), np.zeros(skies, np.bool_)
        self.winds, self.stations = np.zeros((skies, 3)), np.zeros((skies, 2))
        self.gauges, self.air = np.zeros((size, GAUGE_SIZE)), np.zeros((size, 3))  # each follower's wind, with gusts
        self.rng = np.random.default_rng([seed, 2])
        cruise_mps = airframe.performance.cruise_mps
        self._gusts = Weather(Wind(turbulence_mps=1.0), size, cruise_mps, 1 / self.rate_hz, seed)
        self._turbulence, self._noise = np.zeros((skies, 1)), np.array(NOISE)
        self._reports = Reports(skies, self.followers + 1, seed)
        self._heard, self._own = self._reports.latest.copy(), np.zeros((size, STATE_SIZE))
        self._truth, self._before = np.zeros((2, skies, self.followers + 1, TIME))
        self._flying, self._skies = np.ones(self._truth.shape[:2], np.bool_), np.arange(skies)

    def draw(self, sky: int, rng: np.random.Generator, conditions: Conditions, origin: Floats) -> None:
        """A new wind, and a new intruder that begins at the north and east in `origin`."""
        towards = rng.uniform(0, math.tau)
        self.winds[sky] = conditions.wind_mps * math.cos(towards), conditions.wind_mps * math.sin(towards), 0.0
        self.fixed_wing[sky] = fixed_wing = rng.random() < FIXED_WING_SHARE
        draw_path(rng, fixed_wing, origin, self.winds[sky], 1 / self.rate_hz, self.paths[sky])
        self._turbulence[sky], self.ages[sky] = conditions.turbulence_mps, 0
        self._reports.noise_m[sky], self._reports.loss[sky] = conditions.noise_m, conditions.loss

    def start(self, sky: int, station: Station, places: Floats, fuel_scale: float = 1.0) -> None:
        """Each row of `places` has a follower's north, east, down and heading. `begin` must follow."""
        rows, start = sky * self.followers + np.arange(self.followers), np.zeros(STATE_SIZE)
        self.shadow.set_station(rows, station)
        self.stations[sky] = station.standoff_m, station.above_m
        for row, place in zip(rows.tolist(), places, strict=True):
            start[: DOWN + 1], start[YAW], start[AIRSPEED] = place[:-1], place[-1], self.shadow.airframe.cruise_mps
            self.plant.reset(row, start, fuel_scale, self.winds[sky])

    def begin(self, skies: Ints) -> None:
        """The pilots of these skies, which have just been started, know nothing yet."""
        self.pilot.reset(skies)
        self._reports.reset(skies)
        self._heard[skies] = np.nan
        self._gather()
        self._before[skies] = self._truth[skies]
        self._gauge()

    def sense(self) -> None:
        now_s, phase = self.decisions / self.rate_hz, self.decisions % self.rate_hz
        if phase == 0:
            self._reports.update(now_s, self._truth, self._flying, 0)
        arriving = phase == round(REPORT_DELAY_S * self.rate_hz)
        if arriving:
            self._heard[:] = self._reports.latest
        np.multiply(self.rng.standard_normal(out=self._own), self._noise, self._own)
        self._own += self.plant.state
        self.pilot.sense(now_s, self._own, self._heard)
        if arriving:
            self.pilot.allocate()

    def advance(self) -> None:
        self.pilot.decide(self._own)
        sky = self.pilot.picture.sky
        self.air[:] = self.winds[sky] + self._turbulence[sky] * self._gusts.step()
        self.plant.blow(self.air)
        self.plant.fly(self.pilot)
        self.decisions += 1
        self.ages += 1
        self._before[:] = self._truth
        self._gather()
        self._gauge()

    def _gather(self) -> None:
        self._truth[:, :-1] = self.plant.state[:, :TIME].reshape(len(self._truth), -1, TIME)
        self._truth[:, -1] = self.paths[self._skies, self.ages]

    def _gauge(self) -> None:
        edges, airframe = self.pilot.fence.edges, self.shadow.airframe
        gauge(self._before, self._truth, self.fixed_wing, self.stations, edges, airframe, self.gauges)
