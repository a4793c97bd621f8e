"""A batch of JSBSim aircraft behind two arrays: sticks in, states out."""

import math
from collections import deque
from collections.abc import Iterable
from itertools import chain

import jsbsim
import numpy as np

from onboard.core.errors import UserError
from onboard.core.geometry import body_axes
from onboard.core.jit import kernel
from onboard.core.layout import (
    AIRSPEED,
    DOWN,
    EAST,
    NORTH,
    PITCH,
    ROLL,
    STATE_SIZE,
    SURFACE_SIZE,
    THROTTLE,
    YAW,
    Bools,
    Floats,
    Ints,
)
from sitl.airframes import RATE_HZ, Model
from sitl.fleet.model_files import aircraft_folder, root_folder

FOOT_M = 0.3048
# Every fleet flies about latitude and longitude zero, where these are the WGS84 radii of curvature.
NORTH_M_PER_RAD, EAST_M_PER_RAD = 6_335_439.3, 6_378_137.0

# JSBSim's name and scale for each column of a state.
_STATE = {
    "position/lat-geod-rad": NORTH_M_PER_RAD,
    "position/long-gc-rad": EAST_M_PER_RAD,
    "position/h-sl-meters": -1.0,
    "velocities/v-north-fps": FOOT_M,
    "velocities/v-east-fps": FOOT_M,
    "velocities/v-down-fps": FOOT_M,
    "attitude/phi-rad": 1.0,
    "attitude/theta-rad": 1.0,
    "attitude/psi-rad": 1.0,
    "velocities/p-rad_sec": 1.0,
    "velocities/q-rad_sec": 1.0,
    "velocities/r-rad_sec": 1.0,
    "velocities/vt-fps": FOOT_M,
    "aero/alpha-rad": 1.0,
    "aero/beta-rad": 1.0,
    "accelerations/Nz": 1.0,
}
_SCALE = np.array(list(_STATE.values()))
_STICKS = ("fcs/aileron-cmd-norm", "fcs/elevator-cmd-norm", "fcs/rudder-cmd-norm", "fcs/throttle-cmd-norm")
_SPIN = tuple(f"accelerations/{axis}dot-rad_sec2" for axis in "pqr")
_WIND = tuple(f"atmosphere/wind-{axis}-fps" for axis in ("north", "east", "down"))
# In the air and with fuel frozen, these give the same answer at every step, and cost a fifth of it.
_CONSTANT_MODELS = ("FGGroundReactions", "FGMassBalance", "FGInput", "FGOutput")
# Each initial condition is worked out from the ones before it, rounding and all, so they are wiped first.
_BLANK = 3 * [
    (name, 0.0)
    for name in ("phi-rad", "theta-rad", "psi-true-rad", "lat-gc-rad", "long-gc-rad", "h-sl-ft", "vt-fps", "vw-mag-fps")
]

_get = jsbsim.FGPropertyNode.get_double_value
_set = jsbsim.FGPropertyNode.set_double_value
_run = jsbsim.FGFDMExec.run


class _Errors(jsbsim.FGLogger):
    """Keeps JSBSim off the terminal, and its last words for our own error messages."""

    def __init__(self) -> None:
        self.recent: deque[str] = deque(maxlen=8)

    def message(self, message: str) -> None:
        self.recent.append(message)


class _Plane:
    """One executive, with its properties looked up once."""

    def __init__(self, model: Model, folder: str, log: _Errors, writable: list[str]) -> None:
        """The first of a fleet fills `writable` for the rest."""
        try:
            self.fdm = fdm = jsbsim.FGFDMExec(root_folder(model))
            fdm.set_dt(1 / RATE_HZ)  # actuators and filters keep the step that they are loaded with
            fdm.set_aircraft_path(folder)
            loaded = fdm.load_model(model.model)
        except (OSError, jsbsim.BaseError) as error:
            raise UserError(f"JSBSim cannot load {model.model!r}: {error}") from None
        if not loaded:
            raise UserError(f"JSBSim cannot load {model.model!r}: {' '.join(''.join(log.recent).split())}")
        self.state, self.sticks, self.spin, self.wind = (self.nodes(names) for names in (_STATE, _STICKS, _SPIN, _WIND))
        self.switches = self.nodes([f"simulation/models/{name}/enabled" for name in _CONSTANT_MODELS])
        if not writable:
            writable += [line.split()[0] for line in fdm.get_property_catalog() if line.endswith("(RW)")]
        self.tanks = [(tank, _get(tank)) for tank in self.nodes(n for n in writable if n.endswith("/contents-lbs"))]
        # JSBSim's own reset leaves flaps and other slow actuators where the last flight had them.
        self.fixed = [(node, _get(node)) for node in self.nodes(n for n in writable if n.startswith("fcs/"))]
        self.fixed += zip(self.nodes(model.properties), model.properties.values(), strict=True)

    def nodes(self, names: Iterable[str]) -> list[jsbsim.FGPropertyNode]:
        found = []
        for name in names:
            if (node := self.fdm.get_property_manager().get_node(name)) is None:
                raise UserError(f"JSBSim's {self.fdm.get_model_name()!r} has no property {name!r}")
            found.append(node)
        return found


class Group:
    """Some of a fleet's aircraft, stepped together.

    An executive touches about 50 kB a step, so a step costs several times more once a batch outgrows the processor's
    cache. Step one small group as far as it can go before turning to the next.
    """

    def __init__(self, fleet: Fleet, rows: Ints) -> None:
        planes = [fleet.planes[row] for row in rows]
        self.fleet, self.rows = fleet, rows
        self._state = [node for plane in planes for node in plane.state]
        self._sticks = [node for plane in planes for node in plane.sticks]
        self._spin = [node for plane in planes for node in plane.spin]
        self._fdms = [plane.fdm for plane in planes]

    def step(self, surfaces: Floats, steps: int = 1) -> None:
        """Hold the group's rows of the fleet-sized `surfaces` for `steps` physics steps, then read the states."""
        deque(map(_set, self._sticks, surfaces.take(self.rows, 0).ravel().tolist(), strict=True), 0)
        deque(map(_run, self._fdms if steps == 1 else chain.from_iterable(zip(*[self._fdms] * steps, strict=True))), 0)
        self.read()

    def read(self) -> None:
        raw = np.fromiter(map(_get, self._state), np.float64, len(self._state))
        _store(raw, _SCALE, self.rows, self.fleet.state, self.fleet.broken)

    def angular_acceleration(self) -> Floats:
        """JSBSim's (ṗ, q̇, ṙ) for each aircraft of the group."""
        return np.fromiter(map(_get, self._spin), np.float64, len(self._spin)).reshape(-1, 3)


class Fleet:
    """`size` aircraft of one model. Fuel is frozen, and there is no ground: rules decide what a crash is."""

    def __init__(self, model: Model, size: int) -> None:
        self._log = _Errors()
        jsbsim.set_logger(self._log)
        jsbsim.FGJSBBase().debug_lvl = 0  # type: ignore[no-untyped-call]
        self.model = model
        writable: list[str] = []
        with aircraft_folder(model) as folder:
            self.planes = [_Plane(model, folder, self._log, writable) for _ in range(size)]
        self.state = np.zeros((size, STATE_SIZE))
        # JSBSim does not flag NaN. A broken aircraft keeps its last finite state until it is reset.
        self.broken = np.zeros(size, np.bool_)
        self.everyone = self.group(np.arange(size))

    def group(self, rows: Ints) -> Group:
        return Group(self, rows)

    def cruise_surfaces(self) -> Floats:
        """The sticks that a reset leaves, for each aircraft."""
        surfaces = np.zeros((len(self.planes), SURFACE_SIZE))
        surfaces[:, THROTTLE] = self.model.cruise_throttle
        return surfaces

    def reset(self, row: int, start: Floats, fuel_scale: float = 1.0, wind_ned_mps: Floats | None = None) -> None:
        """Put an aircraft at the position, attitude and airspeed of the state `start`, whatever it did before."""
        plane = self.planes[row]
        fdm = plane.fdm
        wind = np.zeros(3) if wind_ned_mps is None else wind_ned_mps
        velocity = start[AIRSPEED] * np.array(body_axes(start)[0]) + wind
        conditions = {
            "lat-geod-rad": start[NORTH] / NORTH_M_PER_RAD,
            "long-gc-rad": start[EAST] / EAST_M_PER_RAD,
            "h-sl-ft": -start[DOWN] / FOOT_M,
            "phi-rad": start[ROLL],
            "theta-rad": start[PITCH] + self.model.cruise_alpha_rad,
            "psi-true-rad": start[YAW],
            "vn-fps": velocity[0] / FOOT_M,
            "ve-fps": velocity[1] / FOOT_M,
            "vd-fps": velocity[2] / FOOT_M,
        }
        for name, value in chain(_BLANK, conditions.items()):
            fdm[f"ic/{name}"] = value
        for switch in plane.switches:
            _set(switch, 1.0)
        # Each model starts from what the others last computed. The first passes flush out the previous flight.
        for _ in range(6):
            fdm.reset_to_initial_conditions(2)
            fdm["propulsion/fuel_freeze"] = 1
            for tank, pounds in plane.tanks:
                _set(tank, pounds * fuel_scale)
            for node, value in plane.fixed:
                _set(node, value)
            fdm.run_ic()
            fdm["propulsion/set-running"] = -1
            for node, value in plane.fixed:
                _set(node, value)
            _set(plane.sticks[THROTTLE], self.model.cruise_throttle)
        self.set_wind(row, wind)
        fdm.run()
        for switch in plane.switches:
            _set(switch, 0.0)
        self.broken[row] = False
        self.group(np.array([row])).read()

    def set_wind(self, row: int, wind_ned_mps: Floats) -> None:
        deque(map(_set, self.planes[row].wind, (wind_ned_mps / FOOT_M).tolist(), strict=True), 0)


@kernel
def _store(raw: Floats, scale: Floats, rows: Ints, state: Floats, broken: Bools) -> None:
    for k, row in enumerate(rows):
        values = raw[k * STATE_SIZE : (k + 1) * STATE_SIZE]
        if math.isfinite(values.sum()) and not broken[row]:
            for column in range(STATE_SIZE):
                state[row, column] = values[column] * scale[column]
        else:
            broken[row] = True
