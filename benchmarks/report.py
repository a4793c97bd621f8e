"""The cost of `skyherd report` on ten minutes of 12v12.

A real game loses aircraft and ends sooner. So this flies 75 s, and repeats each vehicle's logs until they are ten
minutes long: all 24 are in the air throughout.

    python benchmarks/report.py FOLDER
"""

import json
import math
import os
import struct
import subprocess
import sys
import time
from pathlib import Path

from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from mcap.writer import IndexType, Writer

from onboard.log.reader import FlightLog
from onboard.log.schemas import TICK_TOPIC

FLOWN_S, WANTED_S = 75, 600
SKYHERD = [sys.executable, "-m", "skyherd"]
START = struct.Struct("<4sdI")  # of a tick and a decision alike: encapsulation, flight_s and index


def repeat(source: Path, target: Path) -> None:
    log = FlightLog(source)
    ticks, rate_hz = len(log.table(TICK_TOPIC)), log.header.rate_hz
    rounds = math.ceil(WANTED_S * rate_hz / ticks)
    target.with_suffix(".tlog").write_bytes(rounds * source.with_suffix(".tlog").read_bytes())
    with source.open("rb") as file:
        records = list(StreamReader(file).records)
    messages = [record for record in records if isinstance(record, Message)]
    with target.open("wb") as file:
        writer = Writer(file, use_chunking=False, index_types=IndexType.METADATA)
        writer.start()
        for record in records[: records.index(messages[0])]:
            if isinstance(record, Metadata):
                writer.add_metadata(record.name, record.metadata)
            elif isinstance(record, Schema):
                writer.register_schema(record.name, record.encoding, record.data)
            elif isinstance(record, Channel):
                writer.register_channel(record.topic, record.message_encoding, record.schema_id)
        for skipped in range(0, rounds * ticks, ticks):
            for message in messages:
                stamp_ns = message.log_time + skipped * 10**9 // rate_hz
                if stamp_ns - messages[0].log_time < (WANTED_S - 1e-3) * 1e9:
                    writer.add_message(message.channel_id, stamp_ns, later(message.data, skipped, rate_hz), stamp_ns)
        writer.finish()


def later(data: bytes, ticks: int, rate_hz: int) -> bytes:
    if data.startswith(b"{"):
        status = json.loads(data)
        return json.dumps(status | {"flight_s": status["flight_s"] + ticks / rate_hz}).encode()
    encapsulation, flight_s, index = START.unpack_from(data)
    return START.pack(encapsulation, flight_s + ticks / rate_hz, index + ticks) + data[START.size :]


def main(folder: Path) -> None:
    short, long = folder / "short", folder / "long"
    if not long.exists():
        subprocess.run([*SKYHERD, "fly", "12v12", f"--duration={FLOWN_S}", f"--out={short}", "--report"], check=True)
        long.mkdir()
        for source in short.glob("*.mcap"):
            repeat(source, long / source.name)
    for flight in (short, long):
        began_s = time.monotonic()
        with subprocess.Popen([*SKYHERD, "report", flight, "--json"], stdout=subprocess.PIPE) as process:
            paths, usage = json.load(process.stdout), os.wait4(process.pid, 0)[2]
        sizes = ", ".join(f"{kind} {os.path.getsize(path) / 1e6:.1f} MB" for kind, path in paths.items())
        cost = f"{time.monotonic() - began_s:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU"
        print(f"{flight.name}: {cost}, {usage.ru_maxrss / 1024:.0f} MB of memory; {sizes}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
