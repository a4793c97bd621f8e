"""Who leads, and the assignment that the leader broadcasts.

There is no vote to lose or to wait for. Each runtime's leader is the lowest system id among itself and the teammates
whose heartbeats say that they are engaged. When the team is split, each part therefore has a leader, which counts on
nobody that it cannot hear and keeps clear of them as traffic. The parts merge as soon as they hear each other.
"""

import math
import struct

from onboard.core.layout import NO_TRACK, TEAMMATE, TRAFFIC, Ints
from onboard.link.messages import HEARTBEAT, TUNNEL, Message, mavlink
from onboard.runtime.setup import MAX_ADDRESS, Setup
from onboard.runtime.tracks import Tracks

SILENCE_S = 1.3  # six heartbeats at 5 Hz
ORDERS_S = 3.0  # a follower allocates for itself when its leader's last assignment is older

# A TUNNEL payload type from the experimental range; another layout takes another number. Each little-endian word holds
# a system id in its top byte, and below it the address of the track to follow, or 0.
ASSIGNMENT = 0xA501
_WORDS = 32
_ACTIVE: int = mavlink.MAV_STATE_ACTIVE


class Team:
    def __init__(self, setup: Setup, tracks: Tracks, assignment: Ints) -> None:
        self.leader = setup.team[0]
        self.split, self.available = False, True
        self._system, self._members, self._tracks = setup.system, setup.team, tracks
        self._assignment = assignment[0].data
        self._kind, self._live = tracks.picture.kind[0].data, tracks.picture.live[0].data
        self._heard_s = dict.fromkeys(setup.team, -math.inf)
        self._standing_by: set[int] = set()
        self._orders_s = -math.inf

    def join(self, now_s: float) -> None:
        """Teammates get the benefit of the doubt, so that a team that starts together starts with one leader."""
        self._heard_s = dict.fromkeys(self._members, now_s)
        self._orders_s = now_s

    def read(self, message_id: int, sender: int, payload: bytes, now_s: float) -> None:
        """A message from another system's companion."""
        if message_id == HEARTBEAT.id:
            self.read_heartbeat(sender, payload, now_s)
        elif message_id == TUNNEL.id:
            self.read_assignment(sender, payload, now_s)

    def offer(self, available: bool) -> None:
        """Whether the team may count on us while we fly. Our heartbeat tells the others."""
        self.available = available
        (self._standing_by.discard if available else self._standing_by.add)(self._system)

    def read_heartbeat(self, sender: int, payload: bytes, now_s: float) -> None:
        if sender in self._heard_s:
            self._heard_s[sender] = now_s
            (self._standing_by.discard if HEARTBEAT.unpack(payload)[4] == _ACTIVE else self._standing_by.add)(sender)

    def read_assignment(self, sender: int, payload: bytes, now_s: float) -> None:
        kind, _, _, length, words = TUNNEL.unpack(payload)
        if kind != ASSIGNMENT or sender != self.leader:
            return
        slot_of = self._tracks.slot_of
        for word in struct.unpack_from(f"<{min(length // 4, _WORDS)}I", words):
            if (system := word >> 24) in self._heard_s:
                slot = slot_of.get(word & MAX_ADDRESS, NO_TRACK)
                if system == self._system:
                    if slot == NO_TRACK:  # the leader cannot see us, or we cannot see its choice
                        continue
                    self._orders_s = now_s
                self._assignment[slot_of[system]] = slot

    def elect(self, now_s: float) -> bool:
        """Find the leader and who can be counted on. True when we have just become the leader."""
        leader, gone, self.split = 0, self._tracks.gone, False
        for slot, system in enumerate(self._members):
            silent = system != self._system and now_s - self._heard_s[system] > SILENCE_S
            present = not (silent or system in self._standing_by or slot in gone)
            self._kind[slot] = TEAMMATE if present else TRAFFIC
            if present and not leader:
                leader = system
            elif silent and self._live[slot]:
                self.split = True
        promoted, self.leader = leader == self._system != self.leader, leader
        return promoted

    def must_allocate(self, now_s: float) -> bool:
        return self.leader == self._system or now_s - self._orders_s > ORDERS_S

    def broadcast(self) -> list[Message]:
        """The leader's assignment. It is repeated at every manoeuvre, so that a lost frame costs little."""
        if self.leader != self._system or len(self._members) == 1:
            return []
        addresses = self._tracks.addresses
        words = [
            system << 24 | (0 if slot == NO_TRACK else addresses[slot])
            for system, slot in zip(self._members, self._assignment, strict=False)
        ]
        parts = (words[first : first + _WORDS] for first in range(0, len(words), _WORDS))
        return [TUNNEL(ASSIGNMENT, 0, 0, 4 * len(part), struct.pack(f"<{len(part)}I", *part)) for part in parts]
