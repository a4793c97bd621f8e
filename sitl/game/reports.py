"""The tracks that one side of a game receives."""

import numpy as np

from onboard.core.jit import kernel
from onboard.core.layout import REPORT_SIZE, TIME, Bools, Floats, Ints

MAX_DELAY_DECISIONS = 10
VELOCITY_NOISE_PER_S = 0.2  # velocity noise in m/s for each metre of position noise


class Reports:
    """Each game has its own share of reports lost, delay in decisions, and position noise. All start at none."""

    def __init__(self, games: int, slots: int, seed: int) -> None:
        self.latest = np.full((games, slots, REPORT_SIZE), np.nan)
        self.loss, self.noise_m, self.delay = np.zeros(games), np.zeros(games), np.zeros(games, np.int64)
        self._sent = np.full((games, MAX_DELAY_DECISIONS + 1, slots, REPORT_SIZE), np.nan)
        self._count, self.rng = 0, np.random.default_rng(seed)
        self._chance, self._normal = np.ones((games, slots)), np.zeros((games, slots, TIME))

    def reset(self, games: Ints) -> None:
        self.latest[games] = self._sent[games] = np.nan

    def update(self, now_s: float, states: Floats, flying: Bools, first: int) -> None:
        """Report the aircraft that are `flying`. Slots start at aircraft `first`, and wrap round."""
        if self.loss.any():
            self.rng.random(out=self._chance)
        if self.noise_m.any():
            self.rng.standard_normal(out=self._normal)
        self._count += 1
        faults = (self.loss, self.noise_m, self.delay, self._chance, self._normal)
        _update(now_s, states, flying, first, self._count, *faults, self._sent, self.latest)


@kernel
def _update(
    now_s: float,
    states: Floats,
    flying: Bools,
    first: int,
    count: int,
    loss: Floats,
    noise_m: Floats,
    delay: Ints,
    chance: Floats,
    normal: Floats,
    sent: Floats,
    latest: Floats,
) -> None:
    slots = latest.shape[1]
    for game in range(len(latest)):
        depth = delay[game] + 1
        leaving, arriving = sent[game, count % depth], sent[game, (count + 1) % depth]
        for slot in range(slots):
            aircraft = (first + slot) % slots
            for column in range(TIME):
                spread = noise_m[game] * (1.0 if column < 3 else VELOCITY_NOISE_PER_S)
                leaving[slot, column] = states[game, aircraft, column] + spread * normal[game, slot, column]
            leaving[slot, TIME] = now_s
            if not flying[game, aircraft]:
                latest[game, slot, TIME] = np.nan
            elif chance[game, slot] >= loss[game]:
                for column in range(REPORT_SIZE):
                    latest[game, slot, column] = arriving[slot, column]
