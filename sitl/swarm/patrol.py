"""The world of a shadow scenario: our team, visitors that are heard once a second, and a scripted operator."""

import contextlib
import math
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import closest_approach, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import DOWN, EAST, NORTH, TIME, Floats
from onboard.inference.bundle import Bundle
from onboard.link.frames import Encoder
from onboard.link.messages import AUTOPILOT, COMMAND_LONG, COMPANION, mavlink
from onboard.log.folders import log_files
from onboard.log.reader import FlightLog
from onboard.log.schemas import DECISION_TOPIC
from onboard.operator.client import COMPONENT, SYSTEM
from onboard.operator.protocol import command_for
from onboard.runtime.shadow_agent import flown_as
from onboard.safety.fence import Fence
from onboard.shadow.stations import place, station_error
from sitl.bundles import aircraft_of
from sitl.game.orders import cruise_state
from sitl.game.reports import VELOCITY_NOISE_PER_S
from sitl.scenarios import Scenario
from sitl.scenarios.visitors import track_named
from sitl.shadow.broadcasts import reports
from sitl.shadow.routes import Route
from sitl.shadow.score import ON_STATION_M
from sitl.shadow.world import REPORT_DELAY_S, Conditions
from sitl.swarm.world import World

BERTH_HEIGHT_M = 150.0  # a berth is scored against traffic that is less than this far above or below

_ROW, _SPACING_S, _LEVELS = 4, 12.0, 4  # the team starts in rows, this long apart at cruise speed, and stacked


class Patrol(World):
    """The score is taken from the truth. Only what was followed comes from the logs."""

    def __init__(self, scenario: Scenario, bundle: Bundle, resources: contextlib.ExitStack, fence: Fence) -> None:
        aircraft, ours, visitors = aircraft_of(bundle), scenario.ours.size, scenario.visitors
        self._scenario, self._fence, self._airframe = scenario, fence, aircraft.airframe.record()
        self._station, self._rate_hz = flown_as(bundle, scenario.shadow).station, bundle.manifest.rates.maneuver_hz
        starts, spacing_m = np.tile(cruise_state(aircraft, math.pi), (ours, 1)), _SPACING_S * self._airframe.cruise_mps
        rows, columns = np.divmod(np.arange(ours), _ROW)
        starts[:, NORTH], starts[:, EAST] = -spacing_m * rows, spacing_m * (columns - (min(ours, _ROW) - 1) / 2)
        starts[:, DOWN] += self._airframe.altitude_step_m * (np.arange(ours) % _LEVELS - 1)
        super().__init__(scenario, bundle, resources, starts)
        wind = complex(*self._weather.steady_ned_mps[:DOWN])
        self._routes, self._rng = [Route(each, wind) for each in visitors], np.random.default_rng([scenario.seed, 4])
        self._frame = LocalFrame(scenario.origin.lat_deg, scenario.origin.lon_deg)
        self._radios = [
            Encoder(each.track, AUTOPILOT) if each.source == "mavlink" else Encoder(SYSTEM, mavlink.MAV_COMP_ID_ADSB)
            for each in visitors
        ]
        self._on_the_way: deque[tuple[float, list[bytes]]] = deque()
        self._operator, self._acts = Encoder(SYSTEM, COMPONENT), deque(sorted(scenario.operator, key=lambda a: a.at_s))
        self._truth = np.full((ours + len(visitors), TIME), np.nan)  # ours first; NaN while one is not in the air
        self._nearest_m, self._on_station = np.full(len(self._truth), np.inf), np.zeros(len(visitors), np.int64)
        self._fence_m = self._lowest_m = self._berth_m = math.inf
        self._judged = 0

    def inject(self) -> list[int]:
        time_s = self.time_s
        while self._on_the_way and self._on_the_way[0][0] <= time_s:
            frames = self._on_the_way.popleft()[1]
            for vehicle in self.flying.values():
                vehicle.forwarded += frames
        while self._acts and self._acts[0].at_s <= time_s:
            act = self._acts.popleft()
            command, first = command_for(act.action, track_named(self._scenario.visitors, act.visitor))
            for system, vehicle in self.flying.items():
                if act.vehicles is None or system in act.vehicles:
                    order = COMMAND_LONG(first, act.seconds or 0, command, system, COMPANION)
                    vehicle.forwarded += self._operator.encode([order])
        return super().inject()

    def over(self) -> bool:
        return not self.flying

    def progress(self) -> str:
        return f"{np.isfinite(self._truth[self._scenario.ours.size :, NORTH]).sum()} visitors in the air"

    def result(self, folder: Path) -> dict[str, Any]:
        scenario, ours, airframe = self._scenario, self._scenario.ours.size, self._airframe
        files = [log_files(folder, system)[1] for system in range(1, ours + 1)]
        logs = [FlightLog(file) for file in files if file.is_file() and file.stat().st_size]
        followed = np.concatenate([[], *(log.table(DECISION_TOPIC)["followed"] for log in logs)])
        spare_m = {
            "separation": self._nearest_m.min() - airframe.min_separation_m,
            "fence": self._fence_m,
            "floor": self._lowest_m - airframe.floor_m,
            "berth": self._berth_m - scenario.shadow.berth_m,
        }
        violations = [name for name, metres in spare_m.items() if metres < 0] + ["crash"] * bool(self.left_s)
        return {
            "outcome": "violation" if violations else "clear",
            "violations": violations,
            "vehicles": ours,
            "removed": [{"vehicle": system, "fate": "crashed", "time_s": at_s} for system, at_s in self.left_s.items()],
            "min_separation_m": float(self._nearest_m.min()),
            "min_fence_m": self._fence_m,
            "min_berth_m": self._berth_m,
            "visitors": [
                {
                    **{key: getattr(each, key) for key in ("name", "track", "kind", "category", "source")},
                    "followed_s": float((followed == each.track).sum() / self._rate_hz),
                    "on_station_s": float(self._on_station[number] / self._rate_hz),
                    "nearest_m": float(self._nearest_m[ours + number]),
                }
                for number, each in enumerate(scenario.visitors)
            ],
        }

    def _judge(self) -> list[int]:
        ours, before = self._scenario.ours.size, self._truth.copy()
        crashed = [s for s in self.flying if self.fleet.broken[s - 1] or self.fleet.state[s - 1, DOWN] > 0]
        self._truth[:ours] = np.nan
        for system in self.flying:
            own = self._truth[system - 1] = self.fleet.state[system - 1, :TIME]
            self._fence_m = min(self._fence_m, self._fence.clearance_m(own[NORTH], own[EAST]))
            self._lowest_m = min(self._lowest_m, -own[DOWN].item())
        for number, (visitor, route) in enumerate(zip(self._scenario.visitors, self._routes, strict=True)):
            motion = route.step(1 / self._rate_hz) if self.time_s >= visitor.start_s else None
            self._truth[ours + number] = motion or np.nan
            if motion:
                self._score(number, self._truth[ours + number])
                if (self._judged + number) % self._rate_hz == 0:
                    self._report(number, self._truth[ours + number])
        _nearest(before, self._truth, ours, self._nearest_m)
        self._judged += 1
        return crashed

    def _score(self, number: int, track: Floats) -> None:
        visitor, team = self._scenario.visitors[number], self._truth[[system - 1 for system in self.flying]]
        if visitor.category != "uav":
            offsets = (team - track)[abs(team[:, DOWN] - track[DOWN]) < BERTH_HEIGHT_M]
            self._berth_m = float(np.hypot(offsets[:, NORTH], offsets[:, EAST]).min(initial=self._berth_m))
        station = place(0, track, self._station.standoff_m, self._station.above_m, self._airframe)
        errors = (norm(station_error(visitor.kind == "fixed_wing", own, track, *station)) for own in team)
        self._on_station[number] += any(error <= ON_STATION_M for error in errors)

    def _report(self, number: int, track: Floats) -> None:
        """With the noise, loss and delay of the shadow test."""
        usual = Conditions()
        noisy = self._rng.normal(track, usual.noise_m * np.repeat([1.0, VELOCITY_NOISE_PER_S], 3))
        if self._rng.random() >= usual.loss:
            messages = reports(self._scenario.visitors[number], noisy.tolist(), self.time_s, self._frame)
            self._on_the_way.append((self.time_s + REPORT_DELAY_S, self._radios[number].encode(messages)))


@kernel
def _nearest(before: Floats, now: Floats, ours: int, nearest_m: Floats) -> None:
    """Lower each aircraft's least distance from another of ours, by what happened between two steps."""
    for own in range(ours):
        for other in range(own + 1, len(now)):
            was = minus(triple(before[other], NORTH), triple(before[own], NORTH))
            distance_m = closest_approach(was, minus(triple(now[other], NORTH), triple(now[own], NORTH)))
            if distance_m < nearest_m[other]:
                nearest_m[other] = distance_m
