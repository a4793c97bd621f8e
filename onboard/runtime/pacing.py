"""When the next tick is: on the wall clock, or when a simulator says."""

import contextlib
import select
import time
from collections.abc import Callable
from typing import Protocol

from onboard.link.transports import Transport

_POLL_MS = 100


class Pacer(Protocol):
    deadlines: bool
    misses: int

    def wait(self) -> int | None:
        """The index of the tick that is now due, or None if there is none yet."""

    def sent(self, frames: int) -> None:
        """That tick's frames have gone out."""


class WallClock:
    """Absolute deadlines. After a stall the periods that have passed are counted and skipped, never made up.

    Deadlines lie `phase` periods after the multiples of the period on the machine's monotonic clock, so processes can
    take turns without talking to each other. `prepare` is called with the coming index, `lead_s` before its deadline.
    """

    deadlines = True

    def __init__(
        self,
        rate_hz: float,
        phase: float = 0.0,
        prepare: Callable[[int], None] | None = None,
        lead_s: float = 0.0,
        clock: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self.misses = 0
        self._rate_hz, self._phase, self._prepare, self._lead_s = rate_hz, phase, prepare, lead_s
        self._clock, self._sleep = clock, sleep
        self._first: int | None = None
        self._done = 0  # the last period that has been flown, or counted as missed

    def wait(self) -> int:
        period = self._period() + 1
        if self._first is None:
            self._first, self._done = period, period - 1
        period = max(period, self._done + 1)
        deadline_s = (period + self._phase) / self._rate_hz
        if self._prepare:
            self._sleep_until(deadline_s - self._lead_s)
            self._prepare(period - self._first)
        self._sleep_until(deadline_s)
        period = max(period, self._period())
        self.misses += period - self._done - 1
        self._done = period
        return period - self._first

    def sent(self, frames: int) -> None:
        self.misses += self._period() > self._done

    def _period(self) -> int:
        return int((self._clock() * self._rate_hz - self._phase) // 1)

    def _sleep_until(self, moment_s: float) -> None:
        if (left_s := moment_s - self._clock()) > 0:
            self._sleep(left_s)


class Lockstep:
    """Each datagram from a simulator is one tick, and the simulator waits for the answer, even an empty one."""

    deadlines = False

    def __init__(self, transport: Transport) -> None:
        self.misses, self._index, self._transport = 0, -1, transport
        self._poll = select.poll()
        self._poll.register(transport.handle, select.POLLIN)

    def wait(self) -> int | None:
        if not self._poll.poll(_POLL_MS):
            return None
        self._index += 1
        return self._index

    def sent(self, frames: int) -> None:
        if not frames:
            with contextlib.suppress(OSError):
                self._transport.write(b"")


class Timer:
    """True for `duration_s` from the first time that it is asked."""

    def __init__(self, duration_s: float) -> None:
        self._duration_s = duration_s
        self._end_s: float | None = None

    def __call__(self) -> bool:
        if self._end_s is None:
            self._end_s = time.monotonic() + self._duration_s
        return time.monotonic() < self._end_s
