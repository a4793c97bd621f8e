"""The loop that flies, paced, over a loopback socket, with signing, logs and the monitor on."""

import contextlib
import functools
import os
import platform
import secrets
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from onboard.core.errors import UserError
from onboard.inference.bundle import Bundle
from onboard.link.encoding import companion_heartbeat
from onboard.link.link import Link
from onboard.link.signing import KEY_SIZE, Signer
from onboard.link.transports import UdpServer
from onboard.link.url import LOOPBACK, Url
from onboard.profile.traffic import Traffic, serve
from onboard.runtime.agents import make_agent
from onboard.runtime.child import Child
from onboard.runtime.counters import Counters, Histogram
from onboard.runtime.pacing import Timer, WallClock
from onboard.runtime.realtime import realtime
from onboard.runtime.service import fly_paced
from onboard.runtime.setup import Setup

# Given the bundle, the setup, the link and its key, this connects and returns a function that does one numbered tick.
Baseline = Callable[[Bundle, Setup, Url, bytes], contextlib.AbstractContextManager[Callable[[int], object]]]


def measure(
    bundle: Bundle, traffic: Traffic, duration_s: float, folder: Path, running: Callable[[], bool]
) -> tuple[Counters, dict[str, Any]]:
    """The runtime's counters, and what the process used. Logs go to `folder`'s disk, and are not kept."""
    key, timer, start = secrets.token_bytes(KEY_SIZE), Timer(duration_s), list[float]()
    with (
        _source(bundle, traffic, key) as (url, flowing),
        contextlib.closing(Link(url, traffic.setup.system, Signer(key))) as link,
        tempfile.TemporaryDirectory(dir=folder) as logs,
    ):

        def going() -> bool:
            if not start:
                start.extend((_age_s(), time.monotonic(), time.process_time()))
                link.send([companion_heartbeat(False)])
            return timer() and running() and flowing()

        counters = fly_paced(make_agent(bundle, traffic.setup), link, Path(logs), going)
        wall_s, cpu_s = time.monotonic() - start[1], time.process_time() - start[2]
    if not counters.stages["tick"].bins:
        raise UserError("the runtime never engaged, so there is nothing to time: give a longer duration or log")
    return counters, {
        "cpu_share": round(cpu_s / wall_s, 4),
        "rss_mb": round(memory_mb("VmHWM"), 1),
        "startup_s": round(start[0], 2),
        "duration_s": round(wall_s, 1),
        "machine": f"{platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}",
    }


def measure_baseline(
    baseline: Baseline, bundle: Bundle, traffic: Traffic, duration_s: float, running: Callable[[], bool]
) -> Histogram:
    """Another tick, on the same traffic, clock and priority."""
    key, timer, ticks = secrets.token_bytes(KEY_SIZE), Timer(duration_s), Histogram()
    with _source(bundle, traffic, key) as (url, flowing), baseline(bundle, traffic.setup, url, key) as tick, realtime():
        clock = WallClock(bundle.manifest.rates.control_hz)
        while timer() and running() and flowing():
            index = clock.wait()
            start = time.perf_counter_ns()
            if tick(index):
                ticks.add(time.perf_counter_ns() - start)
    return ticks


@contextlib.contextmanager
def _source(bundle: Bundle, traffic: Traffic, key: bytes) -> Iterator[tuple[Url, Callable[[], bool]]]:
    """Another process sends the traffic. Yields where, and a function that says whether it still does."""
    next(iter(traffic.steps()), None)  # so that the other process inherits what a step has to load
    server = UdpServer((LOOPBACK, 0))
    with server.handle:
        url = Url("udpout", *server.handle.getsockname())
        child = Child("traffic", functools.partial(serve, traffic, server, key, bundle.manifest.rates.control_hz))
    with contextlib.closing(child):
        yield url, child.process.is_alive
        child.result()


def _age_s() -> float:
    """Since this process began, imports included."""
    started_ticks = int(Path("/proc/self/stat").read_text().rpartition(")")[2].split()[19])
    return time.clock_gettime(time.CLOCK_BOOTTIME) - started_ticks / os.sysconf("SC_CLK_TCK")


def memory_mb(figure: str) -> float:
    """Resident now ("VmRSS") or at its peak ("VmHWM"). `getrusage` also counts the process that started this one."""
    fields = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(fields[figure].split()[0]) * 1024 / 1e6
