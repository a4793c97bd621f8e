"""The predictor's error against the load factor of the aircraft that it predicts."""

from collections import deque
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from onboard.core.layout import LOAD, Floats
from onboard.prediction.tracker import predicted
from sitl.evaluation.games import Fixture, jobs_of, start
from sitl.evaluation.statistics import NON_NEGATIVE, mean_interval
from sitl.evaluation.workers import Workers

_LOADS = (-np.inf, 1.5, 3.0, 4.5, np.inf)
_BANDS = ("under 1.5 g", "1.5 to 3 g", "3 to 4.5 g", "over 4.5 g")


def measure(fixture: Fixture, seeds: list[int]) -> Floats:
    """Rows of (game's seed, intervals ahead, load, error) for our prediction of the duel's opponent."""
    match = start(fixture, seeds)
    tracker, rate_hz = match.sides[0].pilot.tracker, fixture.ours.bundle.manifest.rates.maneuver_hz
    lag, rows = round(tracker.interval_s * rate_hz), []
    past: deque[tuple[Floats, Floats, Floats]] = deque(maxlen=2 * lag)
    while match.decisions < fixture.duration_s * rate_hz and (playing := ~match.referee.over()).any():
        match.sense()
        opponent = match.states[:, 1]
        for ahead in (1, 2):
            if len(past) >= ahead * lag:
                then = past[-ahead * lag]
                errors = np.linalg.norm(then[ahead] - opponent[:, :3], axis=1)
                seen = playing & (match.decisions > 4 * lag)  # the predictor's three points were all real
                rows.append(np.c_[seeds, np.full(len(seeds), ahead), then[0], errors][seen])
        one, two = (
            np.array([predicted(ring, tracker.newest, steps) for ring in tracker.history[:, 1]]) for steps in (1.0, 2.0)
        )
        past.append((opponent[:, LOAD].copy(), one, two))
        match.advance()
    return np.concatenate(rows)


def evaluate_prediction(fixture: Fixture, episodes: int, seed: int, workers: Workers) -> dict[str, Any]:
    """Errors in metres. A mean is over games, each of which counts once."""
    jobs = jobs_of(fixture, episodes, seed)
    game, ahead, load, error = np.concatenate(workers.map(partial(measure, fixture), jobs, "Flying duels")).T
    result: dict[str, Any] = {"episodes": episodes}
    for steps in (1, 2):
        for band, (low, high) in zip(_BANDS, pairwise(_LOADS), strict=True):
            if (chosen := (ahead == steps) & (low <= load) & (load < high)).any():
                means = [error[chosen & (game == each)].mean() for each in np.unique(game[chosen])]
                seconds = steps * fixture.ours.bundle.manifest.tracking.interval_s
                result[f"{seconds:g} s, {band}"] = {
                    "mean_m": float(np.mean(means)),
                    "interval": mean_interval(means, NON_NEGATIVE),
                    "p99_m": float(np.quantile(error[chosen], 0.99)),
                }
    return result
