"""Reading a vehicle's logs back, as far as they go."""

import contextlib
import itertools
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import msgspec
from mcap.exceptions import McapError
from mcap.records import Channel, McapRecord, Message, Metadata
from mcap.stream_reader import StreamReader
from numpy.typing import NDArray

from onboard.core import settings
from onboard.core.errors import UserError
from onboard.link.frames import frame_size
from onboard.log.schemas import (
    DECISION_TOPIC,
    FORMAT,
    METADATA,
    STATUS_TOPIC,
    TICK,
    TICK_TOPIC,
    Header,
    Status,
    decision_record,
)

_STAMP_SIZE = 8
_MAX_RECORD_BYTES = 1 << 20


class LoggedTick(NamedTuple):
    number: int
    record: bytes
    decision: bytes | None
    received: list[bytes]
    sent: list[bytes]


def find_logs(path: Path) -> list["FlightLog"]:
    """Every vehicle's logs in a flight's folder, or the one that a .tlog or .mcap file belongs to."""
    if not path.exists():
        raise UserError(f"{path}: no such file or folder")
    files = path.glob("vehicle-*.mcap") if path.is_dir() else [path.with_suffix(".mcap")]
    # A runtime that is killed before its first hand-over leaves empty files.
    if not (logs := [FlightLog(file) for file in files if not file.is_file() or file.stat().st_size]):
        raise UserError(f"{path} holds no flight logs")
    return sorted(logs, key=lambda log: log.header.setup.system)


class FlightLog:
    """Only `table` holds a whole flight in memory."""

    def __init__(self, path: Path) -> None:
        self.path = path
        opening = itertools.islice(self._records(), 2)
        ours = [record.metadata for record in opening if isinstance(record, Metadata) and record.name == METADATA]
        try:
            data = msgspec.json.decode(ours[0]["header"])
        except (LookupError, msgspec.DecodeError):
            raise UserError(f"{path} is not a Skyherd flight log, or ends before its header does") from None
        settings.require_format(data, FORMAT, path)
        self.header = settings.convert(data, Header, path)

    def ticks(self) -> Iterator[LoggedTick]:
        """Each tick that is whole in both files."""
        frames, decision = read_tlog(self.path.with_suffix(".tlog")), None
        for topic, message in self._messages():
            if topic == DECISION_TOPIC:
                decision = message.data
            elif topic == TICK_TOPIC:
                try:
                    _, _, index, frames_in, frames_out, *_ = TICK.values(message.data)
                except struct.error:
                    return
                traffic = list(itertools.islice(frames, frames_in + frames_out))
                if len(traffic) < frames_in + frames_out:
                    return
                yield LoggedTick(index, message.data, decision, traffic[:frames_in], traffic[frames_in:])
                decision = None

    def table(self, topic: str) -> NDArray[Any]:
        """`TICK_TOPIC` or `DECISION_TOPIC`, with a row for each message and a column for each field."""
        record = TICK if topic == TICK_TOPIC else decision_record(self.header)
        return record.table(b"".join(message.data for name, message in self._messages() if name == topic))

    def statuses(self) -> list[Status]:
        messages = (message for topic, message in self._messages() if topic == STATUS_TOPIC)
        return [msgspec.json.decode(message.data, type=Status) for message in messages]

    def _messages(self) -> Iterator[tuple[str | None, Message]]:
        topics: dict[int, str] = {}
        for record in self._records():
            if isinstance(record, Message):
                yield topics.get(record.channel_id), record
            elif isinstance(record, Channel):
                topics[record.id] = record.topic

    def _records(self) -> Iterator[McapRecord]:
        """A log that was cut short simply ends."""
        with _open(self.path) as file, contextlib.suppress(McapError, struct.error, ValueError, EOFError):
            yield from StreamReader(_WholeReads(file), record_size_limit=_MAX_RECORD_BYTES).records  # type: ignore[arg-type]


class _WholeReads:
    """The MCAP reader takes a short read for a short message, which would pass off half a record as one."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def read(self, size: int) -> bytes:
        if len(data := self._file.read(max(size, 0))) != size:
            raise EOFError
        return data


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
