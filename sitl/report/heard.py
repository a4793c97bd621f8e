"""Messages of one kind from a tlog, which is too long to decode whole."""

import re
from collections.abc import Iterator
from pathlib import Path

from onboard.link.frames import Decoder, frame_size
from onboard.link.messages import Layout
from onboard.log.reader import mapped


def heard(tlog: Path, layout: Layout) -> Iterator[bytes]:
    """Their payloads. A tlog that is missing or empty holds none."""
    if not (tlog.is_file() and tlog.stat().st_size):
        return
    header = re.compile(rb"\xfd(?=.[\0\1]\0..." + re.escape(layout.id.to_bytes(3, "little")) + b")", re.DOTALL)
    with mapped(tlog) as data:
        decoder = Decoder()
        for start in [match.start() for match in header.finditer(data)]:
            for frame in decoder.decode(data[start : start + frame_size(data[start : start + 3])]):
                yield frame[3]
