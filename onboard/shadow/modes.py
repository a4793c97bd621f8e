"""What a follower may be doing."""

from enum import IntEnum


class Mode(IntEnum):
    WAIT = 0  # nothing to follow: circle over a fixed point
    TRAIL = 1  # behind the track, along its course over the ground
    ORBIT = 2  # clockwise round a track that is slower than we can fly
    BREAK_OFF = 3  # the station is at the fence or beyond it: circle inside until it comes back
    GIVE_WAY = 4  # we or the station are in the way of traffic that is given a wide berth: circle out of it
    RECALL = 5  # circle over home
