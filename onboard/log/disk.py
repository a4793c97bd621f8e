"""Files that are written behind the loop's back."""

import contextlib
import os
import queue
import threading
from pathlib import Path
from typing import BinaryIO

from onboard.core.errors import UserError

MAX_BACKLOG = 240  # hand-overs, which is two minutes of flight

SYNC_EVERY = 4  # hand-overs, which is two seconds

_CLOSE_S = 10.0


class Buffer:
    """Stands in for a file, and keeps what is written until it is taken."""

    def __init__(self) -> None:
        self._parts: list[bytes] = []
        self._taken = 0
        self.write = self._parts.append

    def tell(self) -> int:
        return self._taken + sum(map(len, self._parts))

    def take(self) -> bytes:
        data = b"".join(self._parts)
        self._parts.clear()
        self._taken += len(data)
        return data


class Disk:
    """A thread that writes and syncs, and does nothing else, so it needs the interpreter's lock for microseconds.

    The first failure ends the logs, which stay readable as far as they go, and is kept in `error`.
    """

    def __init__(self, paths: list[Path]) -> None:
        self.buffers = [Buffer() for _ in paths]
        self.error: str | None = None
        with contextlib.ExitStack() as opened:
            self._files = [opened.enter_context(_create(path)) for path in paths]
            opened.pop_all()
        self._queue: queue.SimpleQueue[list[bytes] | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._drain, name="flight log", daemon=True)
        self._thread.start()

    def hand_over(self, wait: bool = False) -> None:
        """With `wait`, which is for a loop that has no deadlines, the caller does the writing."""
        batch = [buffer.take() for buffer in self.buffers]
        if self._queue.qsize() >= MAX_BACKLOG:
            self.error = self.error or "the disk does not keep up"
        if self.error is None:
            (self._write if wait else self._queue.put)(batch)

    def close(self) -> None:
        self.hand_over()
        self._queue.put(None)
        self._thread.join(_CLOSE_S)
        if self._thread.is_alive():
            self.error = self.error or "the disk does not answer"

    def _drain(self) -> None:
        for count, batch in enumerate(iter(self._queue.get, None), 1):
            # A disk that is behind catches up before it syncs again.
            if not self._write(batch, sync=count % SYNC_EVERY == 0 and self._queue.empty()):
                break
        self._write([b""] * len(self._files), sync=True)
        for file in self._files:
            with contextlib.suppress(OSError):
                file.close()

    def _write(self, batch: list[bytes], sync: bool = False) -> bool:
        try:
            for file, data in zip(self._files, batch, strict=True):
                while data:
                    data = data[file.write(data) :]
                if sync:
                    os.fsync(file.fileno())
        except OSError as error:
            self.error = error.strerror or str(error)
            return False
        return True


def _create(path: Path) -> BinaryIO:
    try:
        return path.open("xb", buffering=0)
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
