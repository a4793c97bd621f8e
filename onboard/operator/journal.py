"""What happened to tracks and what operators did, for the log and for a ground station's messages."""

from collections import deque

from onboard.core.settings import Settings
from onboard.link.messages import STATUS_TEXT, Message, mavlink

_WAITING_TEXTS = 16  # the log has every entry, and a ground station the latest few


class Entry(Settings, frozen=True):
    flight_s: float
    event: str
    track: int  # or 0
    by: int  # the operator's system id, or 0
    detail: str


class Journal:
    """`entries` are those of the present tick."""

    def __init__(self) -> None:
        self.entries: list[Entry] = []
        self._texts: deque[Message] = deque(maxlen=_WAITING_TEXTS)
        self._flight_s = 0.0

    def begin_tick(self, flight_s: float) -> None:
        self.entries.clear()
        self._flight_s = flight_s

    def note(self, event: str, track: int = 0, by: int = 0, detail: str = "") -> None:
        self.entries.append(Entry(self._flight_s, event, track, by, detail))
        text = " ".join(filter(None, ("Skyherd", event, str(track or ""), detail)))
        self._texts.append(STATUS_TEXT(mavlink.MAV_SEVERITY_NOTICE, text.encode()))

    def next_text(self) -> list[Message]:
        return [self._texts.popleft()] if self._texts else []
