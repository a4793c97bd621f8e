"""What a vehicle measures, of itself and of the others, with a scenario's faults in it."""

import math
import random
from collections import deque

from onboard.core.layout import AIRSPEED, NORTH, ROLL, TIME, R
from sitl.game.reports import VELOCITY_NOISE_PER_S
from sitl.scenarios.faults import NotANumber, Sensor, SensorFault, SensorNoise, Stuck, TrackDelay, TrackNoise

# A vehicle's system id, and its state or None once it has left the flight.
Sighting = tuple[int, list[float] | None]

_COLUMNS: dict[Sensor, slice] = {
    "attitude": slice(ROLL, R + 1),
    "position": slice(NORTH, ROLL),
    "airspeed": slice(AIRSPEED, AIRSPEED + 1),
}
# Standard deviations, in the columns of a state, that are typical of a navigation filter's output.
NOISE = 3 * [0.5] + 3 * [0.15] + 6 * [0.002] + [0.3, 0.002, 0.002, 0.02]


class Sensors:
    def __init__(self, faults: list[SensorFault], rng: random.Random) -> None:
        self._faults, self._rng = faults, rng
        self._stuck: dict[int, list[float]] = {}

    def measure(self, truth: list[float], time_s: float) -> list[float]:
        state = truth.copy()
        for number, fault in enumerate(self._faults):
            if not fault.lasts(time_s):
                continue
            if isinstance(fault, SensorNoise):
                state = [self._rng.gauss(value, fault.scale * sigma) for value, sigma in zip(state, NOISE, strict=True)]
                continue
            columns = _COLUMNS[fault.sensor]
            if isinstance(fault, Stuck):
                state[columns] = self._stuck.setdefault(number, state[columns])
            else:
                state[columns.start] += math.nan if isinstance(fault, NotANumber) else fault.offset
        return state


class Surveillance:
    """The source of a vehicle's tracks."""

    def __init__(self, faults: list[TrackDelay | TrackNoise], rng: random.Random) -> None:
        self._faults, self._rng = faults, rng
        self._waiting: deque[tuple[int, int, list[Sighting]]] = deque()

    def observe(self, sightings: list[Sighting], time_s: float) -> None:
        delay_s = 0.0
        for fault in self._faults:
            if not fault.lasts(time_s):
                continue
            if isinstance(fault, TrackDelay):
                delay_s += fault.delay_s
            else:
                sightings = [(system, state and self._blur(state, fault.position_m)) for system, state in sightings]
        self._waiting.append((round(1e3 * (time_s + delay_s)), round(1e3 * time_s), sightings))

    def due(self, time_ms: int) -> list[tuple[int, list[Sighting]]]:
        """The sightings that are ready to be sent, each batch with its age in milliseconds."""
        ready = []
        while self._waiting and self._waiting[0][0] <= time_ms:
            _, seen_ms, sightings = self._waiting.popleft()
            ready.append((time_ms - seen_ms, sightings))
        return ready

    def _blur(self, state: list[float], position_m: float) -> list[float]:
        spreads = 3 * [position_m] + 3 * [position_m * VELOCITY_NOISE_PER_S]
        return [self._rng.gauss(value, spread) for value, spread in zip(state[:TIME], spreads, strict=True)]
