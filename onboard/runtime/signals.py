"""Stopping between ticks, so that sticks are released and logs are closed."""

import contextlib
import signal
import threading
from collections.abc import Iterator

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


@contextlib.contextmanager
def stop_requests() -> Iterator[list[int]]:
    """Yields a list that gains each Ctrl-C or termination signal. Only the main thread can be told of them."""
    received: list[int] = []
    with contextlib.ExitStack() as undo:
        if threading.current_thread() is threading.main_thread():
            for number in STOP_SIGNALS:
                if number != signal.SIGHUP or signal.getsignal(number) is not signal.SIG_IGN:  # nohup keeps its meaning
                    undo.callback(signal.signal, number, signal.signal(number, lambda got, _: received.append(got)))
        yield received
