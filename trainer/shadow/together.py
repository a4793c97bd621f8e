"""Several environments as one, so that a policy learns on more than one plant at a time."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainer.envs.base import Env

_SHARED = ("observation", "hints", "reward", "terminated", "truncated")


class Together(Env):
    """The rows of each in turn. Only the first one's records are kept."""

    def __init__(self, makers: Sequence[Callable[[int], Env]], seed: int) -> None:
        self._envs = [make(seed + index) for index, make in enumerate(makers)]
        *self._splits, size = np.cumsum([env.size for env in self._envs]).tolist()
        super().__init__(size, self._envs[0].hints.shape[1])
        self.observation = np.zeros((size, self._envs[0].observation.shape[1]), np.float32)
        self.records = self._envs[0].records
        self._gather()

    def _begin(self) -> None:
        for env in self._envs:
            env.restart(int(self.rng.integers(1 << 32)))
        self._gather()

    def step(self, actions: NDArray[Any]) -> None:
        for env, part in zip(self._envs, np.split(actions, self._splits), strict=True):
            env.step(part)
        self._gather()

    def _gather(self) -> None:
        for name in _SHARED:
            np.concatenate([getattr(env, name) for env in self._envs], out=getattr(self, name))
