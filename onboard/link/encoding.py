"""States, tracks and sticks as messages. Simulators send these, and the runtime reads them back."""

import math
from collections.abc import Sequence

from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import density_ratio
from onboard.link.messages import (
    AIR_DATA,
    ARMED,
    ATTITUDE,
    AUTOPILOT,
    FLOW_ANGLES,
    HEARTBEAT,
    IMU,
    POSITION,
    SIMULATED,
    STICKS,
    TRACK,
    Message,
    mavlink,
)
from onboard.link.messages import companion_heartbeat as companion_heartbeat

INT16_MAX = 32_767
GONE_S = 255  # the greatest age that a track can have says that it has gone for good

HAS_POSITION: int = mavlink.ADSB_FLAGS_VALID_COORDS | mavlink.ADSB_FLAGS_VALID_ALTITUDE
HAS_VELOCITY: int = mavlink.ADSB_FLAGS_VALID_HEADING | mavlink.ADSB_FLAGS_VALID_VELOCITY
HAS_CLIMB: int = mavlink.ADSB_FLAGS_VERTICAL_VELOCITY_VALID
IS_SIMULATED: int = mavlink.ADSB_FLAGS_SIMULATED

_CENTRE_US, _HALF_TRAVEL_US, _LOW_US = 1500, 500, 1000


def vehicle_heartbeat(mode: int, armed: bool) -> Message:
    """That of a simulated aeroplane, with ArduPlane's mode numbers."""
    flags = mavlink.MAV_MODE_FLAG_CUSTOM_MODE_ENABLED | SIMULATED | ARMED * armed
    status = mavlink.MAV_STATE_ACTIVE if armed else mavlink.MAV_STATE_STANDBY
    return HEARTBEAT(mode, mavlink.MAV_TYPE_FIXED_WING, mavlink.MAV_AUTOPILOT_ARDUPILOTMEGA, flags, status, 3)


def telemetry(boot_ms: int, state: Sequence[float], throttle: float, frame: LocalFrame) -> list[Message]:
    """A state as an autopilot reports it. Position, velocity and load must be finite: they travel as integers."""
    north, east, down, v_north, v_east, v_down, roll, pitch, yaw, p, q, r, airspeed, alpha, beta, load = state
    lat, lon = frame.to_geodetic(north, east)
    wrapped_ms, altitude_mm = boot_ms & 0xFFFFFFFF, round(-1e3 * down)
    heading_cdeg = _centidegrees(yaw) if math.isfinite(yaw) else 0xFFFF
    velocity = _int16(100 * v_north), _int16(100 * v_east), _int16(100 * v_down)
    indicated = airspeed * math.sqrt(density_ratio(-down))
    return [
        ATTITUDE(wrapped_ms, roll, pitch, (yaw + math.pi) % math.tau - math.pi, p, q, r),
        POSITION(wrapped_ms, round(1e7 * lat), round(1e7 * lon), altitude_mm, altitude_mm, *velocity, heading_cdeg),
        AIR_DATA(indicated, math.hypot(v_north, v_east), -down, -v_down, heading_cdeg // 100, round(100 * throttle)),
        FLOW_ANGLES(1000 * boot_ms, math.degrees(alpha), math.degrees(beta)),
        IMU(wrapped_ms, _int16(-1e3 * load)),
    ]


def track_report(address: int, boot_ms: int, motion: Sequence[float], frame: LocalFrame, age_s: int = 0) -> Message:
    """A simulated UAV's position and velocity, which held at `boot_ms` on the receiving vehicle's clock.

    The message's own age is in whole seconds, which is 244 m at cruise. So the low 16 bits of `boot_ms` travel in the
    squawk, which is flagged as not valid and which other readers therefore ignore.
    """
    north, east, down, v_north, v_east, v_down = motion[:6]
    lat, lon = frame.to_geodetic(north, east)
    return TRACK(
        address,
        round(1e7 * lat),
        round(1e7 * lon),
        round(-1e3 * down),
        _centidegrees(math.atan2(v_east, v_north)),
        min(round(100 * math.hypot(v_north, v_east)), 0xFFFF),
        _int16(-100 * v_down),
        HAS_POSITION | HAS_VELOCITY | HAS_CLIMB | IS_SIMULATED,
        boot_ms & 0xFFFF,
        mavlink.ADSB_ALTITUDE_TYPE_GEOMETRIC,
        mavlink.ADSB_EMITTER_TYPE_UAV,
        age_s,
    )


def stick_override(system: int, surfaces: Sequence[float]) -> Message:
    """Channels 1 to 4 are aileron, elevator, throttle and rudder."""
    aileron, elevator, rudder, throttle = surfaces
    return STICKS(
        round(_CENTRE_US + _HALF_TRAVEL_US * aileron),
        round(_CENTRE_US + _HALF_TRAVEL_US * elevator),
        round(_LOW_US + 2 * _HALF_TRAVEL_US * throttle),
        round(_CENTRE_US + _HALF_TRAVEL_US * rudder),
        system,
        AUTOPILOT,
    )


def stick_release(system: int) -> Message:
    return STICKS(0, 0, 0, 0, system, AUTOPILOT)


def surfaces_of(channels: Sequence[int]) -> tuple[float, float, float, float]:
    """The sticks that the first four channels of an override stand for."""
    aileron, elevator, throttle, rudder = [min(max((us - _CENTRE_US) / _HALF_TRAVEL_US, -1.0), 1.0) for us in channels]
    return aileron, elevator, rudder, (throttle + 1.0) / 2.0


def _int16(value: float) -> int:
    return INT16_MAX if value > INT16_MAX else -INT16_MAX if value < -INT16_MAX else round(value)


def _centidegrees(angle_rad: float) -> int:
    return round(100 * math.degrees(angle_rad)) % 36_000
