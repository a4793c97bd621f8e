"""95% confidence intervals."""

import math
from statistics import NormalDist

import numpy as np
import scipy  # `special` loads on first use. `stats` would add half as much again to a command's start.
from numpy.typing import ArrayLike

ANY, NON_NEGATIVE, SHARE = (-math.inf, math.inf), (0.0, math.inf), (0.0, 1.0)


def share_interval(hits: int, trials: int) -> list[float]:
    """Wilson's interval."""
    z = NormalDist().inv_cdf(0.975)
    centre, half = hits + z * z / 2, z * math.sqrt(hits * (trials - hits) / trials + z * z / 4)
    low, high = ((centre + side * half) / (trials + z * z) for side in (-1, 1))
    return [low if hits else 0.0, high if hits < trials else 1.0]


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
    half = scipy.special.stdtrit(len(values) - 1, 0.975) * residuals.std(ddof=1) / math.sqrt(len(values))
    return [float(end) for end in np.clip((mean - half, mean + half), *within)]
