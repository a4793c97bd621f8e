"""From late, noisy and irregular reports to evenly spaced estimates.

Three points amplify noise some twenty times at two seconds, so the predictor never sees a report. Each track has a
constant-acceleration Kalman filter that takes reports at their own times. Its estimate for the present is written to a
ring at every decision, and the predictor reads that.
"""

import math

import numpy as np

from onboard.core.jit import kernel
from onboard.core.layout import TIME, Bools, Floats, Ints
from onboard.core.picture import Picture
from onboard.core.settings import Positive, Settings
from onboard.prediction.quadratic import extrapolate

# A filter: nine values laid out as a track, their time, and the covariance that the three axes share.
_TIME, _COVARIANCE = 9, 10
_FILTER_SIZE = 19
_CLOCK_SLACK_S = 0.1


class Tracking(Settings, frozen=True):
    position_noise_m: Positive = 3.0
    velocity_noise_mps: Positive = 0.7
    jerk_mps3: Positive = 15.0
    max_age_s: Positive = 3.0
    interval_s: Positive = 1.0  # between the predictor's three points


class Tracker:
    """Keeps a picture's `tracks` and `live` up to date, given reports once every `period_s`."""

    def __init__(self, picture: Picture, tracking: Tracking, period_s: float) -> None:
        self.picture = picture
        lag = max(1, round(tracking.interval_s / period_s))
        self.interval_s = lag * period_s
        self.history = np.zeros((*picture.live.shape, 2 * lag + 1, 3))
        self.newest = 0
        self._filters = np.zeros((*picture.live.shape, _FILTER_SIZE))
        noise = (tracking.position_noise_m, tracking.velocity_noise_mps, tracking.jerk_mps3)
        self._tuning = np.array([*np.square(noise), tracking.max_age_s, period_s])

    def update(self, now_s: float, reports: Floats) -> None:
        """Take each slot's latest report. One that was seen before, or is not finite, changes nothing."""
        self.newest = (self.newest + 1) % self.history.shape[2]
        picture = self.picture
        _update(now_s, reports, self._tuning, self._filters, picture.tracks, picture.live, self.history, self.newest)

    def forget(self, skies: Ints) -> None:
        self.picture.live[skies] = False


@kernel
def predicted(ring: Floats, newest: int, steps: float) -> tuple[float, float, float]:
    """One track's position, `steps` intervals ahead, from its ring in `Tracker.history`."""
    size = len(ring)
    a, b, c = (newest + 1) % size, (newest + 1 + size // 2) % size, newest
    return (
        extrapolate(ring[a, 0], ring[b, 0], ring[c, 0], steps),
        extrapolate(ring[a, 1], ring[b, 1], ring[c, 1], steps),
        extrapolate(ring[a, 2], ring[b, 2], ring[c, 2], steps),
    )


@kernel
def _coast(source: Floats, dt: float, target: Floats) -> None:
    for axis in range(3):
        acceleration = source[6 + axis]
        target[axis] = source[axis] + dt * (source[3 + axis] + 0.5 * dt * acceleration)
        target[3 + axis] = source[3 + axis] + dt * acceleration
        target[6 + axis] = acceleration


@kernel
def _advance(f: Floats, dt: float, jerk_density: float) -> None:
    """x ← Fx and P ← FPFᵀ + Q, for white jerk."""
    _coast(f, dt, f)
    p = f[_COVARIANCE:]
    for across, along in ((3, 1), (1, 3)):
        for line in range(3):
            first = line * across
            p[first] += dt * (p[first + along] + 0.5 * dt * p[first + 2 * along])
            p[first + along] += dt * p[first + 2 * along]
    q1 = jerk_density * dt
    q2, q3 = q1 * dt, q1 * dt * dt
    for index, noise in enumerate(
        (q3 * dt * dt / 20, q3 * dt / 8, q3 / 6, q3 * dt / 8, q3 / 3, q2 / 2, q3 / 6, q2 / 2, q1)
    ):
        p[index] += noise


@kernel
def _correct(f: Floats, report: Floats, order: int, variance: float) -> None:
    """The update for a measured position (order 0) or velocity (order 1)."""
    p = f[_COVARIANCE:]
    column = (p[order], p[3 + order], p[6 + order])
    weight = 1.0 / (column[order] + variance)
    for axis in range(3):
        surprise = (report[3 * order + axis] - f[3 * order + axis]) * weight
        for i in range(3):
            f[3 * i + axis] += column[i] * surprise
            p[3 * i + axis] -= column[i] * column[axis] * weight


@kernel
def _start(f: Floats, report: Floats, tuning: Floats) -> None:
    f[:] = 0.0
    f[:6] = report[:6]
    f[_COVARIANCE], f[_COVARIANCE + 4], f[_COVARIANCE + 8] = tuning[0], tuning[1], tuning[2]


@kernel
def _update(
    now_s: float,
    reports: Floats,
    tuning: Floats,
    filters: Floats,
    tracks: Floats,
    live: Bools,
    history: Floats,
    newest: int,
) -> None:
    max_age_s, period_s, size = tuning[3], tuning[4], history.shape[2]
    for sky in range(live.shape[0]):
        for slot in range(live.shape[1]):
            report, f, was_live = reports[sky, slot], filters[sky, slot], live[sky, slot]
            time_s = report[TIME]
            usable = -_CLOCK_SLACK_S <= now_s - time_s <= max_age_s and math.isfinite(report.sum())
            if usable and not was_live:
                _start(f, report, tuning)
                f[_TIME] = time_s
            elif usable and time_s > f[_TIME]:
                _advance(f, time_s - f[_TIME], tuning[2])
                _correct(f, report, 0, tuning[0])
                _correct(f, report, 1, tuning[1])
                f[_TIME] = time_s
            live[sky, slot] = (usable or was_live) and not math.isnan(time_s) and now_s - f[_TIME] <= max_age_s
            if not live[sky, slot]:
                continue
            track, ring = tracks[sky, slot], history[sky, slot]
            _coast(f, now_s - f[_TIME], track)
            for back in range(1 if was_live else size):  # a new track is taken to have flown straight
                for axis in range(3):
                    ring[(newest - back) % size, axis] = track[axis] - back * period_s * track[3 + axis]
