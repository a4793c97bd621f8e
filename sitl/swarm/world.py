"""Every vehicle of a scenario, the air that they fly in, and the radio between teammates."""

import contextlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from onboard.core.layout import THROTTLE, Floats
from onboard.inference.bundle import Bundle
from sitl.airframes import RATE_HZ
from sitl.bundles import aircraft_of
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.scenarios import Scenario
from sitl.scenarios.faults import Engage, Kill, ModeChange, Reboot, Split
from sitl.swarm.weather import Weather
from sitl.vehicle.autopilot import MODES, Autopilot
from sitl.vehicle.sensors import Sighting
from sitl.vehicle.vehicle import Vehicle

_FAREWELL_S = 3.0  # for how long a track is reported as gone


class World(ABC):
    """A step is `inject`, `transmit`, the runtimes' ticks, each vehicle's `listen`, and `advance`."""

    def __init__(self, scenario: Scenario, bundle: Bundle, resources: contextlib.ExitStack, starts: Floats) -> None:
        rates, airframe, count = bundle.manifest.rates, bundle.manifest.airframe, scenario.vehicles
        self.steps, self._sighting_steps = 0, RATE_HZ // rates.maneuver_hz
        self.left_s: dict[int, float] = {}  # when each vehicle left the flight
        self.fleet = fleet = Fleet(aircraft_of(bundle).jsbsim, count)
        self._surfaces, self._group = fleet.cruise_surfaces(), fleet.everyone
        self._weather = Weather(scenario.wind, count, airframe.performance.cruise_mps, 1 / RATE_HZ, scenario.seed)
        self.flying: dict[int, Vehicle] = {}
        for row, start in enumerate(starts):
            fleet.reset(row, start, wind_ned_mps=self._weather.steady_ned_mps)
            own = slice(row, row + 1)
            autopilot = Autopilot(row + 1, airframe, fleet.state[own], self._surfaces[own], 1 / RATE_HZ)
            self.flying[row + 1] = resources.enter_context(contextlib.closing(Vehicle(row + 1, scenario, autopilot)))
        self._teams = {system: scenario.team_of(system) for system in self.flying}
        self._splits = [fault for fault in scenario.faults if isinstance(fault, Split)]
        once = [fault for fault in scenario.faults if isinstance(fault, Kill | ModeChange | Engage | Reboot)]
        self._coming = sorted(once, key=lambda fault: fault.start_s)

    @property
    def time_s(self) -> float:
        return self.steps / RATE_HZ

    @abstractmethod
    def over(self) -> bool:
        """Asked when a vehicle has left the flight."""

    @abstractmethod
    def progress(self) -> str:
        """A few words on how things stand."""

    @abstractmethod
    def result(self, folder: Path) -> dict[str, Any]:
        """`outcome`, `vehicles`, `removed` and `min_separation_m` at least. The logs in `folder` are closed."""

    def warm_up(self) -> None:
        """Compile the kernels that a step calls. The start is judged, and the autopilots take up their hold."""
        self._remove(self._judge())
        for vehicle in self.flying.values():
            vehicle.autopilot.move_surfaces(0.0)
        self._surfaces[:] = self.fleet.cruise_surfaces()

    def inject(self) -> list[int]:
        """Bring about the faults that are due, and return the vehicles whose runtimes are to be killed."""
        doomed = []
        while self._coming and self._coming[0].start_s <= self.time_s:
            fault = self._coming.pop(0)
            for system in filter(fault.affects, self.flying):
                vehicle = self.flying[system]
                if isinstance(fault, Kill):
                    doomed.append(system)
                elif isinstance(fault, ModeChange):
                    vehicle.autopilot.switch(MODES[fault.mode], vehicle.autopilot.armed)
                elif isinstance(fault, Engage):
                    vehicle.ask_runtime_to_engage()
                else:
                    vehicle.reboot(self.time_s)
        return doomed

    def transmit(self) -> None:
        time_s, states, throttles = self.time_s, self.fleet.state.tolist(), self._surfaces[:, THROTTLE].tolist()
        sightings: list[Sighting] | None = None
        if self.steps % self._sighting_steps == 0:
            sightings = [(system, states[system - 1]) for system in self.flying]
            sightings += [(system, None) for system, left_s in self.left_s.items() if time_s - left_s < _FAREWELL_S]
        for system, vehicle in self.flying.items():
            vehicle.transmit(time_s, states[system - 1], throttles[system - 1], sightings)

    def advance(self) -> list[int]:
        """Fly one step, and return the vehicles that have just left the flight."""
        time_s = self.time_s
        for system, vehicle in self.flying.items():
            if frames := vehicle.act(time_s):
                self._relay(system, frames)
        if self._weather.gusty:
            for row, wind in enumerate(self._weather.step()):
                self.fleet.set_wind(row, wind)
        self._group.step(self._surfaces)
        self.steps += 1
        return [] if self.steps % self._sighting_steps else self._remove(self._judge())

    def _relay(self, sender: int, frames: list[bytes]) -> None:
        splits = [split for split in self._splits if split.lasts(self.time_s)]
        for system in self._teams[sender]:
            if system != sender and system in self.flying and not any(s.parts(sender, system) for s in splits):
                self.flying[system].forwarded += frames

    @abstractmethod
    def _judge(self) -> list[int]:
        """Called at the start and once a decision. Gives the vehicles that must leave the flight."""

    def _remove(self, leaving: list[int]) -> list[int]:
        for system in leaving:
            del self.flying[system]
            self.left_s[system] = self.time_s
        if leaving:
            self._group = self.fleet.group(np.array(list(self.flying), np.int64) - 1)
        return leaving
