"""What a shadow flight's journal says about an operator's part in a change."""

from collections.abc import Sequence

from onboard.operator.journal import Entry

_TAKES_EFFECT_S = 2.0  # an allocation, its broadcast and a decision

_ENDINGS = {
    "revoked": "the operator revoked track {track}",
    "expired": "the approval of track {track} ran out",
    "lost": "track {track} was lost",
    "voided": "track {track} was no longer reported as a drone",
}


def behind_change(entries: Sequence[Entry], time_s: float, previous: int, track: int) -> tuple[Entry | None, str]:
    """The entry that led a vehicle from one track to another at this time, if any, and how to say it."""
    for entry in reversed(entries):
        if 0.0 <= time_s - entry.flight_s <= _TAKES_EFFECT_S:
            if entry.event == "ordered":
                return entry, f"the operator ordered {entry.detail}"
            if entry.event == "approved" and entry.track == track:
                return entry, f"the operator approved track {track}"
            if entry.event in _ENDINGS and entry.track == previous:
                return entry, _ENDINGS[entry.event].format(track=previous)
    return None, ""


def last_setting(entries: Sequence[Entry], time_s: float) -> Entry | None:
    return next((entry for entry in reversed(entries) if entry.event == "set" and entry.flight_s <= time_s), None)


def approved(entries: Sequence[Entry], time_s: float) -> list[int]:
    last = {e.track: e.event for e in entries if e.flight_s <= time_s and e.event in ("approved", *_ENDINGS)}
    return [track for track, event in last.items() if event == "approved"]
