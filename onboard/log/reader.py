"""Reading a vehicle's logs back, as far as they go."""

import contextlib
import functools
import io
import itertools
import mmap
import struct
from array import array
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, TypeVar

import msgspec
import numpy as np
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.records import Channel, Metadata
from mcap.stream_reader import MAGIC_SIZE, StreamReader
from numpy.typing import NDArray

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.link.frames import frame_size
from onboard.log.schemas import (
    DECISION_TOPIC,
    FORMAT,
    METADATA,
    OPERATOR_TOPIC,
    STATUS_TOPIC,
    TICK,
    TICK_TOPIC,
    Header,
    Status,
    decision_record,
)
from onboard.operator.journal import Entry

T = TypeVar("T")

_STAMP_SIZE = 8
_MAX_RECORD_BYTES = 1 << 20
# An MCAP record is an opcode and a length. A message goes on with its channel, a count and two stamps.
_RECORD_START = struct.Struct("<BQH")
_RECORD_HEADER_SIZE, _MESSAGE_HEADER_SIZE, _MCAP_STAMP_SIZE = 9, 22, 8


class LoggedTick(NamedTuple):
    number: int
    record: bytes
    decision: bytes | None
    received: list[bytes]
    sent: list[bytes]


def find_logs(path: Path, passed_over: list[str] | None = None) -> list["FlightLog"]:
    """Every vehicle's logs in a flight's folder, or the one that a .tlog or .mcap file belongs to.

    A file that cannot be read is an error, unless there are others and a list to which to add the cause.
    """
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    files = path.glob("vehicle-*.mcap") if path.is_dir() else [path.with_suffix(".mcap")]
    logs, errors = [], []
    for file in files:
        try:
            if not file.is_file() or file.stat().st_size:  # a runtime that is killed at once leaves empty files
                logs.append(FlightLog(file))
        except UserError as error:
            errors.append(error)
    if errors:
        if passed_over is None or not logs:
            raise errors[0]
        passed_over += map(str, errors)
    if not logs:
        raise UserError(f"{path} holds no flight logs")
    logs.sort(key=lambda log: (log.header.setup.system, log.path))
    for first, second in itertools.pairwise(logs):
        if (system := first.header.setup.system) == second.header.setup.system:
            raise UserError(f"{first.path} and {second.path.name} are both logs of vehicle {system}: move one away")
    return logs


class FlightLog:
    """Only `table` holds a whole flight in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with _open(path) as file:
                opening = list(itertools.islice(StreamReader(file, record_size_limit=_MAX_RECORD_BYTES).records, 2))
            ours = [record.metadata for record in opening if isinstance(record, Metadata) and record.name == METADATA]
            data = msgspec.json.decode(ours[0]["header"])
        except (LookupError, msgspec.DecodeError, McapError, struct.error, ValueError, EOFError):
            raise UserError(f"{path} is not a Skyherd flight log, or ends before its header does") from None
        settings.require_format(data, FORMAT, path)
        self.header = settings.convert(data, Header, path)

    def ticks(self) -> Iterator[LoggedTick]:
        """Each tick that is whole in both files."""
        frames, decision = read_tlog(self.path.with_suffix(".tlog")), None
        with mapped(self.path) as data:
            for topic, start, end in self._messages(data):
                if topic == DECISION_TOPIC:
                    decision = data[start:end]
                elif topic == TICK_TOPIC:
                    _, _, index, frames_in, frames_out, *_ = TICK.values(data[start:end])
                    traffic = list(itertools.islice(frames, frames_in + frames_out))
                    if len(traffic) < frames_in + frames_out:
                        return
                    yield LoggedTick(index, data[start:end], decision, traffic[:frames_in], traffic[frames_in:])
                    decision = None

    def table(self, topic: str) -> NDArray[Any]:
        """`TICK_TOPIC` or `DECISION_TOPIC`, with a row for each message and a column for each field."""
        record = TICK if topic == TICK_TOPIC else decision_record(self.header)
        return record.table(b"".join(self._contents(topic)))

    def statuses(self) -> list[Status]:
        return self._decoded(STATUS_TOPIC, Status)

    def entries(self) -> list[Entry]:
        """What happened to tracks, and what operators did. A game has none."""
        return self._decoded(OPERATOR_TOPIC, Entry)

    def stamps_ns(self) -> NDArray[np.int64]:
        """The time of day of each tick."""
        with mapped(self.path) as data:
            stamps = [data[start - _MCAP_STAMP_SIZE : start] for start in self._places[TICK_TOPIC][::2]]
        return np.frombuffer(b"".join(stamps), "<i8")

    def finished(self) -> bool:
        """Whether the runtime closed it."""
        with mapped(self.path) as data:
            return data[-MAGIC_SIZE:] == data[:MAGIC_SIZE]

    def _decoded(self, topic: str, kind: type[T]) -> list[T]:
        records = []
        with contextlib.suppress(msgspec.DecodeError):
            for message in self._contents(topic):
                records.append(msgspec.json.decode(message, type=kind))
        return records

    def _contents(self, topic: str) -> list[bytes]:
        places = self._places[topic]
        with mapped(self.path) as data:
            return [data[start:end] for start, end in zip(places[::2], places[1::2], strict=True)]

    @functools.cached_property
    def _places(self) -> dict[str, "array[int]"]:
        """Where each topic's messages start and end, by turns."""
        places: dict[str, array[int]] = defaultdict(lambda: array("q"))
        with mapped(self.path) as data:
            for topic, start, end in self._messages(data):
                places[topic].fromlist([start, end])
        return places

    def _messages(self, data: mmap.mmap) -> Iterator[tuple[str, int, int]]:
        """Each message's topic, start and end. A log that was cut short, or damaged, simply ends there.

        The MCAP library takes ten times as long, since it makes an object of every field.
        """
        topics: dict[int, str] = {}
        sizes = {TICK_TOPIC: TICK.size, DECISION_TOPIC: decision_record(self.header).size}
        at, size, unpack, message = MAGIC_SIZE, len(data), _RECORD_START.unpack_from, int(Opcode.MESSAGE)
        with contextlib.suppress(struct.error, McapError, ValueError):
            while True:
                opcode, length, channel = unpack(data, at)
                if not 0 < length <= size - at - _RECORD_HEADER_SIZE:
                    return
                start, at = at + _RECORD_HEADER_SIZE, at + _RECORD_HEADER_SIZE + length
                if opcode == message:
                    topic, start = topics.get(channel, ""), start + _MESSAGE_HEADER_SIZE
                    if sizes.get(topic, at - start) != at - start:
                        return
                    yield topic, start, at
                elif opcode == Opcode.CHANNEL:
                    topics[channel] = Channel.read(ReadDataStream(io.BytesIO(data[start:at]))).topic
                elif opcode == Opcode.CHUNK:
                    raise UserError(f"{self.path} has been rewritten in chunks by another tool: use the original")


def mapped(path: Path) -> mmap.mmap:
    """A file that is not empty, as bytes that are read only when they are looked at."""
    with _open(path) as file:
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def read_tlog(path: Path) -> Iterator[bytes]:
    """The whole frames of a MAVLink 2 tlog."""
    with _open(path) as file:
        while len(start := file.read(_STAMP_SIZE + 3)[_STAMP_SIZE:]) == 3:
            size = frame_size(start)
            if len(frame := start + file.read(size - 3)) == size:
                yield frame


def _open(path: Path) -> BinaryIO:
    try:
        return path.open("rb")
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
