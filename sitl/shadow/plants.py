"""JSBSim, and a point mass for pre-training, in a wind that changes at every decision."""

import math

import numpy as np

from onboard.core.airframe import Record
from onboard.core.geometry import GRAVITY, Vector, clamp, triple
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    ALPHA,
    DOWN,
    LOAD,
    PITCH,
    ROLL,
    STATE_SIZE,
    V_DOWN,
    V_EAST,
    V_NORTH,
    YAW,
    Floats,
    Ints,
    P,
)
from onboard.pilot.pilot import Pilot
from onboard.pilot.shadow import Shadow, permitted
from sitl.airframes import Aircraft
from sitl.game.plant import JSBSimPlant

# How a point mass answers: roll rate per bank error, the share of a climb that it flies, and the share of the
# airframe's thrust and drag that it uses. The first row is a regression on the Aerosonde under its learned controller.
# The others bound the autopilots that a follower may meet: ArduPlane rolls faster, and is slow to change speed.
USUAL, LEAST, MOST = (1.6, 0.6, 1.0), (1.3, 0.6, 0.4), (3.0, 1.0, 1.0)

_BANK_SHARE, _UPDRAUGHT_SHARE = 0.92, 0.3
_CLIMB_PER_S, _SPEED_PER_S, _CLIMB_DRAG_PER_S = 2.0, 1.0, 0.17
_ROLL_LAG_S, _CLIMB_LAG_S, _SPEED_LAG_S = 0.2, 0.3, 0.35
_UPWARD, _FORWARD = range(2)  # accelerations


class WindyJSBSim(JSBSimPlant):
    def blow(self, winds: Floats) -> None:
        for row, wind in enumerate(winds):
            self.set_wind(row, wind)


class WindyPointMass:
    """It flies a follower's demand through lags, in coordinated turns. `manners` has a row like `USUAL` for each.

    The game's fitted point mass will not do here: so agile an aircraft soon takes it outside the flights that it was
    fitted to, and it does not come back.
    """

    def __init__(self, aircraft: Aircraft, size: int, period_s: float) -> None:
        self.state, self.broken = np.zeros((size, STATE_SIZE)), np.zeros(size, np.bool_)
        self.manners = np.tile(USUAL, (size, 1))
        self._winds, self._accelerations, self._demands = np.zeros((size, 3)), np.zeros((size, 2)), np.zeros((size, 3))
        self._airframe, self._alpha_rad, self._dt = (
            aircraft.airframe.record(),
            aircraft.jsbsim.cruise_alpha_rad,
            period_s,
        )

    def reset(self, row: int, start: Floats, fuel_scale: float, wind_ned_mps: Floats) -> None:
        state = self.state[row]
        state[:], self._accelerations[row] = start, 0.0
        state[V_NORTH] = start[AIRSPEED] * math.cos(start[YAW]) + wind_ned_mps[0]
        state[V_EAST] = start[AIRSPEED] * math.sin(start[YAW]) + wind_ned_mps[1]
        state[PITCH], state[ALPHA], state[LOAD] = self._alpha_rad, self._alpha_rad, 1.0

    def blow(self, winds: Floats) -> None:
        self._winds[:] = winds

    def fly(self, pilot: Pilot) -> None:
        shadow, monitor = pilot.kind, pilot.monitor
        assert isinstance(shadow, Shadow)
        _demands(self.state, monitor.mode, monitor.recovery, shadow.demand, self._airframe, self._demands)
        given = (self._demands, self._winds, self.manners, self._airframe, self._alpha_rad, self._dt)
        _move(*given, self.state, self._accelerations)


@kernel
def _demands(states: Floats, modes: Ints, recovery: Floats, wanted: Floats, airframe: Record, out: Floats) -> None:
    for row, state in enumerate(states):
        out[row] = permitted(state, modes[row], recovery[row], wanted[row], wanted[row], airframe)


@kernel
def _move(
    demands: Floats,
    winds: Floats,
    manners: Floats,
    airframe: Record,
    cruise_alpha_rad: float,
    dt: float,
    states: Floats,
    accelerations: Floats,
) -> None:
    for row, state in enumerate(states):
        demand, wind, manner = triple(demands[row], 0), triple(winds[row], 0), triple(manners[row], 0)
        move(state, accelerations[row], demand, wind, manner, airframe, cruise_alpha_rad, dt)


@kernel
def move(
    state: Floats,
    pushes: Floats,
    demand: Vector,
    wind: Vector,
    manner: Vector,
    airframe: Record,
    cruise_alpha_rad: float,
    dt: float,
) -> None:
    """One point mass. `pushes` is the rest of its state: its upward and forward accelerations."""
    (turn_rps, climb_mps, speed_mps), (roll_per_s, climb_share, vigour) = demand, manner
    north, east, climb = state[V_NORTH] - wind[0], state[V_EAST] - wind[1], -state[V_DOWN]
    airspeed, roll = math.sqrt(north**2 + east**2 + (climb + wind[DOWN]) ** 2), state[ROLL]
    bank = clamp(math.atan(turn_rps * airspeed / GRAVITY), -airframe.max_bank_rad, airframe.max_bank_rad)
    rolling = clamp(roll_per_s * (_BANK_SHARE * bank - roll), -airframe.max_roll_rps, airframe.max_roll_rps)
    rising = _CLIMB_PER_S * (climb_share * climb_mps - _UPDRAUGHT_SHARE * wind[DOWN] - climb)
    speeding = vigour * clamp(_SPEED_PER_S * (speed_mps - airspeed), -airframe.idle_mps2, airframe.thrust_mps2)
    state[P] += dt / (dt + _ROLL_LAG_S) * (rolling - state[P])
    pushes[_UPWARD] += dt / (dt + _CLIMB_LAG_S) * (rising - pushes[_UPWARD])
    pushes[_FORWARD] += dt / (dt + _SPEED_LAG_S) * (speeding - _CLIMB_DRAG_PER_S * climb - pushes[_FORWARD])
    state[ROLL] = clamp(roll + dt * state[P], -1.2, 1.2)
    course = math.atan2(east, north) + dt * GRAVITY * math.tan((roll + state[ROLL]) / 2) / airspeed
    airspeed, climb = airspeed + dt * pushes[_FORWARD], climb + dt * pushes[_UPWARD]
    slope = math.asin(clamp((climb + wind[DOWN]) / airspeed, -0.9, 0.9))
    level = airspeed * math.cos(slope)
    for axis, velocity in enumerate((level * math.cos(course) + wind[0], level * math.sin(course) + wind[1], -climb)):
        state[axis] += dt * (state[V_NORTH + axis] + velocity) / 2
        state[V_NORTH + axis] = velocity
    state[AIRSPEED], state[LOAD] = airspeed, 1.0 / math.cos(state[ROLL])
    state[ALPHA] = alpha = cruise_alpha_rad * state[LOAD] * (airframe.cruise_mps / airspeed) ** 2
    state[YAW] = (course + alpha * math.sin(state[ROLL])) % math.tau
    state[PITCH] = slope + alpha * math.cos(state[ROLL])
