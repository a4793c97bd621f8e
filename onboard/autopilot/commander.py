"""Turn rate, climb rate and airspeed as ArduPlane's guided targets. Pure: time is an argument."""

import math
from collections.abc import Sequence

from onboard.autopilot import messages
from onboard.autopilot.messages import ACCEPTED, EXTRAS_HZ, FENCE, STREAMS_HZ, SYSTEM_STATUS
from onboard.core.airframe import Airframe
from onboard.core.geometry import GRAVITY, density_ratio
from onboard.core.layout import AIRSPEED, DOWN, YAW, Floats
from onboard.link.messages import ARMED, COMMAND_ACK, COMPANION, GUIDED, HEARTBEAT, Message

PERIOD_S = 0.2  # between two sets of targets while circling
ANSWER_S = 2.0  # for which a command may go without being accepted
RESUME_S = 5.0  # for which we circle in GUIDED, in case steering resumes, before asking for LOITER
# The heading target lies this far round, so that the autopilot's heading loop saturates and our cap sets the bank.
HEADING_LEAD_RAD = 2.0

CHANGES = (messages.CHANGE_HEADING, messages.CHANGE_ALTITUDE, messages.CHANGE_SPEED)
_CIRCLING_BANK_RAD = 0.45
_COUNT_S = 2.0  # over which streams are counted
_THIN = 0.6  # a stream with less than this share of its rate is asked for again


class Commander:
    """Altitudes are above `ground_m`, which is above sea level.

    Guided targets never expire, and only leaving GUIDED clears them. `in_force` says that the autopilot may still hold
    ours. Outside GUIDED it ignores them, so they cannot disturb a pilot. A change of mode could, and is sent only in
    answer to a heartbeat that says GUIDED.
    """

    def __init__(self, system: int, airframe: Airframe, ground_m: float) -> None:
        self.in_force = False
        self.unfenced = False  # the autopilot says that its own fence is off
        self._system, self._airframe, self._ground_m = system, airframe, ground_m
        self._waiting_s: dict[int, float] = {}  # when each command was first sent since it was last accepted
        self._steered_s = self._sent_s = self._guided_s = -math.inf
        self._yaw_rad = self._altitude_m = self._side = 0.0  # when we last steered
        self._counts = dict.fromkeys(STREAMS_HZ, 0)
        self._counting_s: float | None = None

    def read(self, message_id: int, payload: bytes, now_s: float) -> None:
        """Takes every message from our autopilot."""
        if message_id in self._counts:
            self._counts[message_id] += 1
            if message_id == SYSTEM_STATUS.id:
                self.unfenced = not SYSTEM_STATUS.unpack(payload)[1] & FENCE
        elif message_id == COMMAND_ACK.id:
            command, result, *target = COMMAND_ACK.unpack(payload)
            if result == ACCEPTED and target == [self._system, COMPANION]:
                self._waiting_s.pop(command, None)
        elif message_id == HEARTBEAT.id:
            mode, _, _, flags, _, _ = HEARTBEAT.unpack(payload)
            if mode == GUIDED and flags & ARMED:
                self._guided_s = now_s
            else:
                self.in_force = False
                self._waiting_s.clear()

    def steer(self, own: Floats, demand: Sequence[float] | Floats, now_s: float) -> list[Message]:
        """`demand` is rad/s to the right, m/s upwards and true airspeed. A lost set is made good by the next.

        Nothing is sent for NaN, which can stop an autopilot; if that lasts, `refused` says so.
        """
        turn_rps, climb_mps, true_mps = map(float, demand)
        yaw_rad, altitude_m, airspeed_mps = float(own[YAW]), -float(own[DOWN]), float(own[AIRSPEED])
        for command in CHANGES:
            self._waiting_s.setdefault(command, now_s)
        if not math.isfinite(turn_rps + climb_mps + true_mps + yaw_rad + altitude_m + airspeed_mps):
            return []
        self.in_force, self._steered_s = True, now_s
        self._yaw_rad, self._altitude_m, self._side = yaw_rad, altitude_m, math.copysign(1.0, turn_rps)
        targets = self._targets(
            yaw_rad + self._side * HEADING_LEAD_RAD,
            abs(turn_rps * airspeed_mps),
            altitude_m + climb_mps / self._airframe.gains.altitude_gain,
            true_mps * math.sqrt(density_ratio(self._ground_m + altitude_m)),
            now_s,
        )
        return targets + self._renew_streams(now_s)

    def refused(self, now_s: float) -> bool:
        """Whether the autopilot has been denying or ignoring one of the three commands."""
        return any(now_s - since_s > ANSWER_S for since_s in self._waiting_s.values())

    def release(self) -> list[Message]:
        """Steering has stopped: level off and begin to circle, unless a pilot has the aircraft."""
        self._waiting_s.clear()
        return self._circle(self._steered_s) if self.in_force else []

    def idle(self, now_s: float) -> list[Message]:
        """For each tick without steering, after its `read`s: circle, and then hand over to LOITER."""
        self._waiting_s.clear()
        outbox = self._renew_streams(now_s)
        if self.in_force and now_s - self._sent_s >= PERIOD_S:
            outbox += self._circle(now_s)
        if self.in_force and self._guided_s == now_s and now_s - self._steered_s >= RESUME_S:
            outbox.append(messages.select_loiter(self._system))
        return outbox

    def _circle(self, now_s: float) -> list[Message]:
        """The heading goes round on our own clock, since telemetry may be what has failed."""
        cruise_mps = self._airframe.performance.cruise_mps
        turn_rps = GRAVITY * math.tan(_CIRCLING_BANK_RAD) / cruise_mps
        heading_rad = self._yaw_rad + self._side * (_CIRCLING_BANK_RAD + turn_rps * (now_s - self._steered_s))
        return self._targets(heading_rad, 1.5 * turn_rps * cruise_mps, self._altitude_m, cruise_mps, now_s)

    def _targets(
        self, heading_rad: float, lateral_mps2: float, altitude_m: float, equivalent_mps: float, now_s: float
    ) -> list[Message]:
        """A speed out of the autopilot's range is denied, not clamped. Preflight checks that ours lies within it."""
        system, limits, self._sent_s = self._system, self._airframe.commands, now_s
        widest_mps2 = GRAVITY * math.tan(self._airframe.gains.max_bank_rad)
        return [
            messages.change_heading(system, heading_rad, min(lateral_mps2, widest_mps2)),
            messages.change_altitude(system, self._ground_m + min(max(altitude_m, limits.low_m), limits.high_m)),
            messages.change_speed(system, min(max(equivalent_mps, limits.slow_mps), limits.fast_mps)),
        ]

    def _renew_streams(self, now_s: float) -> list[Message]:
        """A reboot forgets their rates, and a ground station that shares our port sets its own."""
        if self._counting_s is None:
            self._counting_s = now_s
        if (span_s := now_s - self._counting_s) < _COUNT_S:
            return []
        thin = [stream for stream, count in self._counts.items() if count < _THIN * STREAMS_HZ[stream] * span_s]
        self._counts, self._counting_s = dict.fromkeys(STREAMS_HZ, 0), now_s
        return [messages.request_stream(self._system, stream) for stream in [*thin, *EXTRAS_HZ]] if thin else []
