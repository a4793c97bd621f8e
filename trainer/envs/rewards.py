"""The manoeuvre policy's reward.

The published terms are kept, but scaled so that lingering in the best position for ever pays less than winning.
"""

import math

from onboard.core.jit import kernel
from onboard.core.layout import Floats32, Ints
from onboard.observation.maneuver import (
    FIRST_MOMENT,
    MOMENT_AZIMUTH,
    MOMENT_ELEVATION,
    MOMENT_SIZE,
    NOSE_ANGLE,
    RANGE,
    TAIL_ANGLE,
)
from sitl.game.rules import CAPTURE, Fate

# At the end of a game. An aircraft that is still flying has won.
FINAL = {Fate.FLYING: 5.0, Fate.CAPTURED: -5.0, Fate.CRASHED: -10.0, Fate.LOST_SEPARATION: -10.0}
RECOVERY = -0.01  # for each decision at which the monitor has control
_SITUATION, _ANTICIPATION, _POSITION, _ALMOST = 0.00005, 0.0005, 0.004, 0.003
_NOSE_RAD, _TAIL_RAD = map(math.radians, CAPTURE["standard"][:2])


@kernel
def _angle_term(angle_rad: float) -> float:
    degrees = math.degrees(angle_rad)
    if degrees < 4.0:
        return 10.0
    return 1.0 + 2.0 * (15.0 - degrees) / 15.0 if degrees <= 15.0 else max(1.0 - (degrees - 15.0) / 20.0, 0.0)


@kernel
def shaping(ours: Floats32) -> float:
    """For one decision, from its observation."""
    near = min(1.0, math.exp(1.0 - math.exp(ours[RANGE])))
    situation = near * (_angle_term(ours[NOSE_ANGLE]) - 0.7 * _angle_term(math.pi - ours[TAIL_ANGLE]))
    anticipation = 0.0
    for moment, weight in enumerate((0.5, 0.3, 0.2)):
        seen = ours[FIRST_MOMENT + moment * MOMENT_SIZE :]
        off_nose = math.acos(math.cos(seen[MOMENT_ELEVATION]) * math.cos(seen[MOMENT_AZIMUTH]))
        anticipation += weight * math.exp(math.radians(4.0) - off_nose)
    # From 1 directly behind the other to −1 directly ahead of it. The published terms are flat over most of a turn.
    position = near * (1.0 - (ours[NOSE_ANGLE] + ours[TAIL_ANGLE]) / math.pi)
    # The last few degrees are the hardest, and need both angles at once.
    excess = math.hypot(max(ours[NOSE_ANGLE] - _NOSE_RAD, 0.0), max(ours[TAIL_ANGLE] - _TAIL_RAD, 0.0))
    almost = near * math.exp(-excess / _NOSE_RAD / 2)
    return float(_SITUATION * situation + _ANTICIPATION * anticipation + _POSITION * position + _ALMOST * almost)


@kernel
def add_shaping(ours: Floats32, mode: Ints, reward: Floats32, recovery: float = RECOVERY) -> None:
    for row in range(len(reward)):
        reward[row] += shaping(ours[row]) + (recovery if mode[row] else 0.0)
