"""Gymnasium environments: one row of the batched environments that the trainer uses.

`gymnasium.make("trainer.envs.gym:skyherd/Control-v0")` and `…/Duel-v0` build them. Observations are normalised by
their features' offsets and scales.
"""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from onboard.core.layout import SURFACE_SIZE, Floats32
from onboard.observation.control import control_features
from onboard.observation.features import Feature, Scaling
from onboard.observation.maneuver import maneuver_features
from sitl.airframes import load_aircraft
from sitl.bundles import open_bundle
from trainer.envs.base import Env
from trainer.envs.control import ControlEnv
from trainer.envs.duel import DuelEnv
from trainer.envs.spaces import bounded, box, choice_space


class _OneRow(gymnasium.Env[Floats32, NDArray[Any]]):
    def __init__(self, env: Env, features: list[Feature], action_space: spaces.Space[Any]) -> None:
        self._env, self._scaling, self._width = env, Scaling(features), len(features)
        self.observation_space: spaces.Space[Any] = box(features)
        self.action_space = action_space

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Floats32, dict[str, Any]]:
        super().reset(seed=seed)
        self._env.restart(int(self.np_random.integers(2**62)))
        return bounded(self._scaling(self._env.observation[0, : self._width])), {}

    def step(self, action: NDArray[Any]) -> tuple[Floats32, float, bool, bool, dict[str, Any]]:
        env = self._env
        env.step(np.asarray(action, self.action_space.dtype)[None])
        info = {"cost": float(env.cost[0])}
        return (
            bounded(self._scaling(env.observation[0, : self._width])),
            float(env.reward[0]),
            bool(env.terminated[0]),
            bool(env.truncated[0]),
            info,
        )


class Control(_OneRow):
    """Actions are aileron, elevator, rudder and throttle in [-1, 1], at 20 Hz. `info["cost"]` is κ."""

    def __init__(self, airframe: str = "f16") -> None:
        aircraft = load_aircraft(airframe)
        sticks = spaces.Box(-1.0, 1.0, (SURFACE_SIZE,), np.float32)
        super().__init__(ControlEnv(aircraft, 1, 0), control_features(aircraft.airframe), sticks)


class Duel(_OneRow):
    """Actions are the three heads' choices, at 5 Hz, against the rule pilots of training."""

    def __init__(self, bundle: Path | None = None) -> None:
        frozen = open_bundle(bundle)
        super().__init__(DuelEnv(frozen, 1, 0), maneuver_features(frozen.manifest.airframe), choice_space())


gymnasium.register("skyherd/Control-v0", f"{__name__}:Control")
gymnasium.register("skyherd/Duel-v0", f"{__name__}:Duel")
