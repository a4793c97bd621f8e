"""Modes, arming, commands and stick overrides. It is far simpler than a real autopilot: left alone, it circles."""

import math

import numpy as np

from onboard.core.airframe import Airframe
from onboard.core.geometry import clamp
from onboard.core.layout import COMMAND_SIZE, DOWN, EAST, NORTH, THROTTLE, YAW, Floats
from onboard.guidance.classical import ClassicalController
from onboard.link.encoding import surfaces_of, vehicle_heartbeat
from onboard.link.frames import Frame
from onboard.link.messages import AUTOPILOT, COMMAND_ACK, COMMANDS, GUIDED, STICKS, Message, mavlink
from sitl.scenarios.faults import FlightMode

OVERRIDE_S = 0.5  # sticks expire after this

MODES: dict[FlightMode, int] = {
    "manual": mavlink.PLANE_MODE_MANUAL,
    "rtl": mavlink.PLANE_MODE_RTL,
    "loiter": mavlink.PLANE_MODE_LOITER,
    "guided": GUIDED,
}

_FORCE = 21196  # disarms in flight
_UNCHANGED_US = 0xFFFF
_CIRCLING_STEPS = 0.25
_ONLY_ROW = np.zeros(1, np.int64)


class Autopilot:
    """It starts in the air, armed and in GUIDED. `state` and `surfaces` are its own rows of the fleet's arrays."""

    def __init__(self, system: int, airframe: Airframe, state: Floats, surfaces: Floats, dt: float) -> None:
        self.mode, self.armed = GUIDED, True
        self.outbox: list[Message] = []
        self._system, self._airframe, self._state, self._surfaces = system, airframe, state, surfaces
        self._channels, self._override_s = [0] * 4, -math.inf
        self._controller, self._command = ClassicalController(airframe, 1, dt), np.zeros((1, COMMAND_SIZE))
        self._held_m: float | None = None

    def heartbeat(self) -> Message:
        return vehicle_heartbeat(self.mode, self.armed)

    def read(self, frame: Frame, time_s: float) -> None:
        message_id, system, component, payload, _ = frame
        if message_id == STICKS.id:
            *channels, target, _ = STICKS.unpack(payload)
            if target == self._system:
                pairs = zip(self._channels, channels, strict=True)
                self._channels, self._override_s = [old if new == _UNCHANGED_US else new for old, new in pairs], time_s
        elif message_id in COMMANDS:
            first, second, command, target, target_component = COMMANDS[message_id].unpack(payload)
            if target == self._system and target_component in (0, AUTOPILOT):
                self.outbox.append(COMMAND_ACK(command, self._obey(command, first, second), system, component))

    def switch(self, mode: int, armed: bool) -> None:
        """The sticks of the mode before do not carry over, and everyone is told at once."""
        if (mode, armed) != (self.mode, self.armed):
            self.mode, self.armed, self._override_s = mode, armed, -math.inf
        self.outbox.append(self.heartbeat())

    def move_surfaces(self, time_s: float) -> None:
        overridden = time_s - self._override_s <= OVERRIDE_S and all(self._channels)
        if overridden and self.mode in (GUIDED, MODES["manual"]):
            self._surfaces[0], self._held_m = surfaces_of(self._channels), None
        else:
            self._hold()
        if not self.armed:
            self._surfaces[0, THROTTLE] = 0.0

    def _hold(self) -> None:
        state, commands = self._state[0], self._airframe.commands
        if self._held_m is None:
            self._held_m = clamp(-state[DOWN], commands.low_m, commands.high_m)
            self._controller.reset(_ONLY_ROW)
        heading_rad = state[YAW] + _CIRCLING_STEPS * commands.heading_step_rad
        if self.mode == MODES["rtl"] and math.hypot(state[NORTH], state[EAST]) > self._airframe.performance.sight_m:
            heading_rad = math.atan2(-state[EAST], -state[NORTH])
        self._command[0] = heading_rad, self._held_m, self._airframe.performance.cruise_mps
        self._controller.fly(_ONLY_ROW, self._state, self._command, self._surfaces)

    def _obey(self, command: int, first: float, second: float) -> int:
        if command == mavlink.MAV_CMD_DO_SET_MODE:
            if second not in MODES.values():
                return int(mavlink.MAV_RESULT_DENIED)
            self.switch(int(second), self.armed)
        elif command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            if not (first == 1 or (first == 0 and second == _FORCE)):
                return int(mavlink.MAV_RESULT_DENIED)
            self.switch(self.mode, first == 1)
        else:
            return int(mavlink.MAV_RESULT_UNSUPPORTED)
        return int(mavlink.MAV_RESULT_ACCEPTED)
