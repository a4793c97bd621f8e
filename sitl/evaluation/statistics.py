"""95% confidence intervals."""

import math

import numpy as np
import scipy  # which loads `stats` on first use: a worker never needs it
from numpy.typing import ArrayLike

ANY, NON_NEGATIVE, SHARE = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)


def share_interval(hits: int, trials: int) -> list[float]:
    """Wilson's interval."""
    low, high = scipy.stats.binomtest(hits, trials).proportion_ci(method="wilson")
    return [float(low), float(high)]


def mean_interval(
    samples: ArrayLike, within: tuple[float, float] = ANY, weights: ArrayLike | None = None
) -> list[float] | None:
    """Student's interval for the mean of independent samples, cut to the values `within` which it can lie.

    With `weights`, such as each sample's duration, the mean is a ratio of two sums. One sample has no interval.
    """
    values = np.asarray(samples, np.float64)
    if len(values) < 2:
        return None
    sizes = np.asarray(np.ones(len(values)) if weights is None else weights, np.float64)
    mean = np.average(values, weights=sizes)
    residuals = (values - mean) * sizes / sizes.mean()
    half = scipy.stats.t.ppf(0.975, len(values) - 1) * scipy.stats.sem(residuals)
    return [float(end) for end in np.clip((mean - half, mean + half), *within)]
