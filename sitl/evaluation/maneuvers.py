"""The manoeuvre filter against scripts that it was not fitted to."""

from typing import Any

import numpy as np

from onboard.core.layout import Floats, Ints
from onboard.explain.filter import MANEUVERS, NAMES, RATE_HZ, ManeuverFilter
from sitl.airframes import Aircraft
from sitl.evaluation.statistics import SHARE, mean_interval
from sitl.maneuvers.scripts import fly_scripts, with_noise


def delays(truth: Ints, labels: Ints) -> Floats:
    """For each change to a class that lasts a second, the time until the label is that class; inf if it never is."""
    starts = np.flatnonzero(np.diff(truth)) + 1
    found = [
        np.flatnonzero(labels[start:end] == truth[start])[:1]
        for start, end in zip(starts, [*starts[1:], len(truth)], strict=False)
        if end - start >= RATE_HZ
    ]
    return np.array([steps[0] / RATE_HZ if len(steps) else np.inf for steps in found])


def evaluate_maneuvers(aircraft: Aircraft, episodes: int, seed: int, noise: float) -> dict[str, Any]:
    """A row of `confusion` is a true class, and holds the steps that were given each label."""
    rng, recogniser = np.random.default_rng(seed), ManeuverFilter(aircraft.airframe)
    confusion, lags = np.zeros((len(NAMES), len(NAMES)), np.int64), []
    shares: dict[str, list[float]] = {"accuracy": [], "accuracy_by_figure": []}
    for flight in fly_scripts(aircraft, episodes, seed):
        recogniser.reset()
        truth, labels = MANEUVERS[flight.phases], recogniser.run(with_noise(flight, rng, noise).states)
        np.add.at(confusion, (truth, labels), 1)
        shares["accuracy"].append(np.mean(labels == truth))
        shares["accuracy_by_figure"].append(np.mean(labels == MANEUVERS[flight.figures]))
        lags.append(delays(truth, labels))
    waits = np.concatenate(lags)
    return {
        "steps": int(confusion.sum()),
        **{name: float(np.mean(values)) for name, values in shares.items()},
        "changes": len(waits),
        "missed": int(np.isinf(waits).sum()),
        "median_delay_s": float(np.quantile(waits, 0.5, method="higher")),
        "p90_delay_s": float(np.quantile(waits, 0.9, method="higher")),
        "classes": list(NAMES),
        "confusion": confusion.tolist(),
        "intervals": {name: mean_interval(values, SHARE) for name, values in shares.items()},
    }
