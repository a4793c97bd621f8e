"""Jobs as Ray tasks. Ray places them, and runs one again when its worker or its node dies."""

import logging
import os
import socket
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import redirect_stdout

import ray

from onboard.core.errors import UserError

_CONNECT_S = 5.0


def on_cluster[J, R](address: str, work: Callable[[J], R], jobs: Sequence[J], retries: int) -> Iterator[tuple[int, R]]:
    """Each job's index and result, as they finish. Every node needs Skyherd, and the same paths to bundles and runs."""
    if not ray.is_initialized():
        _connect(address)
    task, shared = ray.remote(max_retries=retries)(_call), ray.put(work)
    pending = {task.remote(shared, job): index for index, job in enumerate(jobs)}
    try:
        with redirect_stdout(sys.stderr):  # Ray announces a worker's death on standard output, from a thread
            while pending:
                (finished,), _ = ray.wait(list(pending))
                yield pending.pop(finished), ray.get(finished)
    except UserError as error:
        raise UserError(f"on the cluster: {getattr(error, 'cause', error)}") from None
    except (ray.exceptions.WorkerCrashedError, ray.exceptions.NodeDiedError, ray.exceptions.OutOfMemoryError) as error:
        raise UserError(f"the workers at {address} keep dying ({type(error).__name__}): see Ray's logs") from None
    finally:
        for unfinished in pending:
            ray.cancel(unfinished)


def _call[J, R](work: Callable[[J], R], job: J) -> R:
    return work(job)


def _connect(address: str) -> None:
    host, _, port = address.rpartition(":")
    if not (host and "/" not in host and port.isdecimal() and 0 < int(port) < 1 << 16):
        raise UserError(f"--cluster {address!r} is not HOST:PORT, the address that `ray start --head` prints")
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    try:
        # Ray itself would keep trying a dead address for minutes.
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_S).close()
        ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, RuntimeError, UnicodeError) as error:
        raise UserError(f"cannot join a Ray cluster at {address}: {error}") from None
