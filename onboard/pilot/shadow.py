"""The shadow bundle: a classical follower steers for the station, and near it a policy corrects that follower."""

import math
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from onboard.core.airframe import Record
from onboard.core.errors import UserError
from onboard.core.geometry import Vector, air_heading, clamp, norm, triple, wrap
from onboard.core.jit import kernel
from onboard.core.layout import AIRSPEED, ALTITUDE, COMMAND_SIZE, DOWN, HEADING, SPEED, Bools, Floats, Floats32, Ints
from onboard.inference.bundle import Bundle, Manifest
from onboard.observation.features import Feature
from onboard.observation.shadow import EARLY_INPUTS, REACH_S, observe_shadow, shadow_features
from onboard.pilot.kind import Kind
from onboard.pilot.policies import Maneuver, maneuver_graph
from onboard.safety.escape import LEVEL, escape_slope
from onboard.safety.events import escaping
from onboard.safety.fence import Fence
from onboard.shadow.laws import classical_demand, demand_limits, within_reach
from onboard.shadow.modes import Mode
from onboard.shadow.plan import (
    DETOUR_SIDE,
    DISTANCE,
    HOME,
    ORDERS_SIZE,
    PLAN_SIZE,
    STATION_ALTITUDE,
    UNPLANNED,
    following,
    update_plans,
)
from onboard.shadow.settings import STANDOFF_FLOOR, TRAINED_FLOORS, Shadowing, Station
from onboard.shadow.stations import station_error

if TYPE_CHECKING:
    from onboard.pilot.pilot import Pilot

_FADE = 1 / 3  # the last share of its reach, over which the policy's say falls to nothing
_WIDEST_RAD = 2.5  # a heading much further round could be taken for a turn the other way


def shadowing_of(manifest: Manifest, source: Path | str = "this") -> Shadowing:
    if manifest.shadow is None:
        raise UserError(f"{source} is not a shadow bundle: `skyherd train shadow` makes one")
    return manifest.shadow


class Corrections:
    """Corrections that are written outside the pilot. Left at zero, they make the classical follower."""

    task = "shadow"

    def __init__(self, bundle: Bundle, size: int) -> None:
        self.observation = np.zeros((size, len(Shadow.features(bundle.manifest))), np.float32)
        self.action = np.zeros((size, COMMAND_SIZE), np.float32)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        steps[:] = self.action


class LearnedCorrections(Corrections):
    def __init__(self, bundle: Bundle, size: int) -> None:
        graph = maneuver_graph(bundle, self.task)
        if graph.outputs != {"action": COMMAND_SIZE}:
            raise UserError(f"{bundle.path}: a shadow policy gives an `action` of {COMMAND_SIZE} corrections")
        self._binding = graph.bind(size)
        self.observation, self.action = self._binding.buffers["observation"], self._binding.buffers["action"]

    def decide(self, fresh: Bools, steps: Floats) -> None:
        self._binding.run()
        super().decide(fresh, steps)


class Shadow(Kind):
    """After a decision, `demand` holds each aircraft's turn rate, climb rate and airspeed.

    A driver may replace `berths`, which `onboard.shadow.berths` makes, and recall an aircraft by writing its `homes`.
    """

    mode_names = tuple(mode.name for mode in Mode)

    def __init__(self, manifest: Manifest, size: int) -> None:
        super().__init__(manifest, size)
        shadowing = shadowing_of(manifest)
        self._limits, self.shadowing, self._dt = manifest.airframe, shadowing.record(), 1 / manifest.rates.maneuver_hz
        self.modes, self.demand = np.full(size, UNPLANNED), np.zeros((size, COMMAND_SIZE))
        self.plans, self._classical = np.zeros((size, PLAN_SIZE)), np.zeros((size, COMMAND_SIZE))
        self._orders, self.berths = np.full((size, ORDERS_SIZE), np.nan), Fence().edges
        self.homes = self._orders[:, HOME:]
        self.set_station(np.arange(size), shadowing.station)

    @staticmethod
    def features(manifest: Manifest) -> list[Feature]:
        early = manifest.maneuver is not None and len(manifest.maneuver.features) == EARLY_INPUTS
        return shadow_features(manifest.airframe)[: EARLY_INPUTS if early else None]

    @staticmethod
    def learned(bundle: Bundle, size: int) -> Maneuver:
        """Or the classical follower, where the manifest chooses that."""
        chosen = shadowing_of(bundle.manifest, bundle.path).follower
        return (LearnedCorrections if chosen == "learned" else Corrections)(bundle, size)

    def set_station(self, rows: Ints, station: Station) -> None:
        """Refuses one that is below the floor."""
        station.check(self._limits)
        self._orders[rows, :HOME] = station.standoff_m, station.above_m

    def reset(self, rows: Ints) -> None:
        self.modes[rows], self.plans[rows], self.demand[rows] = UNPLANNED, 0.0, (0.0, 0.0, self.airframe.cruise_mps)

    def mode(self, row: int) -> int:
        return max(self.modes.item(row), Mode.WAIT.value)

    def observe(self, pilot: "Pilot", own: Floats) -> None:
        given = (*pilot.picture, pilot.assignment, pilot.followed, pilot.fresh, pilot.fence.edges, self.berths)
        update_plans(own, *given, self._orders, self.airframe, self._dt, self.modes, self.plans)
        plans = (self.shadowing, self.airframe, own, self.modes, self.plans)
        _observe(*plans, self.demand, self._classical, pilot.policy.observation)

    def steer(self, pilot: "Pilot", own: Floats) -> None:
        plans = (self.shadowing, self.airframe, own, self.modes, self.plans)
        _steer(*plans, self._classical, pilot.steps, self.demand, pilot.command)

    def for_autopilot(self, pilot: "Pilot", own: Floats, row: int) -> Vector:
        """The demand of whoever the monitor lets fly: the follower, the classical one at a fault, or an escape."""
        mode, recovery = pilot.monitor.mode.item(row), pilot.monitor.recovery[row]
        return permitted(own[row], mode, recovery, self.demand[row], self._classical[row], self.airframe)


@kernel
def permitted(own: Floats, mode: int, recovery: Floats, demand: Floats, classical: Floats, airframe: Record) -> Vector:
    if not escaping(mode):
        return triple(classical if mode else demand, HEADING)
    turn, climb, stall_mps = recovery[1], recovery[2], float(airframe.stall_mps)
    slope = escape_slope(int(LEVEL + turn + 3 * climb), -own[DOWN], own[AIRSPEED], stall_mps, airframe)
    return within_reach(
        (turn * demand_limits(airframe)[0], slope * own[AIRSPEED], float(airframe.cruise_mps)), airframe
    )


@kernel
def _observe(
    shadowing: Record,
    airframe: Record,
    own: Floats,
    modes: Ints,
    plans: Floats,
    last: Floats,
    classical: Floats,
    observation: Floats32,
) -> None:
    for row, mode in enumerate(modes):
        trailing = mode == Mode.TRAIL.value
        for axis, value in enumerate(classical_demand(trailing, own[row], plans[row], shadowing, airframe)):
            classical[row, axis] = value
        observe_shadow(airframe, trailing, own[row], plans[row], classical[row], last[row], observation[row])


@kernel
def say_of(mode: int, own: Floats, plan: Floats, airframe: Record) -> float:
    """The share of the policy's corrections that is flown: all near a station, and none on the way there."""
    untrained = plan[DISTANCE] > TRAINED_FLOORS * STANDOFF_FLOOR * airframe.min_separation_m
    if untrained or not following(mode) or plan[DETOUR_SIDE]:
        return 0.0
    error = station_error(mode == Mode.TRAIL.value, own, plan, plan[DISTANCE], plan[STATION_ALTITUDE])
    return clamp((1.0 - norm(error) / (REACH_S * airframe.cruise_mps)) / _FADE, 0.0, 1.0)


@kernel
def corrected(classical: Vector, corrections: Vector, say: float, airframe: Record) -> Vector:
    (turn, climb, speed), (turn_rps, climb_mps) = classical, demand_limits(airframe)
    if say > 0.0:
        turn += say * turn_rps * clamp(corrections[HEADING], -1.0, 1.0)
        climb += say * climb_mps * clamp(corrections[ALTITUDE], -1.0, 1.0)
        speed += say * (airframe.fast_mps - airframe.slow_mps) * clamp(corrections[SPEED], -1.0, 1.0)
    return within_reach((turn, climb, speed), airframe)


@kernel
def _steer(
    shadowing: Record,
    airframe: Record,
    own: Floats,
    modes: Ints,
    plans: Floats,
    classical: Floats,
    corrections: Floats,
    demands: Floats,
    command: Floats,
) -> None:
    """A correction that is NaN gives a command of NaN, for the monitor to see."""
    for row, mode in enumerate(modes):
        state, say = own[row], say_of(mode, own[row], plans[row], airframe)
        turn, climb, speed = corrected(
            triple(classical[row], HEADING), triple(corrections[row], HEADING), say, airframe
        )
        if math.isfinite(turn + climb + speed):
            demands[row, HEADING], demands[row, ALTITUDE], demands[row, SPEED] = turn, climb, speed
        command[row, HEADING] = wrap(air_heading(state) + clamp(turn / shadowing.turn_per_s, -_WIDEST_RAD, _WIDEST_RAD))
        command[row, ALTITUDE] = clamp(climb / shadowing.climb_per_s - state[DOWN], airframe.low_m, airframe.high_m)
        command[row, SPEED] = speed
