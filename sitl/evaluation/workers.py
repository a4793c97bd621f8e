"""Running independent jobs on several cores."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

from rich.console import Console
from rich.progress import track

J = TypeVar("J")
R = TypeVar("R")


@dataclass(frozen=True)
class Workers:
    """Where jobs run. A job's result never depends on it."""

    processes: int = 0  # 0 is one for each core

    def map(self, work: Callable[[J], R], jobs: Sequence[J], description: str) -> list[R]:
        """`work(job)` for every job, in order, with a progress bar on a terminal."""
        console = Console(stderr=True)
        bar = {"console": console, "transient": True, "disable": not console.is_terminal}
        return list(track(self._results(work, jobs), description, total=len(jobs), **bar))  # type: ignore[arg-type]

    def _results(self, work: Callable[[J], R], jobs: Sequence[J]) -> Iterator[R]:
        count = min(self.processes or os.cpu_count() or 1, len(jobs))
        if count <= 1:
            yield from map(work, jobs)
            return
        context = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(count, context, signal.signal, (signal.SIGINT, signal.SIG_DFL)) as pool:
            yield from pool.map(work, jobs)


def chunks(seed: int, episodes: int, size: int) -> list[list[int]]:
    """The episodes' seeds, `size` to a job. Two runs with different seeds share no episode."""
    seeds = [seed << 32 | episode for episode in range(episodes)]
    return [seeds[first : first + size] for first in range(0, episodes, size)]
