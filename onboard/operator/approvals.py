"""Which tracks may be followed. Nothing else makes a track followable in the shadow task."""

import math

from onboard.core.layout import FOLLOWABLE, TRAFFIC
from onboard.operator.journal import Journal
from onboard.operator.protocol import APPROVE, HOLD, RECALL, REVOKE, Category, Order, Refusal
from onboard.runtime.setup import MAX_ADDRESS, MAX_APPROVAL_S
from onboard.runtime.sightings import Sighting, Sightings

ORDERS = (APPROVE, REVOKE, HOLD, RECALL)


class Approvals:
    def __init__(self, tracks: Sightings, members: int, journal: Journal) -> None:
        self.order = Order.FOLLOW
        self._tracks, self._members, self._journal = tracks, members, journal
        # An approval is of one sighting: an address that is forgotten and heard again needs another.
        self._approved: dict[int, tuple[Sighting, float]] = {}

    def __len__(self) -> int:
        return len(self._approved)

    def left_s(self, track: int, now_s: float) -> float:
        return self._approved[track][1] - now_s if track in self._approved else 0.0

    def obey(self, command: int, first: float, second: float, by: int, usual_s: float, now_s: float) -> Refusal:
        """Carry out one of `ORDERS`, with its first two parameters."""
        track = int(first) if 0 <= first <= MAX_ADDRESS and first.is_integer() else None
        refusal = Refusal.NONE
        if command == RECALL:
            self._revoke_all(by)
            self._give(Order.RECALL, by)
        elif track is None or (command == HOLD and track > 1):
            refusal = Refusal.BAD_NUMBER
        elif command == HOLD:
            self._give(Order.FOLLOW if track else Order.HOLD, by)
        elif track == 0:
            self._revoke_all(by)
        elif command == APPROVE:
            refusal = self._approve(track, usual_s if second == 0 or math.isnan(second) else second, by, now_s)
        elif track in self._approved:
            self._end(track, "revoked", by)
        elif track not in self._tracks.known:  # otherwise it is as asked already, as when a command is repeated
            refusal = Refusal.NO_SUCH_TRACK
        if refusal:
            self._journal.note("denied", track or 0, by, refusal.name)
        return refusal

    def review(self, now_s: float) -> None:
        """End the approvals that have lapsed, and mark in the picture just those that stand."""
        tracks = self._tracks
        for track, (sighting, until_s) in list(self._approved.items()):
            if tracks.known.get(track) is not sighting:
                self._end(track, "lost")
            elif sighting.category is not Category.UAV:
                self._end(track, "voided")
            elif now_s >= until_s:
                self._end(track, "expired")
        kind = tracks.picture.kind[0]
        kind[self._members :] = TRAFFIC
        if self.order is Order.FOLLOW:
            for track in self._approved:
                kind[tracks.slot_of[track]] = FOLLOWABLE

    def _approve(self, track: int, seconds: float, by: int, now_s: float) -> Refusal:
        if not 1 <= seconds <= MAX_APPROVAL_S:
            return Refusal.BAD_NUMBER
        if (sighting := self._tracks.known.get(track)) is None or not self._tracks.heard(track, now_s):
            return Refusal.NO_SUCH_TRACK
        if sighting.category is not Category.UAV:
            return Refusal.NOT_A_UAV
        self._approved[track] = sighting, now_s + seconds
        self._journal.note("approved", track, by, f"{seconds:.0f} s")
        return Refusal.NONE

    def _give(self, order: Order, by: int) -> None:
        self.order = order
        self._journal.note("ordered", 0, by, order.name)

    def _revoke_all(self, by: int) -> None:
        for track in list(self._approved):
            self._end(track, "revoked", by)

    def _end(self, track: int, why: str, by: int = 0) -> None:
        del self._approved[track]
        self._journal.note(why, track, by)
