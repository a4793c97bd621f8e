"""The two layers that a pilot can be given, and the learned kind of each."""

import math
from typing import Protocol

from onboard.core.errors import UserError
from onboard.core.jit import kernel
from onboard.core.layout import Bools, Floats, Floats32, Ints
from onboard.guidance.actions import choose, move_sticks
from onboard.inference.bundle import Bundle
from onboard.inference.graph import Binding, Graph
from onboard.observation.control import observe_control


class Maneuver(Protocol):
    """A policy of the game, over any bundle's controller, unless it has a `task` that names another kind."""

    observation: Floats32  # the pilot writes here before each decision

    def decide(self, fresh: Bools, steps: Floats) -> None:
        """Write heading, altitude and speed steps in [-1, 1]. `fresh` marks aircraft that have a new track."""


class Controller(Protocol):
    def fly(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        """Move the sticks of `rows` for one tick."""

    def reset(self, rows: Ints) -> None: ...


def maneuver_graph(bundle: Bundle, task: str) -> Graph:
    if bundle.maneuver is None:
        raise UserError(f"{bundle.path} holds only a controller; `skyherd train` adds a policy above it, with --bundle")
    if bundle.manifest.task != task:
        raise UserError(f"{bundle.path} is a {bundle.manifest.task} bundle, and this needs a {task} bundle")
    return bundle.maneuver


class LearnedManeuver:
    def __init__(self, bundle: Bundle, size: int) -> None:
        self._binding = maneuver_graph(bundle, "game").bind(size)
        buffers = self._binding.buffers
        self.observation, self.logits = buffers["observation"], buffers["logits"]
        self.memory, self._next_memory = buffers["memory"], buffers["next_memory"]

    def decide(self, fresh: Bools, steps: Floats) -> None:
        _carry(self._next_memory, fresh, self.memory)
        self._binding.run()
        choose(self.logits, steps)


class LearnedController:
    def __init__(self, bundle: Bundle) -> None:
        manifest = bundle.manifest
        self._graph, self._airframe = bundle.control, manifest.airframe.record()
        self._gain = stick_gain(manifest.stick_lag_s, 1 / manifest.rates.control_hz)
        self._bindings: dict[int, Binding] = {}

    def fly(self, rows: Ints, own: Floats, command: Floats, surfaces: Floats) -> None:
        if (binding := self._bindings.get(len(rows))) is None:
            binding = self._bindings[len(rows)] = self._graph.bind(len(rows))
        observe_control(self._airframe, rows, own, command, surfaces, binding.buffers["observation"])
        binding.run()
        move_sticks(rows, binding.buffers["action"], self._gain, surfaces)

    def reset(self, rows: Ints) -> None:
        """Its only memory is the sticks."""


def stick_gain(lag_s: float, dt: float) -> float:
    """The share of the way that a first-order lag covers in `dt`."""
    return -math.expm1(-dt / lag_s) if lag_s else 1.0


@kernel
def _carry(last: Floats32, fresh: Bools, memory: Floats32) -> None:
    """A new track starts from a blank memory, and so does a memory that NaN has got into."""
    for row in range(len(memory)):
        if fresh[row] or not math.isfinite(last[row].sum()):
            memory[row] = 0.0
        else:
            memory[row] = last[row]
