"""One row's costs, in a process of its own."""

import contextlib
import io
import math
import multiprocessing
import re
import resource
import shlex
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial

from benchmarks.speed import calls
from benchmarks.speed.inputs import Inputs
from benchmarks.speed.rows import SCALE, Row

Job = Callable[[], Callable[[], object]]  # prepares, and returns what is timed

SLACK = 1.5  # how much faster than its job a cost may seem to grow, through noise and caches
_LEAST_S = 0.05  # a quicker function is called again for this long; a command's --out can be used only once
_ONCE_S = 10.0  # a slower job of one size is not run again
_COUNTED = (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)


@dataclass(frozen=True)
class Cost:
    first_s: float  # of the small job in a new process: start-up included
    warm_s: list[float]  # of each size after that
    peak_mb: list[float]  # of the largest process, up to the end of each size


def measure(row: Row, inputs: Inputs) -> Cost:
    with inputs.peers, ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        first, *jobs = (_job(row, size, inputs) for size in (row.sizes[0], *row.sizes))
        return process.submit(_measure, first, jobs, _LEAST_S if callable(row.job) else 0.0).result()


def flags(row: Row, cost: Cost) -> list[str]:
    """What costs more than it should."""
    allowed = SLACK * SCALE**row.power
    over = {
        "time grows faster than the job": cost.warm_s[-1] > allowed * cost.warm_s[0],
        "memory grows faster than the job": cost.peak_mb[-1] > (allowed if row.holds else SLACK) * cost.peak_mb[0],
        f"over {row.limit_s} s": cost.warm_s[0] > (row.limit_s or math.inf),
    }
    return [flag for flag, raised in over.items() if raised]


def _job(row: Row, size: int, inputs: Inputs) -> Job:
    if callable(row.job):
        return partial(row.job, size, *([getattr(inputs, row.needs)(size)] if row.needs else []))
    line = re.sub(r"{(\w+)}", lambda name: shlex.quote(str(getattr(inputs, name[1])(size))), row.job)
    return partial(calls.command, shlex.split(line))


def _measure(first: Job, jobs: list[Job], least_s: float) -> Cost:
    warm_s, peak_mb = [], []
    with contextlib.redirect_stdout(io.StringIO()):
        first()()
        first_s = _cpu_s()
        if len(jobs) == 1 and first_s > _ONCE_S:
            return Cost(first_s, [first_s], [_peak_mb()])
        for prepare in jobs:
            job, runs, began_s = prepare(), 0, _cpu_s()
            while not runs or _cpu_s() - began_s < least_s:
                job()
                runs += 1
            warm_s.append((_cpu_s() - began_s) / runs)
            peak_mb.append(_peak_mb())
    return Cost(first_s, warm_s, peak_mb)


def _cpu_s() -> float:
    return sum(usage.ru_utime + usage.ru_stime for usage in map(resource.getrusage, _COUNTED))


def _peak_mb() -> float:
    return max(resource.getrusage(who).ru_maxrss for who in _COUNTED) / 1024
