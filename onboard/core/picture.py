"""What a batch of aircraft knows about the air around it."""

from typing import NamedTuple

import numpy as np

from onboard.core.layout import FOLLOWABLE, TEAMMATE, TRACK_SIZE, Bools, Floats, Ints


class Picture(NamedTuple):
    """Tracks in numbered slots, in one or more separate skies, and where each flown aircraft is among them.

    The runtime has one sky and one flown aircraft. Training has thousands of skies. Teammates share theirs, so that
    memory grows with the number of aircraft and not with its square.
    """

    tracks: Floats  # (skies, slots, TRACK_SIZE), at the time of the last decision
    live: Bools  # (skies, slots)
    kind: Ints  # (skies, slots): TRAFFIC, TEAMMATE or FOLLOWABLE
    sky: Ints  # (flown,)
    slot: Ints  # (flown,): the aircraft's own track

    @classmethod
    def of_teams(cls, skies: int, ours: int, theirs: int) -> "Picture":
        """Every sky holds our team, all of it flown, in its first slots, and then the other team."""
        kind = np.tile(np.repeat([TEAMMATE, FOLLOWABLE], [ours, theirs]), (skies, 1))
        sky, slot = np.divmod(np.arange(skies * ours), ours)
        return cls(np.zeros((*kind.shape, TRACK_SIZE)), np.zeros(kind.shape, np.bool_), kind, sky, slot)
