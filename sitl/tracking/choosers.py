"""Ways to choose a mode without a network. They see what the policy sees, and fly the same laws and controller."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.jit import kernel
from onboard.core.layout import Bools, Floats, Floats32, Ints
from onboard.guidance.pursuit import Mode
from onboard.inference.bundle import Bundle
from onboard.observation.pursuit import ASPECT, NOSE_ANGLE, RANGE, pursuit_features
from onboard.pilot.policies import Maneuver
from onboard.pilot.pursuit import LearnedModes


class Chooser:
    """Flies `modes`, which stay as they are until something writes them."""

    task = "pursuit"

    def __init__(self, airframe: Airframe, size: int, mode: Mode = Mode.PURE) -> None:
        self.observation = np.zeros((size, len(pursuit_features(airframe))), np.float32)
        self.modes = np.full(size, mode.value)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        """There is nothing to decide."""


class RuleChooser(Chooser):
    """The opponent."""

    def decide(self, fresh: Bools, steps: Floats) -> None:
        _by_rule(self.observation, self.modes)


class RandomChooser(Chooser):
    """Any mode, drawn anew at each decision."""

    def __init__(self, airframe: Airframe, size: int, seed: int) -> None:
        super().__init__(airframe, size)
        self._rng = np.random.default_rng(seed)

    def decide(self, fresh: Bools, steps: Floats) -> None:
        self.modes[:] = self._rng.integers(len(Mode), size=len(self.modes))


def by_name(name: str, bundle: Bundle) -> Callable[[int, int], Maneuver]:
    """What makes a policy from a size and a seed: `bundle`, `rule`, `random`, or the name of a mode."""
    make = partial(_make, name, bundle)
    make(1, 0)  # so that a bundle of another kind is refused before any worker starts
    return make


def _make(name: str, bundle: Bundle, size: int, seed: int) -> Maneuver:
    airframe = bundle.manifest.airframe
    if name == "bundle":
        return LearnedModes(bundle, size)
    if name == "random":
        return RandomChooser(airframe, size, seed)
    return RuleChooser(airframe, size) if name == "rule" else Chooser(airframe, size, Mode[name.upper()])


@kernel
def _by_rule(observation: Floats32, modes: Ints) -> None:
    for row in range(len(modes)):
        seen = observation[row]
        nose_deg, tail_deg = math.degrees(seen[NOSE_ANGLE]), 180.0 - math.degrees(seen[ASPECT])
        if seen[RANGE] <= 0.0 and nose_deg <= 15.0 and tail_deg <= 60.0:
            modes[row] = Mode.LEAD.value
        else:
            modes[row] = Mode.PURE.value if nose_deg >= 75.0 or tail_deg >= 120.0 else Mode.LAG.value
