"""Our own vehicle, from its messages. A sample that cannot be true is refused, and the last good one stands."""

import math
import struct
from collections.abc import Callable

import numpy as np

from onboard.core.geodesy import LocalFrame
from onboard.core.geometry import GRAVITY, density_ratio
from onboard.core.layout import AIRSPEED, ALPHA, DOWN, LOAD, NORTH, ROLL, STATE_SIZE
from onboard.link.encoding import INT16_MAX
from onboard.link.messages import AIR_DATA, ARMED, ATTITUDE, FLOW_ANGLES, GUIDED, HEARTBEAT, IMU, POSITION, SIMULATED
from onboard.runtime.clock import Stamp, VehicleClock
from onboard.runtime.supervisor import (
    BAD_TELEMETRY,
    NO_HEARTBEAT,
    NOT_GUIDED,
    NOT_SIMULATED,
    REBOOT,
    STALE_TELEMETRY,
    STUCK_TELEMETRY,
)

STALE_S = 0.25
HEARTBEAT_S = 3.5  # three missed at an autopilot's usual 1 Hz
MAX_WIND_MPS = 100.0  # the most by which airspeed and speed over the ground may differ

_MAX_RATE_RPS = 35.0  # a gyroscope's full scale
_JUMP_M = 100.0  # a position may be this far from where the last one led, plus what 10 g adds since
_MOVING_MPS = 5.0
_HALF_TURN_RAD = 3.1416  # π, and the rounding of a float
_ATTITUDE, _POSITION, _AIR_DATA, _FLOW_ANGLES, _IMU = range(5)

_store_one, _store_two, _store_six = (struct.Struct(f"{count}d").pack_into for count in (1, 2, 6))


class Telemetry:
    """`readers` has a function for each message id, which takes the payload and the runtime's time."""

    stale_s = STALE_S

    def __init__(self, frame: LocalFrame, ground_m: float = 0.0) -> None:
        self.ground_m = ground_m  # above sea level; altitudes in `state` are above it
        self.state = np.zeros((1, STATE_SIZE))
        self.clock = VehicleClock()
        self.position_s = -math.inf  # the flight time of the position in `state`
        self.readers: dict[int, Callable[[bytes, float], None]] = {
            HEARTBEAT.id: self._heartbeat,
            ATTITUDE.id: self._attitude,
            POSITION.id: self._position,
            AIR_DATA.id: self._air_data,
            FLOW_ANGLES.id: self._flow_angles,
            IMU.id: self._imu,
        }
        self._frame, self._memory = frame, self.state.data.cast("B")
        self._heard_s, self._heartbeat_s = [-math.inf] * 5, -math.inf
        self._standing = self._passing = 0  # faults that the heartbeat keeps up, and those that last for one tick
        self._refused, self._refused_s = 0, -math.inf
        self._last_attitude, self._last_motion = b"", (0.0,) * 6
        self._ground_mps = 0.0

    @property
    def altitude_m(self) -> float:
        return -float(self.state[0, DOWN])

    def faults(self, now_s: float) -> int:
        faults = self._standing | self._passing
        if now_s - self._heartbeat_s > HEARTBEAT_S:
            faults |= NO_HEARTBEAT
        if now_s - min(self._heard_s) > self.stale_s:
            faults |= STALE_TELEMETRY
        if now_s - self._refused_s <= STALE_S:
            faults |= self._refused
        return faults

    def begin_tick(self) -> None:
        self._passing = 0

    def _refuse(self, fault: int, now_s: float) -> None:
        self._refused = fault | (self._refused if now_s - self._refused_s <= STALE_S else 0)
        self._refused_s = now_s

    def _heartbeat(self, payload: bytes, now_s: float) -> None:
        mode, _, _, flags, _, _ = HEARTBEAT.unpack(payload)
        self._standing = (0 if flags & SIMULATED else NOT_SIMULATED) | (
            0 if mode == GUIDED and flags & ARMED else NOT_GUIDED
        )
        self._passing |= self._standing  # a change and a change back within one tick is still a takeover
        self._heartbeat_s = now_s

    def _attitude(self, payload: bytes, now_s: float) -> None:
        boot_ms, roll, pitch, yaw, p, q, r = ATTITUDE.unpack(payload)
        stamp = self.clock.advance(boot_ms, now_s)
        if stamp is Stamp.OLD:
            return
        if stamp is Stamp.REBOOTED:
            self._passing |= REBOOT
            self._heartbeat_s = self.position_s = -math.inf
        limit = _HALF_TURN_RAD
        if not (abs(roll) <= limit >= abs(yaw) and abs(pitch) <= limit / 2 and math.hypot(p, q, r) <= _MAX_RATE_RPS):
            self._refuse(BAD_TELEMETRY, now_s)
        elif payload[4:] == self._last_attitude:
            self._refuse(STUCK_TELEMETRY, now_s)
        else:
            _store_six(self._memory, 8 * ROLL, roll, pitch, yaw % math.tau, p, q, r)
            self._last_attitude, self._heard_s[_ATTITUDE] = payload[4:], now_s

    def _position(self, payload: bytes, now_s: float) -> None:
        boot_ms, lat, lon, altitude_mm, _, cm_north, cm_east, cm_down, _ = POSITION.unpack(payload)
        time_s = self.clock.time_of(boot_ms)
        dt = time_s - self.position_s
        if not self.clock.started or dt <= 0.0 or time_s > self.clock.flight_s(now_s) + self.stale_s:
            return
        north, east = self._frame.to_local(lat / 1e7, lon / 1e7)
        down, v_north, v_east = self.ground_m - altitude_mm / 1e3, cm_north / 100, cm_east / 100
        # An axis stops at 327 m/s. The ground speed is a float, and gives the rest.
        if abs(cm_north) >= INT16_MAX:
            v_north = math.copysign(math.sqrt(max(self._ground_mps**2 - v_east**2, v_north**2)), v_north)
        elif abs(cm_east) >= INT16_MAX:
            v_east = math.copysign(math.sqrt(max(self._ground_mps**2 - v_north**2, v_east**2)), v_east)
        motion, was = (north, east, down, v_north, v_east, cm_down / 100), self._last_motion
        surprise_m = math.hypot(north - was[0] - dt * was[3], east - was[1] - dt * was[4], down - was[2] - dt * was[5])
        if motion[:3] == was[:3] and math.hypot(v_north, v_east) > _MOVING_MPS:
            self._refuse(STUCK_TELEMETRY, now_s)
        elif abs(lat) > 90e7 or abs(lon) > 180e7 or (dt < math.inf and surprise_m > _JUMP_M + 5 * GRAVITY * dt * dt):
            self._refuse(BAD_TELEMETRY, now_s)
        else:
            _store_six(self._memory, 8 * NORTH, *motion)
            self._last_motion, self.position_s, self._heard_s[_POSITION] = motion, time_s, now_s

    def _air_data(self, payload: bytes, now_s: float) -> None:
        indicated_mps, ground_mps, altitude_m, climb_mps, _, _ = AIR_DATA.unpack(payload)
        true_mps = indicated_mps / math.sqrt(density_ratio(altitude_m))
        if true_mps >= 0.0 and abs(true_mps - math.hypot(ground_mps, climb_mps)) <= MAX_WIND_MPS:
            _store_one(self._memory, 8 * AIRSPEED, true_mps)
            self._ground_mps, self._heard_s[_AIR_DATA] = ground_mps, now_s
        else:
            self._refuse(BAD_TELEMETRY, now_s)

    def _flow_angles(self, payload: bytes, now_s: float) -> None:
        _, alpha_deg, beta_deg = FLOW_ANGLES.unpack(payload)
        if abs(alpha_deg) <= 180.0 and abs(beta_deg) <= 180.0:
            _store_two(self._memory, 8 * ALPHA, math.radians(alpha_deg), math.radians(beta_deg))
            self._heard_s[_FLOW_ANGLES] = now_s
        else:
            self._refuse(BAD_TELEMETRY, now_s)

    def _imu(self, payload: bytes, now_s: float) -> None:
        _store_one(self._memory, 8 * LOAD, IMU.unpack(payload)[1] / -1e3)
        self._heard_s[_IMU] = now_s


class AutopilotTelemetry(Telemetry):
    """From a vehicle, real or simulated, that flies its own inner loops. Its load is that of a level turn."""

    stale_s = 1.0

    def __init__(self, frame: LocalFrame, ground_m: float) -> None:
        super().__init__(frame, ground_m)
        self.objections = 0  # the faults that its answers to our commands show
        del self.readers[FLOW_ANGLES.id], self.readers[IMU.id], self._heard_s[_FLOW_ANGLES:]

    def faults(self, now_s: float) -> int:
        return super().faults(now_s) & ~NOT_SIMULATED | self.objections

    def _attitude(self, payload: bytes, now_s: float) -> None:
        super()._attitude(payload, now_s)
        self.state[0, LOAD] = 1.0 / max(math.cos(self.state[0, ROLL]), 0.5)
