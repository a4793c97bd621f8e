"""The messages by which a scenario's visitor is heard."""

import math
from collections.abc import Sequence

from onboard.core.geodesy import LocalFrame
from onboard.link.encoding import HAS_CLIMB, HAS_POSITION, HAS_VELOCITY
from onboard.link.messages import ARMED, HEARTBEAT, POSITION, TRACK, Message, mavlink
from onboard.runtime.sightings import REMOTE_ID, UNKNOWN_M, UNKNOWN_STAMP
from sitl.scenarios.visitors import Visitor

_EMITTERS = {
    "uav": mavlink.ADSB_EMITTER_TYPE_UAV,
    "crewed": mavlink.ADSB_EMITTER_TYPE_LIGHT,
    "unknown": mavlink.ADSB_EMITTER_TYPE_NO_INFO,
}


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
