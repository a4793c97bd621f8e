"""95% confidence intervals."""

import math

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats


def share_interval(hits: int, trials: int) -> list[float]:
    """Wilson's interval."""
    low, high = stats.binomtest(hits, trials).proportion_ci(method="wilson")
    return [float(low), float(high)]


def mean_interval(samples: ArrayLike) -> list[float] | None:
    """Student's interval for the mean of independent samples. One sample has none."""
    values = np.asarray(samples, np.float64)
    if len(values) < 2:
        return None
    half = stats.t.ppf(0.975, len(values) - 1) * values.std(ddof=1) / math.sqrt(len(values))
    return [float(values.mean() - half), float(values.mean() + half)]
