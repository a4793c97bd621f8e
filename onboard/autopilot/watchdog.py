"""systemd's watchdog, fed from the tick loop so that a hung loop starves it."""

import contextlib
import os
import socket
import time

FEED_S = 0.25


class Watchdog:
    """Does nothing outside a service."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
        self._due_s = 0.0

    def feed(self) -> None:
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + FEED_S
            self._tell(b"READY=1\nWATCHDOG=1")

    def close(self) -> None:
        self._tell(b"STOPPING=1")
        self._socket.close()

    def _tell(self, state: bytes) -> None:
        if self._address:
            with contextlib.suppress(OSError):  # the next one may get through
                self._socket.sendto(state, self._address)
