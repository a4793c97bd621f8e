"""Running independent jobs on this machine's cores, or on a Ray cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass

from rich.console import Console
from rich.progress import track

from onboard.core.errors import UserError

RETRIES = 3  # of a job whose worker dies


@dataclass(frozen=True)
class Workers:
    """Where jobs run. A job's result never depends on it, and a job whose worker dies is run again."""

    processes: int = 0  # 0 is one for each core
    cluster: str | None = None  # the address of a Ray cluster's head, which then runs every job

    def map[J, R](self, work: Callable[[J], R], jobs: Sequence[J], description: str) -> list[R]:
        """`work(job)` for every job, in order."""
        results = dict(self.completed(work, jobs, description))
        return [results[index] for index in range(len(jobs))]

    def completed[J, R](self, work: Callable[[J], R], jobs: Sequence[J], description: str) -> Iterator[tuple[int, R]]:
        """Each job's index and result, once, as soon as it is there. A terminal shows a progress bar."""
        console, count = Console(stderr=True), min(self.processes or os.cpu_count() or 1, len(jobs))
        results: Iterator[tuple[int, R]]
        if self.cluster is not None and jobs:
            from sitl.evaluation.cluster import on_cluster

            results = on_cluster(self.cluster, work, jobs, RETRIES)
        else:
            results = _on_processes(count, work, jobs) if count > 1 else enumerate(map(work, jobs))
        yield from track(
            results, description, len(jobs), console=console, transient=True, disable=not console.is_terminal
        )


def _on_processes[J, R](count: int, work: Callable[[J], R], jobs: Sequence[J]) -> Iterator[tuple[int, R]]:
    """One death breaks the whole pool, so whatever is unfinished goes to a new one."""
    pending, deaths = set(range(len(jobs))), 0
    while pending:
        pool = ProcessPoolExecutor(count, multiprocessing.get_context("spawn"), _bind_to_parent)
        try:
            futures = {pool.submit(work, jobs[index]): index for index in sorted(pending)}
            for future in as_completed(futures):
                yield futures[future], future.result()
                pending.remove(futures[future])
                deaths = 0
        except BrokenProcessPool:
            if (deaths := deaths + 1) > RETRIES:
                raise UserError("worker processes keep dying: if memory is short, lower --processes") from None
        finally:
            pool.shutdown(cancel_futures=True)


def _bind_to_parent() -> None:
    """A worker ends at once on Ctrl-C, and does not outlive a parent that was killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


def chunks(seed: int, episodes: int, size: int) -> list[list[int]]:
    """The episodes' seeds, `size` to a job. Two runs with different seeds share no episode."""
    seeds = [seed << 32 | episode for episode in range(episodes)]
    return [seeds[first : first + size] for first in range(0, episodes, size)]
