"""The record of one decision: all that it takes to fly that decision again, a little differently."""

import numpy as np

from onboard.core.layout import COMMAND_SIZE, STATE_SIZE, TIME, Floats, Floats32
from onboard.shadow.plan import PLAN_SIZE
from sitl.shadow.world import World

# A row begins with the follower's true state. `PUSHES` is the point mass's own, and is left at zero: it acts linearly.
PUSHES = STATE_SIZE
LAST = PUSHES + 2  # the demand of a decision ago
PLAN = LAST + COMMAND_SIZE
INTRUDER = PLAN + PLAN_SIZE
AIR = INTRUDER + TIME
MANNER = AIR + 3
STANDOFF, ABOVE, FIXED_WING, MODE, OVERRULED, WEIGHT, SIZE = range(MANNER + 3, MANNER + 10)


def write(world: World, manners: Floats, weights: Floats, rows: Floats32) -> None:
    """After `world.sense`. `OVERRULED` tells whether the monitor flew the decision before."""
    shadow = world.shadow
    rows[:, :PUSHES], rows[:, LAST:PLAN], rows[:, PLAN:INTRUDER] = world.plant.state, shadow.demand, shadow.plans
    rows[:, INTRUDER:AIR] = world.paths[np.arange(len(rows)), world.ages]
    rows[:, AIR:MANNER], rows[:, MANNER:STANDOFF], rows[:, STANDOFF:FIXED_WING] = world.air, manners, world.stations
    rows[:, FIXED_WING], rows[:, MODE], rows[:, WEIGHT] = world.fixed_wing, shadow.modes, weights
    rows[:, OVERRULED] = world.pilot.monitor.mode > 0
