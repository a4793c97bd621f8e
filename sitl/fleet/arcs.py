"""Aircraft that are not simulated, but fly a level arc."""

import math

import numpy as np
from numpy.typing import NDArray

from onboard.core.layout import Floats

Plane = NDArray[np.complexfloating]  # north + i·east


def arc(velocity: Plane | complex, turn_rps: Floats, time_s: Floats | float) -> tuple[Plane, Plane]:
    """How far an aircraft has moved, and its velocity. The chord of a turn has its mean heading."""
    turned = turn_rps * time_s
    return velocity * time_s * np.sinc(turned / math.tau) * np.exp(0.5j * turned), velocity * np.exp(1j * turned)
