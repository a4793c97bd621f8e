"""The contract between a batched environment and the learner."""

from abc import ABC, abstractmethod
from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from onboard.core.layout import Floats32


class Env(ABC):
    """`size` episodes stepped in one call, into arrays that are allocated once.

    When an episode ends, `observation` holds its last state, so that a time limit can be bootstrapped. The next `step`
    ignores that row's action and starts it afresh.
    """

    rng: np.random.Generator
    observation: Floats32  # for the actor, in the units of its features

    def __init__(self, size: int, hints: int) -> None:
        self.size = size
        self.hints = np.zeros((size, hints), np.float32)  # what only the critic sees, scaled to about 1
        self.reward, self.cost = np.zeros(size, np.float32), np.zeros(size, np.float32)
        self.terminated, self.truncated = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
        # The goal is about to change by chance. The learner bootstraps here too, to keep luck out of its gradient.
        self.boundary = np.zeros(size, np.bool_)
        self.fresh = np.ones(size, np.bool_)  # the actor's memory starts blank here
        self.probe = np.zeros(size, np.bool_)  # rows that are flown without exploration, to measure and not to learn
        self.records: defaultdict[str, list[float]] = defaultdict(list)  # the learner logs and clears these

    def restart(self, seed: int) -> None:
        """Start every row afresh. What follows depends only on `seed` and the actions."""
        self.rng = np.random.default_rng(seed)
        self.terminated[:] = self.truncated[:] = self.boundary[:] = False
        self._begin()

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def step(self, actions: NDArray[Any]) -> None: ...

    def advance(self, progress: float, actor: Any) -> None:  # noqa: B027
        """Called before each rollout, for a curriculum. `progress` runs from 0 to 1."""
