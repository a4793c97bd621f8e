"""Holding a heading, an altitude and a speed on JSBSim."""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.airframe import Record
from onboard.core.geometry import minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    ALTITUDE,
    BETA,
    COMMAND_SIZE,
    DOWN,
    HEADING,
    LOAD,
    PITCH,
    ROLL,
    SPEED,
    Floats,
    Floats32,
    P,
)
from onboard.core.picture import Picture
from onboard.guidance.actions import CHOICES, move_sticks, steer
from onboard.observation.control import command_errors, control_features, observe_control
from onboard.pilot.policies import stick_gain
from onboard.safety.monitor import Monitor
from sitl.airframes import RATE_HZ, Aircraft
from sitl.fleet.jsbsim_fleet import Fleet
from sitl.game.orders import HOLD_S, cruise_state, holding, next_command
from trainer.envs import disturbances
from trainer.envs.base import Env

# The policy is a memoryless feedback law behind a filter, so it can learn at a third of the rate that it flies at.
DECISION_HZ = 20
STICK_LAG_S = 0.12
EPISODE_S = 72
HINTS = 9
_PER_MANEUVER = DECISION_HZ // 5
_FAILURE = -20.0


class Orders(IntEnum):
    """How an episode's commands change."""

    TEST = 0  # as in the control test, in still air
    STEPS = 1  # small steps, anywhere in the envelope
    SWEEPS = 2  # long turns, climbs and changes of speed
    RAMPS = 3  # continuously, as a guidance law gives them
    CHOICES = 4  # from the present state at 5 Hz, as the manoeuvre policy gives them


_ORDER_ODDS = (0.2, 0.3, 0.15, 0.1, 0.25)


class ControlEnv(Env):
    """An episode ends in failure when the safety monitor has to take over. `cost` is κ, the angular acceleration."""

    def __init__(
        self,
        aircraft: Aircraft,
        size: int,
        seed: int,
        probes: int = 0,
        stick_lag_s: float = STICK_LAG_S,
        adaptive_speed: bool = False,
    ) -> None:
        super().__init__(size, HINTS)
        airframe = aircraft.airframe
        self.aircraft, self._airframe = aircraft, airframe.record()
        self.fleet = Fleet(aircraft.jsbsim, size)
        self.observation = np.zeros((size, len(control_features(airframe))), np.float32)
        self.probe[:probes] = True
        self.command, self.surfaces = np.zeros((size, COMMAND_SIZE)), self.fleet.cruise_surfaces()
        self._monitor = Monitor(airframe, size, 1 / RATE_HZ)
        self._picture = Picture.of_teams(size, 1, 0)
        self._gust_mps = disturbances.GUST_SHARE[airframe.size] * airframe.performance.cruise_mps
        self._rows, self._all = np.arange(size), np.ones(size, np.bool_)
        self._orders, self._due, self._ends = np.zeros((3, size), np.int64)
        self._steps, self._ramp, self._wind, self._gust, self._steered = np.zeros((5, size, 3))
        self._roughness, self._delay = np.zeros((2, size, 1))
        self._noise = np.zeros_like(self.fleet.state)
        self._gain, self._adaptive_speed = stick_gain(stick_lag_s, 1 / DECISION_HZ), adaptive_speed
        self.restart(seed)

    def _begin(self) -> None:
        self._tick = 0
        for row in range(self.size):
            self._reset(row)
        first = self.probe.sum() + 1
        self._ends[first:] = self.rng.integers(1, self._ends[first:])  # so that they do not end together
        self._observe()

    def step(self, actions: NDArray[Any]) -> None:
        state, before, sticks = self.fleet.state, self.fleet.state.copy(), self.surfaces.copy()
        move_sticks(self._rows, actions, self._gain, self.surfaces)
        self.fleet.everyone.step(self.surfaces + self._delay * (sticks - self.surfaces), RATE_HZ // DECISION_HZ)
        _score(self._airframe, before, state, self.command, self._adaptive_speed, self.reward, self.cost)
        self._tick += 1
        if self._tick % _PER_MANEUVER == 0:
            self._judge()
        elif self._tick % _PER_MANEUVER == 1:
            self._renew()
        self._observe()

    def _judge(self) -> None:
        self._monitor.look_ahead(self.fleet.state, self._picture, self.command, self._all)
        np.logical_or(self._monitor.mode, self.fleet.broken, self.terminated)
        np.greater(self._ends <= self._tick, self.terminated, self.truncated)
        np.less_equal(self._due, self._tick, self.boundary)
        self.reward[self.terminated] = _FAILURE

    def _renew(self) -> None:
        """New episodes, commands and gusts."""
        state = self.fleet.state
        for row in (self.terminated | self.truncated | self.boundary).nonzero()[0].tolist():
            if self.probe[row] and self.boundary[row]:
                errors = np.abs(command_errors(state[row], self.command[row])) * (180 / math.pi, 1, 1)
                for name, error in zip(("heading_err_deg", "altitude_err_m", "speed_err_mps"), errors, strict=True):
                    self.records[name].append(error)
            if self.terminated[row] or self.truncated[row]:
                self.records["failure"].append(self.terminated[row])
                self._reset(row)
            else:
                self._order(row)
            self.terminated[row] = self.truncated[row] = self.boundary[row] = False
        steer(self._airframe, state, self._rows, self._steps, self._steered)
        np.copyto(self.command, self._steered, where=(self._orders == Orders.CHOICES.value)[:, None])
        if self._tick % DECISION_HZ == 1:
            self._gust += 0.5 * (self._roughness * self.rng.normal(0, self._gust_mps, self._gust.shape) - self._gust)
            for row in np.flatnonzero(self._roughness).tolist():
                self.fleet.set_wind(row, self._wind[row] + self._gust[row])

    def _observe(self) -> None:
        state = self.fleet.state
        seen = state + self._noise * self.rng.standard_normal(state.shape)
        _drift(self._airframe, state, self._ramp, self.command, self.hints)
        observe_control(self._airframe, self._rows, seen, self.command, self.surfaces, self.observation)

    def _order(self, row: int) -> None:
        rng, limits, command = self.rng, self._airframe, self.command[row]
        step = np.array([limits.heading_step_rad, limits.altitude_step_m, limits.speed_step_mps])
        draw = rng.uniform(-1, 1, 3)
        match self._orders[row]:
            case Orders.TEST:
                command[:], hold_s = next_command(self.aircraft, command, rng), float(HOLD_S)
            case Orders.STEPS:
                command += draw * step * (1.0, 1.0, 0.6)
                hold_s = rng.uniform(0.6, 1.3) * HOLD_S
            case Orders.SWEEPS:
                command[:] = holding(self.fleet.state[row]) + draw * step * (5.0, 4.0, 1.5) * (rng.random(3) < 0.7)
                hold_s = rng.uniform(0.5, 2.0) * HOLD_S
            case Orders.RAMPS:
                self._ramp[row] = draw * step / (6.0, 8.0, 30.0) / DECISION_HZ
                hold_s = rng.uniform(0.3, 1.0) * HOLD_S
            case _:
                self._steps[row] = np.where(rng.random(3) < 0.6, rng.choice(CHOICES, 3), self._steps[row])
                hold_s = math.exp(rng.uniform(math.log(0.4), math.log(15.0)))
        self._due[row] = self._tick + round(hold_s * DECISION_HZ) - 1
        orders = self._orders[row]
        self.hints[row, 3:] = (
            *(draw * (orders == Orders.RAMPS)),
            orders == Orders.CHOICES,
            *self._roughness[row],
            *self._delay[row],
        )

    def _reset(self, row: int) -> None:
        rng, limits = self.rng, self._airframe
        self._orders[row] = Orders.TEST if self.probe[row] else rng.choice(len(Orders), p=_ORDER_ODDS)
        start = cruise_state(self.aircraft, rng.uniform(0, math.tau))
        disturbed = self._orders[row] != Orders.TEST
        if disturbed:
            start[DOWN] = -rng.uniform(limits.low_m, limits.high_m)
            start[AIRSPEED] = rng.uniform(limits.slow_mps, limits.fast_mps)
            if rng.random() < 0.5:  # as the monitor may hand it back
                start[ROLL], start[PITCH] = rng.normal(0, 0.9), rng.uniform(-0.5, 0.5) * limits.max_pitch_rad
        self._roughness[row], self._delay[row] = rng.random(2) * disturbed
        self._noise[row] = disturbances.SENSOR_NOISE * self._roughness[row]
        self._wind[row] = disturbances.draw_wind(self.aircraft.airframe, rng) * disturbed
        self._gust[row] = self._ramp[row] = self._steps[row] = 0.0
        self.fleet.reset(row, start, disturbances.draw_fuel_scale(rng) if disturbed else 1.0, self._wind[row])
        self._monitor.reset(self._rows[row : row + 1])
        self.surfaces[row] = 0.0, 0.0, 0.0, self.aircraft.jsbsim.cruise_throttle
        self.command[row] = holding(start)
        self._ends[row] = self._tick + EPISODE_S * DECISION_HZ * (4 if self.probe[row] else 1)
        self._order(row)


@kernel
def _drift(limits: Record, state: Floats, ramp: Floats, command: Floats, hints: Floats32) -> None:
    """Move ramping commands on, keep all of them in range, and show the critic the errors beyond one step."""
    steps = (limits.heading_step_rad, limits.altitude_step_m, limits.speed_step_mps)
    for row in range(len(state)):
        command[row, HEADING] += ramp[row, HEADING]
        command[row, ALTITUDE] = min(max(command[row, ALTITUDE] + ramp[row, ALTITUDE], limits.low_m), limits.high_m)
        command[row, SPEED] = min(max(command[row, SPEED] + ramp[row, SPEED], limits.slow_mps), limits.fast_mps)
        for axis, error in enumerate(command_errors(state[row], command[row])):
            hints[row, axis] = math.log1p(abs(error) / steps[axis])


@kernel
def _closeness(error: float) -> float:
    """exp(−(error/scale)²), averaged over scales so that there is a gradient both far out and close in."""
    squared = error * error
    return (math.exp(-squared * 4.0) + math.exp(-squared * 100.0) + math.exp(-squared * 2500.0)) / 3.0


@kernel
def _score(
    limits: Record, before: Floats, after: Floats, command: Floats, adaptive: bool, reward: Floats32, cost: Floats32
) -> None:
    """The geometric mean of the three closenesses, plus the rate of closing, which still pays when one is far off.

    If `adaptive`, the speed's weight grows from nothing to three times the usual as the heading error shrinks.
    """
    steps = (limits.heading_step_rad, limits.altitude_step_m, limits.speed_step_mps)
    closing_s = (3.0, 1.5, 3.0)  # closing one step earns as much as this long on the command
    for row in range(len(after)):
        was, now = command_errors(before[row], command[row]), command_errors(after[row], command[row])
        aligned = math.exp(-((4.0 * now[HEADING] / steps[HEADING]) ** 2))
        weights = (0.5, 0.35, 0.45 * aligned if adaptive else 0.15)
        product, each, closing = 1.0, 0.0, 0.0
        for axis in range(3):
            closeness = _closeness(now[axis] / steps[axis])
            product *= closeness
            each += weights[axis] * closeness
            closing += closing_s[axis] * (abs(was[axis]) - abs(now[axis])) / steps[axis] * DECISION_HZ
        needless_bank = max(0.85 - math.cos(after[row, ROLL]), 0.0) * math.exp(
            -((6.0 * now[HEADING] / steps[HEADING]) ** 2)
        )
        clumsiness = 30.0 * after[row, BETA] ** 2 + needless_bank + 0.25 * min(after[row, LOAD], 0.0) ** 2
        reward[row] = 0.3 + 0.5 * product ** (1.0 / 3.0) + each + closing - clumsiness
        cost[row] = norm(minus(triple(after[row], P), triple(before[row], P))) * DECISION_HZ
