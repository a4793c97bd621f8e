"""The score game without the hierarchy: a policy moves the sticks itself, at each decision. The monitor stays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.jit import kernel
from onboard.core.layout import AILERON, HEADING, RUDDER, SURFACE_SIZE, Bools, Floats, Floats32, Ints
from onboard.guidance.actions import CHOICES, move_sticks
from onboard.inference.bundle import Bundle, Manifest
from onboard.observation.control import command_errors
from onboard.pilot.policies import stick_gain
from trainer.envs.tracking import TrackingEnv

POSITIONS = CHOICES * np.abs(CHOICES)  # of each stick; finer about the centre


class Sticks:
    """A pilot's controller, which holds what it was last given. The pilot's mode must be PURE."""

    def __init__(self, manifest: Manifest, size: int) -> None:
        self._sticks, self._new = np.zeros((size, SURFACE_SIZE), np.float32), np.zeros(size, np.bool_)
        self._gain = stick_gain(manifest.stick_lag_s, 1 / manifest.rates.control_hz)

    def give(self, choices: Ints) -> None:
        self._sticks[:], self._new[:] = POSITIONS[choices], True

    def fly(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        _unmirror(rows, own, command, self._new, self._sticks)
        move_sticks(rows, self._sticks[rows], self._gain, surfaces)

    def reset(self, rows: Ints) -> None:
        self._sticks[rows] = 0.0


class SurfaceEnv(TrackingEnv):
    def __init__(self, bundle: Bundle, size: int, seed: int, nose_weight: float) -> None:
        super().__init__(bundle, size, seed, nose_weight=nose_weight)
        self._sticks = self.match.sides[0].pilot.controller = Sticks(bundle.manifest, size)

    def _act(self, actions: NDArray[Any]) -> None:
        self._sticks.give(actions)


@kernel
def _unmirror(rows: Ints, own: Floats, command: Floats, new: Bools, sticks: Floats32) -> None:
    """The policy always sees the track on its right. Pure pursuit's heading says where it is."""
    for row in rows:
        if new[row] and command_errors(own[row], command[row])[HEADING] < 0.0:
            sticks[row, AILERON], sticks[row, RUDDER] = -sticks[row, AILERON], -sticks[row, RUDDER]
        new[row] = False
