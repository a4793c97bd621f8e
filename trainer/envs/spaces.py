"""The spaces that the Gymnasium and PettingZoo interfaces share."""

import numpy as np
from gymnasium import spaces

from onboard.core.layout import COMMAND_SIZE, Floats32
from onboard.guidance.actions import CHOICES
from onboard.observation.features import Feature

_BOUND = np.float32(100.0)


def box(features: list[Feature]) -> spaces.Box:
    return spaces.Box(-float(_BOUND), float(_BOUND), (len(features),), np.float32)


def bounded(observation: Floats32) -> Floats32:
    return np.minimum(np.maximum(observation, -_BOUND), _BOUND)


def choice_space() -> spaces.MultiDiscrete:
    return spaces.MultiDiscrete([len(CHOICES)] * COMMAND_SIZE)
