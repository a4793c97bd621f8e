"""Columns of the arrays that pass between layers. SI units; positions are north, east, down from a sea-level origin."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# An aircraft's own state. Velocity is over the ground, AIRSPEED is true, and LOAD is 1 in level flight.
NORTH, EAST, DOWN, V_NORTH, V_EAST, V_DOWN, ROLL, PITCH, YAW, P, Q, R, AIRSPEED, ALPHA, BETA, LOAD = range(16)
STATE_SIZE = 16

# A report of a track: position and velocity in the same columns as a state, then the time at which they held.
# A time of NaN means that the slot is empty.
TIME = 6
REPORT_SIZE = 7

# A track's estimate: position and velocity in the same columns as a state, then acceleration.
A_NORTH, A_EAST, A_DOWN = 6, 7, 8
TRACK_SIZE = 9

# What the manoeuvre layer asks of the controller, or of an autopilot: radians, metres above sea level, true m/s.
HEADING, ALTITUDE, SPEED = range(3)
COMMAND_SIZE = 3

# Sticks. Positive aileron rolls right and negative elevator pulls up; throttle is in [0, 1], the rest in [-1, 1].
AILERON, ELEVATOR, RUDDER, THROTTLE = range(4)
SURFACE_SIZE = 4

NO_TRACK = -1

# What a track is to the pilot that sees it. It keeps clear of all three.
TRAFFIC, TEAMMATE, FOLLOWABLE = range(3)
