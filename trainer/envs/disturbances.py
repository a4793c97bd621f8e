"""The wind, mass and sensor noise that training draws for each episode."""

import math

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.layout import Bools, Floats, Ints
from sitl.game.reports import Reports
from sitl.vehicle.sensors import NOISE

WIND_SHARE = {"large": 0.08, "small": 0.45}  # of the cruise speed, at most, by the size of the airframe
GUST_SHARE = {"large": 0.004, "small": 0.06}
SENSOR_NOISE = np.array(NOISE)  # at most
TRACK_LOSS, TRACK_NOISE_M, TRACK_DELAY_DECISIONS = 0.3, 6.0, 2  # at most


def draw_wind(airframe: Airframe, rng: np.random.Generator) -> Floats:
    speed = rng.uniform(0, WIND_SHARE[airframe.size]) * airframe.performance.cruise_mps
    direction = rng.uniform(0, math.tau)
    return np.array([speed * math.cos(direction), speed * math.sin(direction), 0.0])


def draw_fuel_scale(rng: np.random.Generator) -> float:
    """From nearly empty to twice the usual load: about ±13% of the f16's mass."""
    return rng.uniform(0.1, 2.0)


def draw_air(airframe: Airframe, disturbed: Bools, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """The fuel scales and winds of some duels. Those that are not `disturbed` get the usual fuel, and still air."""
    fuel = np.where(disturbed[:, None], [[draw_fuel_scale(rng)] * 2 for _ in disturbed], 1.0)
    return fuel, disturbed[:, None] * np.array([draw_wind(airframe, rng) for _ in disturbed])


def spoil(reports: Reports, games: Ints, disturbed: Bools, rng: np.random.Generator) -> None:
    """Give lost, noisy and late tracks to those of `games` that are `disturbed`, and perfect ones to the rest."""
    reports.loss[games] = disturbed * rng.uniform(0, TRACK_LOSS, len(games))
    reports.noise_m[games] = disturbed * rng.uniform(0, TRACK_NOISE_M, len(games))
    reports.delay[games] = disturbed * rng.integers(0, TRACK_DELAY_DECISIONS + 1, len(games))
