"""What the operating system and the interpreter can do for a loop with deadlines. It is still soft real time."""

import contextlib
import ctypes
import gc
import os
from collections.abc import Callable, Iterator

PRIORITY = 50

# Present and future pages, as they are first touched. Locking untouched ones would load all of LLVM.
_MCL_CURRENT_FUTURE_ONFAULT = 1 | 2 | 4


@contextlib.contextmanager
def realtime(core: int = -1, priority: int = PRIORITY) -> Iterator[str | None]:
    """Yields one line on what was not permitted, if anything. `core` counts through the cores that we may use.

    Threads that start inside share the core and the priority. Under SCHED_FIFO they then run only while the loop
    sleeps, and no ordinary process can stop one while it holds the interpreter's lock.
    """
    refused = []
    with contextlib.ExitStack() as undo:
        gc.collect()
        gc.freeze()
        undo.callback(gc.unfreeze)
        if gc.isenabled():
            gc.disable()
            undo.callback(gc.enable)
        steps: dict[str, Callable[[], Callable[[], object]]] = {
            "core pinning": lambda: _pin(core),
            "locked memory": _lock_memory,
            "SCHED_FIFO": lambda: _raise_priority(priority),
        }
        for name, step in steps.items():
            try:
                undo.callback(step())
            except (OSError, AttributeError):  # the second, on a system that lacks the call
                refused.append(name)
        advice = "timing will be looser; grant CAP_SYS_NICE and CAP_IPC_LOCK, or raise the rtprio and memlock limits"
        yield f"running without {' or '.join(refused)}: {advice}" if refused else None


def _pin(core: int) -> Callable[[], object]:
    allowed = sorted(os.sched_getaffinity(0))
    os.sched_setaffinity(0, {allowed[core % len(allowed)]})
    return lambda: os.sched_setaffinity(0, allowed)


def _lock_memory() -> Callable[[], object]:
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.mlockall(_MCL_CURRENT_FUTURE_ONFAULT):
        raise OSError(ctypes.get_errno(), "mlockall")
    return libc.munlockall


def _raise_priority(priority: int) -> Callable[[], object]:
    before = os.sched_getscheduler(0), os.sched_getparam(0)
    os.sched_setscheduler(0, os.SCHED_FIFO, os.sched_param(priority))
    return lambda: os.sched_setscheduler(0, *before)
