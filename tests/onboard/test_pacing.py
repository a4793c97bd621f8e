import gc
import os

import numpy as np
import pytest

from onboard.runtime.counters import Histogram
from onboard.runtime.pacing import WallClock
from onboard.runtime.realtime import realtime


class Time:
    now_s = 100.001
    oversleep_s = 0.0

    def sleep(self, seconds):
        self.now_s += seconds + self.oversleep_s + 1e-9


def paced(**options):
    time = Time()
    return time, WallClock(50, clock=lambda: time.now_s, sleep=time.sleep, **options)


def test_deadlines_do_not_drift():
    time, clock = paced(phase=0.25)
    for expected in range(1000):
        assert clock.wait() == expected
        assert time.now_s == pytest.approx(100.005 + expected / 50, abs=1e-6)
        time.now_s += 0.007
        clock.sent(1)
    assert clock.misses == 0


def test_a_stall_is_counted_and_not_made_up():
    time, clock = paced()
    clock.wait()
    time.now_s += 0.105
    clock.sent(1)
    assert [(clock.wait(), round(time.now_s, 3)) for _ in range(2)] == [(6, 100.14), (7, 100.16)]
    assert clock.misses == 6


def test_oversleeping_is_counted():
    time, clock = paced()
    clock.wait()
    time.oversleep_s = 0.05
    assert (clock.wait(), clock.misses) == (3, 2)


def test_preparation_comes_just_before_its_deadline():
    calls = []
    time, clock = paced(prepare=lambda index: calls.append((index, round(time.now_s, 3))), lead_s=0.001)
    assert [clock.wait(), clock.wait()] == [0, 1]
    assert calls == [(0, 100.019), (1, 100.039)]


def test_percentiles_are_at_most_one_percent_high():
    samples, histogram = np.random.default_rng(0).lognormal(11, 1, 20_000).astype(int), Histogram()
    for sample in samples.tolist():
        histogram.add(sample)
    for share in (0.5, 0.99, 0.999, 1.0):
        exact_us = np.quantile(samples, share, method="inverted_cdf") / 1e3
        assert exact_us <= histogram.percentile_us(share) <= 1.0101 * exact_us


def test_what_is_not_permitted_takes_one_line_and_everything_is_undone(monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "sched_setscheduler", refuse)
    cores = os.sched_getaffinity(0)
    with realtime() as line:
        assert "SCHED_FIFO" in line and "\n" not in line
        assert (gc.isenabled(), os.sched_getaffinity(0)) == (False, {max(cores)})
    assert (gc.isenabled(), os.sched_getaffinity(0)) == (True, cores)
