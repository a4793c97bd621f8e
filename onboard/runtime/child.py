"""A process that is forked from a warm parent, starts at once, and never outlives it."""

import contextlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Generic, TypeVar

from onboard.core.errors import UserError
from onboard.runtime.signals import STOP_SIGNALS, stop_requests

R = TypeVar("R")

_FINISH_S = 15.0


class Child(Generic[R]):
    """`work` is given a function that turns false when it is asked to stop, or when the parent has died."""

    def __init__(self, name: str, work: Callable[[Callable[[], bool]], R]) -> None:
        context = multiprocessing.get_context("fork")
        self._results, writer = context.Pipe(duplex=False)
        self.process = context.Process(target=_main, args=(work, writer, os.getpid()), name=name, daemon=True)
        self._result: R | UserError | None = None
        # A signal that came before the child had its own handlers would run the parent's, and be lost.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.process.start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            writer.close()

    def close(self) -> None:
        """Ask it to stop, and wait until it has. One that does not is killed."""
        if self._results.closed:
            return
        self.process.terminate()
        with self._results, contextlib.suppress(EOFError):
            if self._results.poll(_FINISH_S):
                self._result = self._results.recv()
        self.process.kill()
        self.process.join()

    def result(self) -> R | None:
        """What `work` returned, or None if it died. A user's mistake that it met is raised here."""
        self.close()
        if isinstance(self._result, UserError):
            raise self._result
        return self._result


def _main(work: Callable[[Callable[[], bool]], R], results: Connection, parent: int) -> None:
    with stop_requests() as stops:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the whole group, and the parent sets the order
        signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        result: R | UserError
        try:
            result = work(lambda: not stops and os.getppid() == parent)
        except UserError as error:
            result = error
        if os.getppid() == parent:
            results.send(result)
