"""The wind, mass and sensor noise that training draws for each episode."""

import math

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import Floats
from sitl.vehicle.sensors import NOISE

WIND_SHARE = 0.08  # of the cruise speed, at most
GUST_SHARE = 0.004
SENSOR_NOISE = np.array(NOISE)  # at most
TRACK_LOSS, TRACK_NOISE_M, TRACK_DELAY_DECISIONS = 0.3, 6.0, 2  # at most


def draw_wind(airframe: Airframe, rng: np.random.Generator) -> Floats:
    speed, direction = rng.uniform(0, WIND_SHARE) * airframe.performance.cruise_mps, rng.uniform(0, math.tau)
    return np.array([speed * math.cos(direction), speed * math.sin(direction), 0.0])


def draw_fuel_scale(rng: np.random.Generator) -> float:
    """From nearly empty to twice the usual load: about ±13% of the f16's mass."""
    return rng.uniform(0.1, 2.0)
