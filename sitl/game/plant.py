"""What carries a pilot's aircraft from one decision to the next."""

from typing import Protocol

import numpy as np

from onboard.core.layout import Bools, Floats
from onboard.pilot.pilot import Pilot
from sitl.airframes import Model
from sitl.fleet.jsbsim_fleet import Fleet, Group

GROUP_SIZE = 24


class Plant(Protocol):
    state: Floats
    broken: Bools

    def reset(self, row: int, start: Floats, fuel_scale: float = 1.0, wind_ned_mps: Floats | None = None) -> None: ...

    def fly(self, pilot: Pilot) -> None:
        """Move the pilot's active aircraft on by one manoeuvre period."""


class JSBSimPlant(Fleet):
    """The truth: the pilot's controller and monitor move the sticks at every physics step.

    `loss` is the share of telemetry and of stick messages that go missing. With `measure`, κ is summed.
    """

    def __init__(
        self, model: Model, size: int, ticks: int, *, measure: bool = False, loss: float = 0.0, seed: int = 0
    ) -> None:
        super().__init__(model, size)
        self.steps = 0  # of single aircraft
        self.spin_sum = 0.0
        self._ticks, self._measure, self._loss, self._rng = ticks, measure, loss, np.random.default_rng(seed)
        self._heard, self._held = np.zeros_like(self.state), self.cruise_surfaces()
        self._active = b""
        self._groups: list[Group] = []

    def fly(self, pilot: Pilot) -> None:
        if (active := pilot.active.tobytes()) != self._active:
            rows = np.flatnonzero(pilot.active)
            parts = np.array_split(rows, -(-len(rows) // GROUP_SIZE)) if len(rows) else []
            self._active, self._groups = active, [self.group(part) for part in parts]
        for group in self._groups:
            rows, spins = group.rows, []
            for tick in range(self._ticks):
                if self._loss:
                    self._lossy_tick(pilot, group, tick)
                else:
                    pilot.control(self.state, rows)
                    group.step(pilot.surfaces)
                if self._measure:
                    spins.append(group.angular_acceleration())
            self.steps += len(rows) * self._ticks
            if spins:
                self.spin_sum += np.nansum(np.linalg.norm(spins, axis=-1))

    def _lossy_tick(self, pilot: Pilot, group: Group, tick: int) -> None:
        heard, obeyed = (group.rows[arrived] for arrived in self._rng.random((2, len(group.rows))) >= self._loss)
        if tick == 0:  # the decision was taken on this state
            heard = group.rows
        self._heard[heard] = self.state[heard]
        pilot.control(self._heard, group.rows)
        self._held[obeyed] = pilot.surfaces[obeyed]
        group.step(self._held)
