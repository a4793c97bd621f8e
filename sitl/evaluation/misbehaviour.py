"""Layers that go wrong on purpose, row by row, around the real ones."""

from enum import IntEnum

import numpy as np

from onboard.core.layout import COMMAND_SIZE, SURFACE_SIZE, Bools, Floats, Ints
from onboard.guidance.actions import CHOICES, move_sticks
from onboard.pilot.policies import Controller, Maneuver

_CHANGE = 0.1  # the chance, at each decision, that a random output is drawn anew or a NaN comes or goes
_STICK_GAIN = 0.3


class Behaviour(IntEnum):
    TRAINED = 0
    RANDOM_COMMANDS = 1
    RANDOM_STICKS = 2  # over their whole travel, in place of the controller
    NAN_COMMANDS = 3  # on and off, for about two seconds at a time
    NAN_STICKS = 4


class Misbehaving:
    """Both layers of a pilot. Each row does as its entry in `behaviours` says."""

    def __init__(self, policy: Maneuver, controller: Controller, behaviours: Ints, seed: int) -> None:
        self.observation = policy.observation
        self._policy, self._controller, self._behaviours = policy, controller, behaviours
        self._rng = np.random.default_rng(seed)
        size = len(behaviours)
        self._steps, self._sticks = np.zeros((size, COMMAND_SIZE)), np.zeros((size, SURFACE_SIZE), np.float32)
        self._failing = np.zeros(size, np.bool_)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        self._policy.decide(fresh, steps)
        changing = np.flatnonzero((self._rng.random(len(steps)) < _CHANGE) | fresh)
        self._steps[changing] = self._rng.choice(CHOICES, (len(changing), COMMAND_SIZE))
        self._sticks[changing] = self._rng.uniform(-1.0, 1.0, (len(changing), SURFACE_SIZE))
        self._failing[changing] ^= True
        random = self._behaviours == Behaviour.RANDOM_COMMANDS
        steps[random] = self._steps[random]
        steps[self._failing & (self._behaviours == Behaviour.NAN_COMMANDS)] = np.nan

    def fly(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        behaviours = self._behaviours[rows]
        wild = behaviours == Behaviour.RANDOM_STICKS.value
        move_sticks(rows[wild], self._sticks[rows[wild]], _STICK_GAIN, surfaces)
        if not wild.all():
            self._controller.fly(rows[~wild], own, command, surfaces)
        surfaces[rows[self._failing[rows] & (behaviours == Behaviour.NAN_STICKS.value)]] = np.nan

    def reset(self, rows: Ints) -> None:
        self._controller.reset(rows)
