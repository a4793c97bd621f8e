"""What a baseline's agents see, and what their three heads of five choices do. Training and games share this."""

import math

import numpy as np

from onboard.allocation.allocators import Nearest
from onboard.allocation.utility import slots_of
from onboard.core.airframe import Airframe
from onboard.core.geometry import level_frame, minus, norm, triple
from onboard.core.jit import kernel
from onboard.core.layout import (
    AILERON,
    COMMAND_SIZE,
    ELEVATOR,
    FOLLOWABLE,
    NORTH,
    SURFACE_SIZE,
    TEAMMATE,
    THROTTLE,
    V_EAST,
    V_NORTH,
    Bools,
    Floats,
    Floats32,
    Ints,
)
from onboard.guidance.actions import CHOICES, move_sticks
from onboard.inference.bundle import Manifest
from onboard.observation.features import Feature
from onboard.observation.maneuver import maneuver_features
from onboard.pilot.pilot import Pilot
from onboard.pilot.policies import stick_gain
from trainer.baselines.recipe import Method

# MAPPO and QMIX have no allocation layer. This only puts the nearest opponent first in what they see.
NO_ALLOCATION = Nearest(merge_m=math.inf)

_NEIGHBOURS = (("teammate1", "teammate2"), ("opponent2", "opponent3"))
_SEEN = ("present", "forward", "right", "down", "forward_speed", "right_speed", "down_speed")
_EACH, _NEAREST = len(_SEEN), len(_NEIGHBOURS[0])


def agent_features(method: Method, airframe: Airframe) -> list[Feature]:
    names = () if method == "flat" else (*_NEIGHBOURS[0], *_NEIGHBOURS[1])
    return maneuver_features(airframe) + [Feature(f"{name}_{part}", "1") for name in names for part in _SEEN]


class Agents:
    """Takes over a pilot's manoeuvre layer and, for the flat policy, its controller. The monitor stays."""

    def __init__(self, method: Method, manifest: Manifest, pilot: Pilot) -> None:
        size, self._pilot, self._performance = len(pilot.active), pilot, manifest.airframe.performance
        self.observation = np.zeros((size, len(maneuver_features(manifest.airframe))), np.float32)
        self.seen = np.zeros((size, len(agent_features(method, manifest.airframe))), np.float32)
        self.choices = np.zeros((size, COMMAND_SIZE), np.int64)
        self._sticks, self.flat = np.zeros((size, SURFACE_SIZE), np.float32), method == "flat"
        self._gain = stick_gain(manifest.stick_lag_s, 1 / manifest.rates.control_hz)
        # Decisions for which a choice is held. Commands are easier to learn held; sticks are not.
        self.hold = 1 if self.flat else 3
        pilot.policy = self
        if self.flat:
            pilot.controller = self

    def look(self) -> None:
        """Bring `seen` up to the pilot's last `sense`."""
        width, performance = self.observation.shape[1], self._performance
        self.seen[:, :width] = self.observation
        if not self.flat:
            scales = (performance.sight_m, performance.cruise_mps)
            _neighbours(*self._pilot.picture, self._pilot.followed, *scales, width, self.seen)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        chosen = CHOICES[self.choices]
        if self.flat:
            self._sticks[:, [AILERON, ELEVATOR, THROTTLE]] = chosen * np.abs(chosen)  # finer about the centre
        steps[:] = 0.0 if self.flat else chosen

    def fly(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        move_sticks(rows, self._sticks[rows], self._gain, surfaces)

    def reset(self, rows: Ints) -> None:
        self._sticks[rows] = 0.0


@kernel
def _neighbours(
    tracks: Floats,
    live: Bools,
    kind: Ints,
    skies: Ints,
    slots: Ints,
    followed: Ints,
    sight_m: float,
    cruise_mps: float,
    first: int,
    out: Floats32,
) -> None:
    """The nearest other teammates and opponents, in the level frame of the agent's own course."""
    out[:, first:] = 0.0
    for row, sky in enumerate(skies):
        own = tracks[sky, slots[row]]
        course = math.atan2(own[V_EAST], own[V_NORTH])
        sine, cosine = math.sin(course), math.cos(course)
        for group, (wanted, known) in enumerate(((TEAMMATE, slots[row]), (FOLLOWABLE, followed[row]))):
            others = slots_of(live[sky], kind[sky], wanted)
            others = others[others != known]
            ranges = np.array([norm(minus(triple(tracks[sky, other], NORTH), triple(own, NORTH))) for other in others])
            for rank, index in enumerate(np.argsort(ranges)[:_NEAREST]):
                track, seen = tracks[sky, others[index]], out[row, first + (group * _NEAREST + rank) * _EACH :]
                line = level_frame(minus(triple(track, NORTH), triple(own, NORTH)), sine, cosine)
                velocity = level_frame(triple(track, V_NORTH), sine, cosine)
                seen[0] = 1.0
                for axis in range(3):
                    seen[1 + axis], seen[4 + axis] = line[axis] / (ranges[index] + sight_m), velocity[axis] / cruise_mps
