"""Writes a vehicle's tlog and MCAP log, in the slack after each tick's command has gone."""

import contextlib
import sys
import time
from pathlib import Path
from typing import IO, Any, cast

import msgspec
from mcap.writer import IndexType, Writer

from onboard.link.frames import Frame
from onboard.log.bundles import keep_bundle
from onboard.log.disk import Disk
from onboard.log.folders import log_files
from onboard.log.records import Records
from onboard.log.schemas import (
    DECISION_TOPIC,
    ENTRY_SCHEMA,
    METADATA,
    OPERATOR_TOPIC,
    STATUS_SCHEMA,
    STATUS_TOPIC,
    TICK,
    TICK_TOPIC,
)
from onboard.runtime.agent import Agent

FLUSH_S = 0.5


class Recorder:
    """Both logs are stamped with the time of day at the start, plus the tick's time."""

    def __init__(self, folder: Path, agent: Agent, deadlines: bool) -> None:
        self._deadlines = deadlines
        self._disk = Disk(log_files(folder, agent.setup.system))
        self._tlog, mcap = self._disk.buffers
        self._records, self._rate_hz, self._system = Records(agent), agent.rate_hz, agent.setup.system
        keep_bundle(agent.bundle, self._records.header.bundle_sha256, folder)
        # Chunks would be lost in a kill, and their index would grow in memory for as long as the flight lasts.
        self._mcap = Writer(cast(IO[Any], mcap), use_chunking=False, index_types=IndexType.METADATA)
        self._mcap.start(library="skyherd")
        self._mcap.add_metadata(METADATA, {"header": msgspec.json.encode(self._records.header).decode()})
        decision = self._records.decision_record
        self._tick = self._channel(TICK_TOPIC, "cdr", TICK.name, "ros2msg", TICK.schema)
        self._decision = self._channel(DECISION_TOPIC, "cdr", decision.name, "ros2msg", decision.schema)
        self._status = self._channel(STATUS_TOPIC, "json", "skyherd.Status", "jsonschema", STATUS_SCHEMA)
        self._operator = self._channel(OPERATOR_TOPIC, "json", "skyherd.Entry", "jsonschema", ENTRY_SCHEMA)
        self._entries = agent.entries
        self._start_ns = self._now_ns = time.time_ns()
        self._next_flush, self._stopped = 0, False

    @property
    def error(self) -> str | None:
        return self._disk.error

    def record(self, index: int, received: list[Frame], sent: list[bytes], tick_ns: int) -> None:
        if self._stopped:
            return
        now_ns = self._now_ns = self._start_ns + index * 1_000_000_000 // self._rate_hz
        records, add = self._records, self._mcap.add_message
        self._write_frames([frame[4] for frame in received] + sent)
        if decision := records.decision(index):
            add(self._decision, now_ns, decision, now_ns)
        if status := records.status(index):
            add(self._status, now_ns, msgspec.json.encode(status), now_ns)
        for entry in self._entries:
            add(self._operator, now_ns, msgspec.json.encode(entry), now_ns)
        add(self._tick, now_ns, records.tick(index, len(received), len(sent), tick_ns), now_ns)
        if index >= self._next_flush:
            self._next_flush = index + int(FLUSH_S * self._rate_hz)
            self._disk.hand_over(wait=not self._deadlines)
            if self.error:
                self._stopped = True
                with contextlib.suppress(OSError):  # standard error may be on the same disk
                    print(f"vehicle {self._system}: the flight goes on without logs: {self.error}", file=sys.stderr)

    def record_parting(self, sent: list[bytes]) -> None:
        """Frames that were sent after the last tick."""
        self._write_frames(sent)

    def close(self) -> None:
        self._mcap.finish()  # type: ignore[no-untyped-call]
        self._disk.close()

    def _write_frames(self, frames: list[bytes]) -> None:
        self._tlog.write((self._now_ns // 1000).to_bytes(8, "big").join([b"", *frames]))

    def _channel(self, topic: str, encoding: str, name: str, schema_encoding: str, schema: bytes) -> int:
        return self._mcap.register_channel(topic, encoding, self._mcap.register_schema(name, schema_encoding, schema))
