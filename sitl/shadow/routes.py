"""A scenario's visitor on its route, and the messages by which it is heard."""

import cmath
import math
from collections.abc import Sequence

from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import GRAVITY
from onboard.link.encoding import HAS_CLIMB, HAS_POSITION, HAS_VELOCITY
from onboard.link.messages import ARMED, HEARTBEAT, POSITION, TRACK, Message, mavlink
from onboard.runtime.sightings import REMOTE_ID, UNKNOWN_M, UNKNOWN_STAMP
from sitl.scenarios.visitors import Visitor

_BANK_RAD, _PUSH_MPS2, _LAG_S = math.radians(22), 2.0, 1.0
_ARRIVED_M, _CREEP_MPS = 5.0, 1.0
_EMITTERS = {
    "uav": mavlink.ADSB_EMITTER_TYPE_UAV,
    "crewed": mavlink.ADSB_EMITTER_TYPE_LIGHT,
    "unknown": mavlink.ADSB_EMITTER_TYPE_NO_INFO,
}


class Route:
    """Level vectors are complex: north, and east as the imaginary part."""

    def __init__(self, visitor: Visitor, wind: complex) -> None:
        self._wind = wind
        self._visitor, (first, *self._ahead) = visitor, visitor.route
        self._place, self._altitude_m = complex(first.north_m, first.east_m), first.altitude_m
        self._velocity, self._climb_mps, self._turn_rps = (
            cmath.rect(visitor.speed_mps, cmath.phase(self._line())),
            0.0,
            0.0,
        )
        self._hovered_s = 0.0

    def step(self, dt: float) -> list[float] | None:
        """Its position and velocity after `dt`, or None once it has ended."""
        if not self._ahead:
            return None
        waypoint, line, speed_mps = self._ahead[0], self._line(), self._visitor.speed_mps
        if self._visitor.kind == "fixed_wing":
            fastest_rps, error_rad = GRAVITY * math.tan(_BANK_RAD) / speed_mps, cmath.phase(line / self._velocity)
            self._turn_rps += dt / _LAG_S * (min(max(0.3 * error_rad, -fastest_rps), fastest_rps) - self._turn_rps)
            course = cmath.rect(1.0, cmath.phase(self._velocity) + dt * self._turn_rps)
            wind = self._wind / course  # along and across; a gale does not quite stop it
            self._velocity = course * max(wind.real + math.sqrt(max(speed_mps**2 - wind.imag**2, 0.0)), _CREEP_MPS)
            # Any nearer and it might circle the waypoint for ever.
            arrived = abs(line) < max(
                2.2 * (speed_mps + abs(self._wind)) / fastest_rps * abs(math.sin(error_rad / 2)), 2 * speed_mps
            )
        else:
            wanted_mps = min(speed_mps, math.sqrt(_PUSH_MPS2 * abs(line)), 0.3 * abs(line) / _LAG_S)
            push = (cmath.rect(wanted_mps, cmath.phase(line)) - self._velocity) / _LAG_S
            self._velocity += dt * push * _PUSH_MPS2 / max(abs(push), _PUSH_MPS2)
            self._hovered_s += dt * (abs(line) < _ARRIVED_M)
            arrived = self._hovered_s > waypoint.hover_s
        climb_mps = (waypoint.altitude_m - self._altitude_m) / max(abs(line) / speed_mps, 10 * _LAG_S)
        self._climb_mps += dt / _LAG_S * (climb_mps - self._climb_mps)
        self._place, self._altitude_m = self._place + dt * self._velocity, self._altitude_m + dt * self._climb_mps
        if arrived:
            self._ahead, self._hovered_s = self._ahead[1:], 0.0
        place, velocity = self._place, self._velocity
        return [place.real, place.imag, -self._altitude_m, velocity.real, velocity.imag, -self._climb_mps]

    def _line(self) -> complex:
        return complex(self._ahead[0].north_m, self._ahead[0].east_m) - self._place


def reports(visitor: Visitor, motion: Sequence[float], time_s: float, frame: LocalFrame) -> list[Message]:
    """As real equipment sends them: nothing says that they are simulated, or how late they are."""
    north, east, down, v_north, v_east, v_down = motion
    lat, lon = (round(1e7 * degrees) for degrees in frame.to_geodetic(north, east))
    course, speed = round(100 * math.degrees(math.atan2(v_east, v_north))) % 36_000, math.hypot(v_north, v_east)
    speeds = course, round(100 * speed), round(min(max(-100 * v_down, -6200), 6200))
    if visitor.source == "remote_id":
        return [REMOTE_ID(lat, lon, UNKNOWN_M, -down, UNKNOWN_M, UNKNOWN_STAMP, *speeds, visitor.identity)]
    altitude_mm = round(-1e3 * down)
    if visitor.source == "adsb":
        flags, datum = HAS_POSITION | HAS_VELOCITY | HAS_CLIMB, mavlink.ADSB_ALTITUDE_TYPE_PRESSURE_QNH
        return [TRACK(visitor.track, lat, lon, altitude_mm, *speeds, flags, 0, datum, _EMITTERS[visitor.category], 0)]
    kind = mavlink.MAV_TYPE_FIXED_WING if visitor.kind == "fixed_wing" else mavlink.MAV_TYPE_QUADROTOR
    velocity = round(100 * v_north), round(100 * v_east), -speeds[2]
    return [
        HEARTBEAT(0, kind, mavlink.MAV_AUTOPILOT_GENERIC, ARMED, mavlink.MAV_STATE_ACTIVE, 3),
        POSITION(round(1e3 * time_s), lat, lon, altitude_mm, altitude_mm, *velocity, course),
    ]
