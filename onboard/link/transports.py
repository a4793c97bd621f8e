"""Bytes in and out, without ever waiting. pymavlink's own transports print, sleep and share ports."""

import contextlib
import errno
import os
import socket
import termios
import time
from abc import ABC, abstractmethod
from collections.abc import Callable

import serial

from onboard.core.errors import UserError
from onboard.link.url import Url

READ_SIZE = 16 << 10
MAX_PEERS = 8

_CONNECT_S = 5.0
_RECONNECT_S = 1.0

Address = tuple[str, int]


class Transport(ABC):
    """`read` and `write` raise `OSError` where they would have to wait, or the other end has gone."""

    stream = False  # whether a frame may be split between reads
    handle: socket.socket | serial.Serial

    @abstractmethod
    def read(self) -> bytes: ...

    @abstractmethod
    def write(self, data: bytes) -> None: ...

    def trust_sender(self) -> None:  # noqa: B027 (only a server has a choice of peers)
        """The last read held a good frame."""


class UdpClient(Transport):
    def __init__(self, address: Address) -> None:
        self.handle = socket.socket(type=socket.SOCK_DGRAM)
        self.handle.setblocking(False)
        self.handle.connect(address)

    def read(self) -> bytes:
        return self.handle.recv(READ_SIZE)

    def write(self, data: bytes) -> None:
        self.handle.send(data)


class UdpServer(Transport):
    """Writes to the latest few addresses from which a good frame came, so that noise cannot redirect it."""

    def __init__(self, address: Address) -> None:
        self.handle = socket.socket(type=socket.SOCK_DGRAM)
        self.handle.setblocking(False)
        try:
            self.handle.bind(address)
        except OSError:
            self.handle.close()
            raise
        self.sender: Address = address
        self.peers: dict[Address, None] = {}  # the longest silent first

    def read(self) -> bytes:
        data, self.sender = self.handle.recvfrom(READ_SIZE)
        return data

    def write(self, data: bytes) -> None:
        missed = len(self.peers)
        for peer in self.peers:
            with contextlib.suppress(OSError):  # a ground station whose network is down must not cut off the autopilot
                self.handle.sendto(data, peer)
                missed -= 1
        if missed:
            raise BlockingIOError

    def trust_sender(self) -> None:
        self.peers.pop(self.sender, None)
        self.peers[self.sender] = None
        if len(self.peers) > MAX_PEERS:
            del self.peers[next(iter(self.peers))]


class TcpClient(Transport):
    """Connects again, once a second, when the peer has closed."""

    stream = True

    def __init__(self, address: Address) -> None:
        self._adopt(socket.create_connection((socket.gethostbyname(address[0]), address[1]), _CONNECT_S))
        self._address, self._retry_s = self.handle.getpeername(), 0.0

    def read(self) -> bytes:
        try:
            if data := self.handle.recv(READ_SIZE):
                return data
        except BlockingIOError:
            raise
        except OSError:
            pass
        if time.monotonic() >= self._retry_s:
            self._retry_s = time.monotonic() + _RECONNECT_S
            self.handle.close()
            self._adopt(socket.socket())
            self.handle.connect_ex(self._address)
        raise ConnectionResetError

    def write(self, data: bytes) -> None:
        if self.handle.send(data) < len(data):
            raise BlockingIOError

    def _adopt(self, handle: socket.socket) -> None:
        self.handle = handle
        handle.setblocking(False)
        handle.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)


class SerialPort(Transport):
    """Opens the device again, once a second, when it has gone: a USB port goes whenever its autopilot reboots."""

    stream = True
    handle: serial.Serial

    def __init__(self, address: Address) -> None:
        self.handle = serial.Serial(*address, timeout=0, exclusive=True)
        self._retry_s = 0.0

    def read(self) -> bytes:
        try:
            if data := os.read(self.handle.fileno(), READ_SIZE):
                return data
            os.write(self.handle.fileno(), b"")  # a read cannot tell silence from a hang-up
        except BlockingIOError:
            raise
        except OSError:
            self.handle.close()
            if time.monotonic() >= self._retry_s:
                self._retry_s = time.monotonic() + _RECONNECT_S
                with contextlib.suppress(termios.error):
                    self.handle.open()
        raise BlockingIOError

    def write(self, data: bytes) -> None:
        if os.write(self.handle.fileno(), data) < len(data):  # pyserial's own write spins while the buffer is full
            raise BlockingIOError


_KINDS: dict[str, Callable[[Address], Transport]] = {
    "udpin": UdpServer,
    "udpout": UdpClient,
    "tcp": TcpClient,
    "serial": SerialPort,
}


def refusal(url: Url, error: Exception) -> UserError:
    if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
        return UserError(f"port {url.number} on {url.place} is in use: stop the program that has it, or choose another")
    return UserError(f"cannot open {url}: {getattr(error, 'strerror', None) or error}")


def open_transport(url: Url) -> Transport:
    try:
        return _KINDS[url.scheme]((url.place, url.number))
    except (OSError, ValueError) as error:
        raise refusal(url, error) from None
