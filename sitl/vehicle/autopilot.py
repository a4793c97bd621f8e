"""Modes, arming, commands, a fence and stick overrides. It answers as ArduPlane does, and left alone it circles."""

import math

import numpy as np

from onboard.autopilot import messages
from onboard.autopilot.messages import ACCEPTED, FULL_COMMAND_INT, FULL_COMMAND_LONG, ITEMS_REQUEST, VERSION
from onboard.autopilot.preflight import FENCE_CIRCLE, FENCE_RTL, NAVIGATION
from onboard.core.airframe import Airframe
from onboard.core.geometry import clamp
from onboard.core.layout import COMMAND_SIZE, DOWN, EAST, NORTH, THROTTLE, YAW, Floats
from onboard.guidance.classical import ClassicalController
from onboard.link.encoding import surfaces_of, vehicle_heartbeat
from onboard.link.frames import Frame
from onboard.link.messages import AUTOPILOT, COMMAND_ACK, COMMANDS, COMPANION, GUIDED, STICKS, Message, mavlink
from sitl.scenarios.faults import FlightMode
from sitl.vehicle import parameters
from sitl.vehicle.guided import DENIED, Targets
from sitl.vehicle.streams import Streams

OVERRIDE_S = 0.5  # sticks expire after this

MODES: dict[FlightMode, int] = {
    "manual": mavlink.PLANE_MODE_MANUAL,
    "rtl": mavlink.PLANE_MODE_RTL,
    "loiter": mavlink.PLANE_MODE_LOITER,
    "guided": GUIDED,
}

_IMITATED = 0x04060000  # ArduPlane 4.6.0-dev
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
        self.parameters, self.streams = parameters.defaults(airframe), Streams()
        self._targets, self._dt, self._breached = Targets(airframe, self.parameters), dt, False

    def heartbeat(self) -> Message:
        return vehicle_heartbeat(self.mode, self.armed)

    def status(self) -> Message:
        fence = messages.FENCE * (self._fenced() and self.parameters["FENCE_ACTION"] != 0)
        everything = NAVIGATION | messages.FENCE
        return messages.SYSTEM_STATUS(everything, NAVIGATION | fence, NAVIGATION if self._breached else everything)

    def read(self, frame: Frame, time_s: float) -> None:
        message_id, system, component, payload, _ = frame
        if message_id == STICKS.id:
            *channels, target, _ = STICKS.unpack(payload)
            if target == self._system:
                pairs = zip(self._channels, channels, strict=True)
                self._channels, self._override_s = [old if new == _UNCHANGED_US else new for old, new in pairs], time_s
        elif message_id in COMMANDS:
            if message_id == FULL_COMMAND_INT.id:
                *values, command, target, target_component, reference = FULL_COMMAND_INT.unpack(payload)
            else:
                *values, command, target, target_component = FULL_COMMAND_LONG.unpack(payload)
                reference = mavlink.MAV_FRAME_GLOBAL_RELATIVE_ALT
            if target == self._system and target_component in (0, AUTOPILOT):
                self.outbox.append(
                    COMMAND_ACK(command, self._obey(command, values, reference, component), system, component)
                )
        elif message_id in parameters.REQUESTS:
            self.outbox += parameters.answer(self.parameters, self._system, message_id, payload)
        elif message_id == ITEMS_REQUEST.id:
            target, target_component, kind = ITEMS_REQUEST.unpack(payload)
            if target == self._system and target_component in (0, AUTOPILOT):
                self.outbox.append(messages.ITEM_COUNT(0, system, component, kind))

    def switch(self, mode: int, armed: bool) -> None:
        """The sticks and targets of the mode before do not carry over, and everyone is told at once."""
        if (mode, armed) != (self.mode, self.armed):
            self.mode, self.armed, self._override_s = mode, armed, -math.inf
            self._targets = Targets(self._airframe, self.parameters)
        self.outbox.append(self.heartbeat())

    def move_surfaces(self, time_s: float) -> None:
        self._watch_fence()
        overridden = time_s - self._override_s <= OVERRIDE_S and all(self._channels)
        if overridden and self.mode in (GUIDED, MODES["manual"]):
            self._surfaces[0], self._held_m = surfaces_of(self._channels), None
        else:
            self._hold()
        if not self.armed:
            self._surfaces[0, THROTTLE] = 0.0

    def _fenced(self) -> bool:
        return bool(self.parameters["FENCE_ENABLE"] and int(self.parameters["FENCE_TYPE"]) & FENCE_CIRCLE)

    def _watch_fence(self) -> None:
        """A circle about the origin."""
        state, settings, was = self._state, self.parameters, self._breached
        self._breached = self._fenced() and math.hypot(state[0, NORTH], state[0, EAST]) > settings["FENCE_RADIUS"]
        if self._breached and not was and settings["FENCE_ACTION"] == FENCE_RTL:
            self.switch(MODES["rtl"], self.armed)

    def _hold(self) -> None:
        state, commands = self._state[0], self._airframe.commands
        if self._held_m is None:
            self._held_m = clamp(-state[DOWN], commands.low_m, commands.high_m)
            self._controller.reset(_ONLY_ROW)
        heading_rad = state[YAW] + _CIRCLING_STEPS * commands.heading_step_rad
        if self.mode == MODES["rtl"] and math.hypot(state[NORTH], state[EAST]) > self._airframe.performance.sight_m:
            heading_rad = math.atan2(-state[EAST], -state[NORTH])
        self._command[0] = heading_rad, self._held_m, self._airframe.performance.cruise_mps
        if self._targets.apply(state, self._command[0], self._dt):
            self._held_m = -state[DOWN]  # for the next mode
        self._controller.fly(_ONLY_ROW, self._state, self._command, self._surfaces)

    def _obey(self, command: int, values: list[float], reference: int, sender: int) -> int:
        first, second, third, z = values
        if command in (messages.CHANGE_HEADING, messages.CHANGE_ALTITUDE, messages.CHANGE_SPEED):
            if self.mode != GUIDED:
                return int(mavlink.MAV_RESULT_FAILED)
            return self._targets.change(command, first, second, third, z, reference)
        if command == messages.SET_INTERVAL and sender == COMPANION:  # a ground station would slow the runtime's link
            return self.streams.request(first, second)
        if command == mavlink.MAV_CMD_DO_SET_MODE:
            if second not in MODES.values():
                return DENIED
            self.switch(int(second), self.armed)
        elif command == mavlink.MAV_CMD_COMPONENT_ARM_DISARM:
            if not (first == 1 or (first == 0 and second == _FORCE)):
                return DENIED
            self.switch(self.mode, first == 1)
        elif command == mavlink.MAV_CMD_REQUEST_MESSAGE and first == VERSION.id:
            self.outbox.append(VERSION(_IMITATED))
        else:
            return int(mavlink.MAV_RESULT_UNSUPPORTED)
        return ACCEPTED
